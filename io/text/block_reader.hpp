#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/input/byte_source.hpp"
#include "io/input_file.hpp"
#include "io/text/lines.hpp"

namespace hubwire {

constexpr std::size_t kMinBlockBytes = std::size_t{256} << 10;
constexpr std::size_t kMaxBlockBytes = std::size_t{8} << 20;
constexpr std::size_t kMaxRowBytes = std::size_t{16} << 20;
/// A line of an adjacency list holds all of a vertex's neighbors.
constexpr std::size_t kMaxListBytes = std::size_t{1} << 30;

struct BlockPosition {
  std::uint64_t part_index = 0;
  /// In the part's decoded text.
  std::uint64_t offset = 0;
  /// Known only if the part is read sequentially.
  std::optional<std::uint64_t> preceding_line_count;
  /// Counted only under BlockRules::has_numbered_lines.
  std::uint64_t preceding_non_comment_count = 0;
};

/// Complete lines of padded text: one thread's task.
struct TextBlock {
  BlockPosition position;
  std::string_view text;
};

/// How a format may be split into blocks.
struct BlockRules {
  /// The separator of fields that may be quoted, or 0.
  char separator = 0;
  std::size_t max_line_bytes = kMaxRowBytes;
  /// A line's meaning depends on its number.
  bool has_numbered_lines = false;
};

/// Fills `block` with the lines of `file` that start in the bytes [begin, end). After a ParseError
/// it holds the text that the error points into.
void read_range(const InputFile& file, std::uint64_t begin, std::uint64_t end,
                const BlockRules& rules, TextBuffer& buffer, TextBlock& block);

/// Splits a part into blocks from its start, as compressed files and pipes require.
class BlockStream {
 public:
  BlockStream(std::unique_ptr<ByteSource> source, std::size_t part_index);

  /// The complete lines in the first `size` bytes, or the start of a longer first line. They are
  /// not consumed.
  std::string_view peek_lines(std::size_t size);
  /// Whether the source has been read to its end.
  bool is_at_end() const { return is_at_end_; }

  /// Fills `block` as read_range() does. Returns false at the end of the part.
  bool read_block(const BlockRules& rules, TextBuffer& buffer, TextBlock& block);

  /// The text that has not been consumed. The stream must not be used again.
  std::unique_ptr<ByteSource> release_source();

 private:
  void append_bytes(TextBuffer& buffer, std::size_t count);

  std::unique_ptr<ByteSource> source_;
  /// Read from the source, but not yet consumed.
  TextBuffer pending_;
  BlockPosition position_;
  bool is_at_end_ = false;
};

}  // namespace hubwire
