#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace hubwire {

/// A sequential stream of bytes: a file, or a decoder over another source.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// Fills `buffer`, or a prefix of it at the end of the stream. Throws InputError.
  virtual std::size_t read(std::span<char> buffer) = 0;
};

/// Reads the file at `path` from its start; "-" is standard input.
std::unique_ptr<ByteSource> open_byte_source(const std::string& path);

/// A source of `prefix` and then `rest`, which may be null.
std::unique_ptr<ByteSource> prepend_bytes(std::string prefix, std::unique_ptr<ByteSource> rest);

/// The first bytes of `source`, enough for any magic number. Replaces `source` by one that still
/// returns them.
std::string peek_signature(std::unique_ptr<ByteSource>& source);

}  // namespace hubwire
