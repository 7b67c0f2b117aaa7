#include "io/text/row_splitter.hpp"

#include <absl/strings/str_replace.h>

#include "io/text/lines.hpp"

namespace hubwire {

std::size_t find_closing_quote(std::string_view text, std::size_t begin) {
  std::size_t quote = text.find('"', begin);
  while (quote != std::string_view::npos && text.substr(quote).starts_with("\"\"")) {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

const char* RowSplitter::skip_padding(const char* cursor) const {
  while (is_blank(*cursor) && *cursor != separator_) ++cursor;
  return cursor;
}

bool RowSplitter::is_field_end(const char* cursor) const {
  const char c = *cursor;
  if (c == kDoubleColon) return separator_ == kDoubleColon && cursor[1] == kDoubleColon;
  return c == separator_ || is_line_end(c) || (c == '\t' && separator_ == kWhitespace);
}

const char* RowSplitter::parse_unquoted_field(const char* cursor) {
  const char* stop = find_field_stop(cursor, separator_);
  while (!is_field_end(stop)) stop = find_field_stop(stop + 1, separator_);
  const char* last = stop;
  while (last > cursor && is_blank(last[-1])) --last;
  fields_.emplace_back(cursor, last);
  return stop;
}

const char* RowSplitter::parse_quoted_field(const char* cursor, const char* text_end) {
  const std::string_view rest(cursor + 1, text_end);
  const std::size_t length = find_closing_quote(rest, 0);
  if (length == std::string_view::npos) {
    throw ParseError(cursor, "a quoted field has no closing quote", separator_ != kWhitespace);
  }
  std::string_view field = rest.substr(0, length);
  if (field.find('"') != std::string_view::npos) {
    field = unescaped_.emplace_back(absl::StrReplaceAll(std::string(field), {{"\"\"", "\""}}));
  }
  fields_.push_back(field);
  const char* after = rest.data() + length + 1;
  if (separator_ != kWhitespace) after = skip_padding(after);
  if (!is_field_end(after)) {
    throw ParseError(cursor, "text follows a closing quote; inside quotes, write a quote twice");
  }
  return after;
}

const char* RowSplitter::split_at_whitespace(const char* cursor) {
  const char* line_end = nullptr;
  for (cursor = skip_blanks(cursor); !is_line_end(*cursor); cursor = skip_blanks(cursor)) {
    if (*cursor == '#' && (fields_.size() >= 2 || !may_be_marked_name(cursor))) {
      has_ambiguous_comment_ = may_be_marked_name(cursor);
      return find_next_line(cursor);
    }
    if (*cursor == '{' && fields_.size() == 2) {
      // NetworkX writes an edge's attributes as one dictionary.
      fields_.push_back(get_rest_of_line(cursor));
      return find_next_line(cursor);
    }
    if (*cursor == '"' && line_end == nullptr) line_end = find_line_end(cursor);
    cursor = *cursor == '"' ? parse_quoted_field(cursor, line_end) : parse_unquoted_field(cursor);
  }
  return skip_line_end(cursor);
}

const char* RowSplitter::split(const char* row, const char* text_end) {
  fields_.clear();
  has_ambiguous_comment_ = false;
  if (separator_ == kWhitespace) return split_at_whitespace(row);
  for (const char* cursor = row;; cursor += separator_ == kDoubleColon ? 2 : 1) {
    cursor = skip_padding(cursor);
    cursor = *cursor == '"' ? parse_quoted_field(cursor, text_end) : parse_unquoted_field(cursor);
    if (*cursor != separator_) return skip_line_end(cursor);
  }
}

}  // namespace hubwire
