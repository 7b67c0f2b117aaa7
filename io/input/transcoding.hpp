#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/input/byte_source.hpp"

namespace hubwire {

/// The encoding to convert from: the one that a byte-order mark in `signature` declares, else
/// `requested`. Empty for UTF-8.
std::string select_encoding(std::string_view signature, const std::string& requested);

/// `source`, converted from `encoding` to UTF-8. Messages call it `name`.
std::unique_ptr<ByteSource> add_transcoding(std::unique_ptr<ByteSource> source,
                                            const std::string& encoding, const std::string& name);

}  // namespace hubwire
