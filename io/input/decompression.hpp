#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/input/byte_source.hpp"

namespace hubwire {

/// Whether a stream that starts with `signature` is gzip, zstd, xz or bzip2.
bool is_compressed(std::string_view signature);

/// `source`, decompressed if is_compressed(). Messages call it `name`.
std::unique_ptr<ByteSource> add_decompression(std::unique_ptr<ByteSource> source,
                                              const std::string& name);

}  // namespace hubwire
