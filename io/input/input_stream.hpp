#pragma once

#include <memory>
#include <string>

#include "io/input/byte_source.hpp"

namespace hubwire {

/// A file's text as UTF-8: decompressed, extracted and transcoded as its first bytes require.
struct InputStream {
  std::unique_ptr<ByteSource> source;
  /// The file that was selected from an archive; empty otherwise.
  std::string member_name;
  /// What `source` converts from; empty for UTF-8.
  std::string encoding;
};

/// `encoding` is ReadOptions::encoding.
InputStream open_input_stream(const std::string& path, const std::string& encoding);

/// Whether `path` is a regular file whose bytes are its text, so that any range can be read.
bool is_splittable_file(const std::string& path, const std::string& encoding);

/// get_extension(), ignoring a compression suffix: ".csv" for "g.csv.gz".
std::string get_content_extension(const std::string& path);

}  // namespace hubwire
