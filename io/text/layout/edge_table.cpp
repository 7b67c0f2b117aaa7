#include <fmt/format.h>

#include <algorithm>

#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "io/text/attribute_dictionary.hpp"
#include "io/text/layout/format_layouts.hpp"
#include "io/text/layout/header_detection.hpp"
#include "io/text/layout/sample.hpp"
#include "io/text/lines.hpp"

namespace hubwire {
namespace {

std::string describe_table_format(std::string_view format, char separator) {
  if (format == "snap") return "SNAP";
  if (format == "konect") return "KONECT";
  switch (separator) {
    case kWhitespace:
      return "edge list";
    case '\t':
      return "tab-separated";
    case ',':
      return "CSV";
    case kDoubleColon:
      return "separated by '::'";
    default:
      return fmt::format("separated by '{}'", separator);
  }
}

// Rows whose punctuation or spaces would split or alter the ids.
void reject_misaligned_rows(SampleRows rows, char separator, const ReadOptions& options) {
  const auto is_tuple = [](const SampleRow& row) {
    const std::string_view first = row[0];
    const std::string_view last = row[row.get_nonempty_width() - 1];
    return (first.starts_with('(') && first.find(')') == first.npos && last.ends_with(')')) ||
           (first.starts_with('[') && first.find(']') == first.npos && last.ends_with(']'));
  };
  if (std::ranges::all_of(rows, is_tuple)) {
    throw ParseError(rows[0].begin, quote_text(get_rest_of_line(rows[0].begin)) +
                                        " is a printed tuple; write the rows without brackets");
  }
  if (separator != kWhitespace || !options.columns.empty()) return;
  if (std::ranges::all_of(rows, [](const SampleRow& row) { return row[0].ends_with(':'); })) {
    throw ParseError(rows[0].begin, "each line starts with 'VERTEX:'; use --format adjacency");
  }
  const auto has_terminator = [](const SampleRow& row) {
    return row.fields.size() > 1 && row.fields.back().size() > 1 &&
           row.fields.back().ends_with(';');
  };
  if (std::ranges::all_of(rows, has_terminator)) {
    throw ParseError(rows[0].begin,
                     "each line ends with ';', which would alter the last field; remove it");
  }
  const auto is_wider = [&](const SampleRow& row) {
    return row.fields.size() == rows[1].fields.size() && row.fields.size() > rows[0].fields.size();
  };
  if (rows.size() > 2 && std::ranges::all_of(rows[0].fields, is_canonical_integer) &&
      std::ranges::all_of(rows.subspan(1), is_wider)) {
    throw ParseError(
        rows[0].begin,
        "the first row is shorter than the others; if it holds counts, start it with '# '");
  }
  for (const SampleRow& row : rows) {
    const auto is_dictionary = [](const std::string& field) { return field.starts_with('{'); };
    const auto dictionary = std::ranges::find_if(row.fields, is_dictionary);
    if (dictionary == row.fields.end() || dictionary - row.fields.begin() <= 2 ||
        !row.fields.back().ends_with('}')) {
      continue;
    }
    throw ParseError(row.begin,
                     "the row has more than 2 fields before its attributes, so the names contain "
                     "spaces, and --columns cannot join fields; write the file with tabs between "
                     "the names");
  }
}

// NetworkX's write_edgelist() puts all attributes in the third field.
void select_dictionary_weight(std::string_view head, SampleRows rows, ReadOptions& options,
                              TextLayout& layout) {
  layout.dictionary_column = 2;
  layout.decimal_mark = DecimalMark::point;
  if (options.columns.size() == 2) return;
  if (options.columns.empty()) options.columns = {"1", "2", ""};
  std::string& selector = options.columns[2];
  if (!selector.empty() && !parse_id(selector)) layout.weight_key = selector;
  const bool has_key = head.find("'" + layout.weight_key + "': ") != std::string_view::npos;
  if (!has_key && layout.weight_key != "weight") {
    throw ParseError(rows[0].begin, "the edges have no attribute " + quote_text(selector));
  }
  if (!has_key && options.weights == WeightUse::non_negative) {
    for (const SampleRow& row : rows) {
      const std::string_view key = find_numeric_key(row[2]);
      if (key.empty()) continue;
      throw ParseError(row.begin,
                       fmt::format("no attribute is called weight, but {} holds numbers; use it "
                                   "with --columns 1,2,{}, or none with --columns 1,2",
                                   quote_text(key), printable(key)));
    }
  }
  if (has_key || options.weights == WeightUse::non_negative) {
    selector = "3";
  } else {
    options.columns.pop_back();
  }
}

DecimalMark detect_decimal_mark(SampleRows rows, std::size_t column, char separator) {
  for (const SampleRow& row : rows) {
    const std::size_t mark = row[column].find_last_of(".,");
    if (mark == std::string_view::npos || may_group_thousands(row[column])) continue;
    return row[column][mark] == ',' ? DecimalMark::comma : DecimalMark::point;
  }
  return separator == ';' ? DecimalMark::comma : DecimalMark::unknown;
}

// `rows` has no repeated headers. `table_begin` is the first line below the titles.
void select_table_columns(SampleRows rows, std::string_view format, const char* table_begin,
                          const ReadOptions& options, TextLayout& layout) {
  TableSample table = make_table_sample(layout.header, rows, layout.column_count);
  table.has_fixed_endpoints = format == "snap" || format == "konect";
  table.supports_mixed_direction = true;
  try {
    apply_resolved_columns(layout, resolve_columns(table, options), options.weights);
  } catch (const ColumnError& error) {
    throw ParseError(error.row_index ? rows[*error.row_index].begin : table_begin, error.what());
  }
}

}  // namespace

TextLayout detect_table_layout(std::string_view head, std::string_view format, bool is_named_csv,
                               const ReadOptions& options) {
  TextLayout layout{.separator = format == "tsv" ? '\t' : detect_separator(head, is_named_csv),
                    .preamble = {head.begin(), remove_bom(head).begin()}};
  layout.assumptions = {describe_table_format(format, layout.separator)};
  std::vector<SampleRow> rows = parse_sample_rows(head, layout.separator, kResolverSampleRowCount);
  if (rows.empty()) return layout;
  validate_column_count(rows);
  reject_misaligned_rows(rows, layout.separator, options);

  ReadOptions table_options = options;
  if (rows[0].fields.size() == 3 && rows[0][2].starts_with('{') && options.header != true &&
      options.columns.size() != 1 && options.columns.size() <= 3) {
    select_dictionary_weight(head, rows, table_options, layout);
    table_options.header = false;
  }
  const TableStart start = detect_header(head, rows, table_options, layout);
  rows.erase(rows.begin(), rows.end() - static_cast<std::ptrdiff_t>(start.data_rows.size()));
  if (layout.is_header_distinctive) {
    std::erase_if(rows, [&](const SampleRow& row) { return row.fields == layout.header; });
  }
  if (layout.header.empty() && format != "snap" && format != "konect") {
    layout.assumptions.emplace_back("no header");
  }
  select_table_columns(rows, format, start.first_line, table_options, layout);
  layout.has_integer_sample =
      !rows.empty() && has_integers(rows, layout.source) && has_integers(rows, layout.target);
  if (!layout.dictionary_column) {
    layout.decimal_mark = detect_decimal_mark(
        rows, layout.resolved_weight.value_or(layout.column_count), layout.separator);
  }
  return layout;
}

}  // namespace hubwire
