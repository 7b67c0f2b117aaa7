#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/column_resolver.hpp"

namespace hubwire {

constexpr std::size_t kMaxColumnCount = 16384;
/// The rows that determine the separator, titles and header.
constexpr std::size_t kLayoutSampleRowCount = 100;

struct SampleRow {
  const char* begin;
  const char* end;
  std::vector<std::string> fields;

  /// Empty past the last field.
  std::string_view operator[](std::size_t column) const {
    return column < fields.size() ? std::string_view(fields[column]) : "";
  }
  /// The number of fields up to the last nonempty one.
  std::size_t get_nonempty_width() const;
};

using SampleRows = std::span<const SampleRow>;

/// The row of padded text that starts at `begin`. One that cannot be split is a single field, and
/// one past kMaxColumnCount is truncated to one field more than that.
SampleRow parse_sample_row(const char* begin, const char* text_end, char separator);

/// The first rows of a padded head, without comments and empty rows.
std::vector<SampleRow> parse_sample_rows(std::string_view head, char separator,
                                         std::size_t max_count = kLayoutSampleRowCount);

/// `header` is empty if there is none.
TableSample make_table_sample(std::span<const std::string> header, SampleRows rows,
                              std::size_t column_count);

/// Every row has an integer or a missing-value marker in the column.
bool has_integers(SampleRows rows, std::size_t column);
/// The column has values that are not missing, and all of them are numbers.
bool has_numbers(SampleRows rows, std::size_t column);
/// Likewise numbers, dates or UUIDs, none of which a column name would be.
bool has_typed_values(SampleRows rows, std::size_t column);

/// Throws ParseError for a row past kMaxColumnCount.
void validate_column_count(SampleRows rows);

/// The most frequent number of fields.
std::size_t find_modal_width(SampleRows rows);

/// The separator that gives the first rows the most consistent width. Commas take precedence over
/// whitespace in a file that `is_named_csv`.
char detect_separator(std::string_view head, bool is_named_csv);

}  // namespace hubwire
