#pragma once

#include <bit>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/numbers.hpp"

namespace hubwire {

/// As a separator: any run of spaces and tabs.
constexpr char kWhitespace = ' ';
/// As a separator: "::", as in MovieLens.
constexpr char kDoubleColon = ':';

/// The quote that ends a field whose text starts at `begin`, or npos.
std::size_t find_closing_quote(std::string_view text, std::size_t begin);

/// The first `separator` or control character in padded text.
inline const char* find_field_stop(const char* cursor, char separator) {
  for (;; cursor += 8) {
    const std::uint64_t word = load_word(cursor);
    const std::uint64_t separator_lanes =
        word ^ (kByteLanes * static_cast<unsigned char>(separator));
    const std::uint64_t stops = (((word - kByteLanes * ' ') & ~word) |
                                 ((separator_lanes - kByteLanes) & ~separator_lanes)) &
                                (kByteLanes * 0x80);
    if (stops != 0) return cursor + std::countr_zero(stops) / 8;
  }
}

/// Splits rows of padded text into fields, without their quotes or the blanks around them.
class RowSplitter {
 public:
  explicit RowSplitter(char separator) : separator_(separator) {}

  /// Splits the row at `row` and returns the start of the next. Bad quoting is a ParseError.
  const char* split(const char* row, const char* text_end);

  /// The last row's fields. Their text is valid while the splitter and the padded text are.
  std::span<const std::string_view> get_fields() const { return fields_; }

  /// The last row ended in a comment that could also be a name such as a hashtag.
  bool has_ambiguous_comment() const { return has_ambiguous_comment_; }

 private:
  const char* skip_padding(const char* cursor) const;
  bool is_field_end(const char* cursor) const;
  const char* parse_unquoted_field(const char* cursor);
  const char* parse_quoted_field(const char* cursor, const char* text_end);
  const char* split_at_whitespace(const char* cursor);

  char separator_;
  bool has_ambiguous_comment_ = false;
  std::vector<std::string_view> fields_;
  std::deque<std::string> unescaped_;
};

}  // namespace hubwire
