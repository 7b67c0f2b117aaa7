#include "io/text_formatter.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string_view>
#include <vector>

#include "io/formula_guard.hpp"
#include "io/vertex_ids.hpp"

namespace hubwire {
namespace {

/// Writes the cells of one format through a pointer, into a buffer that get_max_bytes() sized.
class CellFormatter {
 public:
  explicit CellFormatter(FileFormat format)
      : is_json_(format == FileFormat::jsonl), separator_(is_json_ ? ',' : get_separator(format)) {
    // Where the comma is the decimal mark, spreadsheets split CSV at semicolons. Between spaces, a
    // field could pass for a row with another separator.
    const std::string_view other_separators = separator_ == ' '   ? ",;|{"
                                              : separator_ == ',' ? ";"
                                                                  : "";
    for (const char c : std::string("\"\t\r\n") + separator_ + std::string(other_separators)) {
      needs_quotes_[static_cast<unsigned char>(c)] = 1;
    }
  }

  bool is_json() const { return is_json_; }
  char get_field_separator() const { return separator_; }
  std::uint64_t get_guard_count() const { return guard_count_; }

  /// For `count` strings of `byte_count` bytes in all.
  std::size_t get_max_string_bytes(std::size_t count, std::size_t byte_count) const {
    return 4 * count + (is_json_ ? 6 : 2) * byte_count;
  }

  std::size_t get_max_bytes(const ResultColumn& column, std::size_t begin, std::size_t end) const {
    constexpr std::size_t kMaxNumberBytes = 24;
    constexpr std::size_t kMaxUuidBytes = 38;
    if (column.type != ResultType::string) {
      return (end - begin) * (column.type == ResultType::uuid ? kMaxUuidBytes : kMaxNumberBytes);
    }
    return get_max_string_bytes(end - begin,
                                column.strings.start(end) - column.strings.start(begin));
  }

  char* write_cell(const ResultColumn& column, std::size_t row, bool is_counted, char* output) {
    if (column.is_null(row))
      return write_literal(is_json_ ? "null" : separator_ == ' ' ? "\"\"" : "", output);
    switch (column.type) {
      case ResultType::string:
        return write_string(column.strings[row], is_counted, output);
      case ResultType::uuid:
        return write_uuid(column.strings[row], output);
      case ResultType::boolean:
        return write_literal(column.words[row] != 0 ? "true" : "false", output);
      case ResultType::float64:
        return write_real(std::bit_cast<double>(column.words[row]), output);
      case ResultType::int64:
      case ResultType::uint64:
        break;
    }
    std::uint64_t word = column.words[row];
    if (column.can_be_infinite && word == ResultColumn::kInfinite)
      return write_real(HUGE_VAL, output);
    if (column.type == ResultType::int64 && word >> 63 != 0) {
      *output++ = '-';
      word = 0 - word;
    }
    return fmt::format_to(output, FMT_COMPILE("{}"), word);
  }

  char* write_string(std::string_view text, bool is_counted, char* output) {
    if (is_json_) return write_json_string(text, output);
    std::uint8_t has_special_byte = 0;
    for (const char c : text) has_special_byte |= needs_quotes_[static_cast<unsigned char>(c)];
    const bool is_quoted = text.empty() ? separator_ == ' '
                                        : has_special_byte != 0 || text.front() == ' ' ||
                                              text.back() == ' ' || text.front() == '#' ||
                                              text.front() == '%';
    if (is_quoted) *output++ = '"';
    if (separator_ == ',' && needs_formula_guard(text)) {
      *output++ = '\'';
      guard_count_ += is_counted ? 1 : 0;
    }
    if (!is_quoted) return write_literal(text, output);
    for (const char c : text) output = std::fill_n(output, c == '"' ? 2 : 1, c);
    return write_literal("\"", output);
  }

  static char* write_literal(std::string_view text, char* output) {
    return std::copy(text.begin(), text.end(), output);
  }

 private:
  char* write_real(double value, char* output) const {
    if (std::isfinite(value)) return fmt::format_to(output, FMT_COMPILE("{}"), value);
    // JSON has no infinity or NaN.
    return write_literal(is_json_            ? "null"
                         : std::isnan(value) ? "nan"
                         : value > 0         ? "inf"
                                             : "-inf",
                         output);
  }

  char* write_uuid(std::string_view bytes, char* output) {
    uuid_text_.assign(is_json_ ? 1 : 0, '"');
    append_uuid(uuid_text_, bytes);
    if (is_json_) uuid_text_ += '"';
    return write_literal(uuid_text_, output);
  }

  static char* write_json_string(std::string_view text, char* output) {
    *output++ = '"';
    for (const char c : text) {
      if (static_cast<unsigned char>(c) < 0x20) {
        output = fmt::format_to(output, "\\u{:04x}", unsigned{static_cast<unsigned char>(c)});
        continue;
      }
      if (c == '"' || c == '\\') *output++ = '\\';
      *output++ = c;
    }
    *output++ = '"';
    return output;
  }

  bool is_json_;
  char separator_;
  /// Indexed by byte.
  std::array<std::uint8_t, 256> needs_quotes_{};
  std::uint64_t guard_count_ = 0;
  std::string uuid_text_;
};

std::string format_column_name(CellFormatter& formatter, const std::string& name) {
  std::string text(formatter.get_max_string_bytes(1, name.size()), '\0');
  text.resize(formatter.write_string(name, /*is_counted=*/false, text.data()) - text.data());
  return text;
}

}  // namespace

std::string format_header_line(const ResultTable& table, FileFormat format) {
  CellFormatter formatter(format);
  std::string line;
  if (formatter.is_json()) return line;
  for (const ResultColumn& column : table.columns) {
    line += format_column_name(formatter, column.name) + formatter.get_field_separator();
  }
  line.back() = '\n';
  return line;
}

std::uint64_t format_text_rows(const ResultTable& table, std::size_t begin, std::size_t end,
                               FileFormat format, std::size_t counted_column_count,
                               std::string& text) {
  CellFormatter formatter(format);
  const bool is_json = formatter.is_json();
  const char separator = formatter.get_field_separator();
  const std::size_t column_count = table.columns.size();
  std::vector<std::string> json_keys(column_count);
  std::size_t max_bytes = end - begin;
  for (std::size_t index = 0; index < column_count; ++index) {
    const ResultColumn& column = table.columns[index];
    if (is_json)
      json_keys[index] = (index == 0 ? "{" : "") + format_column_name(formatter, column.name) + ':';
    max_bytes +=
        formatter.get_max_bytes(column, begin, end) + (end - begin) * (json_keys[index].size() + 1);
  }
  text.resize(max_bytes);
  char* output = text.data();
  for (std::size_t row = begin; row < end; ++row) {
    for (std::size_t index = 0; index < column_count; ++index) {
      if (is_json) output = CellFormatter::write_literal(json_keys[index], output);
      output =
          formatter.write_cell(table.columns[index], row, index < counted_column_count, output);
      *output++ = separator;
    }
    if (is_json) (output++)[-1] = '}';
    output[-1] = '\n';
  }
  text.resize(output - text.data());
  return formatter.get_guard_count();
}

}  // namespace hubwire
