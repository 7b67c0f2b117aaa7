#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "platform/array.hpp"

// A line ends at LF, CRLF or CR. All text that the parsers see comes from a TextBuffer, so they
// may look for a line's end, and load 8-byte words, without checking for the end of the text.

namespace hubwire {

/// Invalid input at a position in the text. TextInput turns it into an InputError with file and
/// line.
class ParseError : public std::runtime_error {
 public:
  ParseError(const char* position, const std::string& message, bool is_open_quote = false)
      : std::runtime_error(message), position(position), is_open_quote(is_open_quote) {}

  const char* position;
  /// The text ended inside quotes, which may only mean that it was split at the wrong line.
  bool is_open_quote;
};

/// A growable buffer of text, reused for each block.
class TextBuffer {
 public:
  std::size_t size() const { return size_; }
  std::string_view view() const { return {bytes_.data(), size_}; }
  void truncate(std::size_t size) { size_ = size; }

  /// Adds `count` bytes for the caller to fill.
  std::span<char> extend(std::size_t count) {
    if (size_ + count + kPadding > bytes_.size()) {
      Array<char> larger(std::max(size_ + count + kPadding, 2 * size_));
      std::copy_n(bytes_.data(), size_, larger.data());
      bytes_ = std::move(larger);
    }
    size_ += count;
    return bytes_.span().subspan(size_ - count, count);
  }

  void append(std::string_view text) { std::ranges::copy(text, extend(text.size()).begin()); }

  /// The text, after writing line ends behind it.
  std::string_view pad() {
    std::memset(extend(0).data(), '\n', kPadding);
    return view();
  }

 private:
  static constexpr std::size_t kPadding = 32;

  Array<char> bytes_;
  std::size_t size_ = 0;
};

inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }
inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_comment_mark(char c) { return c == '#' || c == '%'; }

inline const char* skip_blanks(const char* cursor) {
  while (is_blank(*cursor)) ++cursor;
  return cursor;
}

inline const char* find_line_end(const char* cursor) {
  while (!is_line_end(*cursor)) ++cursor;
  return cursor;
}

/// The start of the next line, given the end of one.
inline const char* skip_line_end(const char* cursor) {
  return cursor + (cursor[0] == '\r' && cursor[1] == '\n' ? 2 : 1);
}

inline const char* find_next_line(const char* cursor) {
  return skip_line_end(find_line_end(cursor));
}

/// The first byte from `cursor` on that is not a line end, or `end`.
const char* skip_empty_lines(const char* cursor, const char* end);

/// The index of the first or last line end in `text`, or npos. For long, unpadded text.
std::size_t find_first_line_end(std::string_view text);
std::size_t find_last_line_end(std::string_view text);

inline std::string_view get_rest_of_line(const char* cursor) {
  return {cursor, find_line_end(cursor)};
}

/// A comment mark that is directly followed by a word, as in a hashtag, may start a name.
inline bool may_be_marked_name(const char* mark) {
  return !is_blank(mark[1]) && !is_line_end(mark[1]) && !is_comment_mark(mark[1]);
}

inline bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return (x | ' ') == (y | ' '); });
}

inline std::string_view remove_bom(std::string_view text) {
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

/// The number of line ends in `text`.
std::uint64_t count_lines(std::string_view text);

/// The number of lines that do not start with '%'.
std::uint64_t count_non_comment_lines(std::string_view text);

/// The size of the complete lines that `text` starts with. Given a `separator` of fields, line ends
/// inside a quoted field do not count.
std::size_t get_complete_lines_size(std::string_view text, char separator = 0);

}  // namespace hubwire
