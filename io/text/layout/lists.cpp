// The layouts of adjacency lists, SIF files and vertex lists.

#include <algorithm>

#include "io/input/input_stream.hpp"
#include "io/printable.hpp"
#include "io/table/column_names.hpp"
#include "io/table/column_profile.hpp"
#include "io/text/layout/format_layouts.hpp"
#include "io/text/layout/sample.hpp"
#include "io/text/lines.hpp"

namespace hubwire {
namespace {

void apply_list_sample(std::string_view head, SampleRows rows, bool has_header,
                       const ReadOptions& options, TextLayout& layout) {
  has_header = has_header && !rows.empty();
  layout.preamble = {head.begin(), has_header ? rows[0].end : remove_bom(head).begin()};
  rows = rows.subspan(has_header ? 1 : 0);
  layout.has_integer_sample = has_integers(rows, 0);
  const bool is_numeric =
      options.ids != IdKind::name && has_integers(rows, 0) && has_numbers(rows, 0);
  layout.is_numeric_column = {is_numeric, is_numeric && has_numbers(rows, layout.target)};
}

bool has_vertex_header(SampleRows rows) {
  const SampleRow& first = rows[0];
  if (is_numeric_text(first[0])) return false;
  // pandas and R leave the index column unnamed.
  if (is_vertex_column_name(ColumnName(first[0])) ||
      (first[0].empty() && rows.size() > 1 && has_integers(rows.subspan(1), 0))) {
    return true;
  }
  for (std::size_t column = 0; column < first.fields.size(); ++column) {
    const std::string_view name = first[column];
    if (name == "id" || name == "Id" || name.find(":ID") != name.npos) return true;
    if (!name.empty() && !has_typed_values(rows.first(1), column) &&
        has_typed_values(rows.subspan(1), column)) {
      return true;
    }
  }
  return false;
}

}  // namespace

TextLayout detect_adjacency_layout(std::string_view head, const ReadOptions& options) {
  TextLayout layout{.row_kind = RowKind::adjacency, .assumptions = {"adjacency list"}};
  std::vector<SampleRow> rows = parse_sample_rows(head, kWhitespace);
  if (!has_integers(rows, 0)) {
    layout.separator = detect_separator(head, false);
    rows = parse_sample_rows(head, layout.separator);
  }
  apply_list_sample(head, rows, options.header == true, options, layout);
  return layout;
}

TextLayout detect_sif_layout(std::string_view head, const ReadOptions& options) {
  // Cytoscape allows spaces in names only in a file that has tabs.
  TextLayout layout{.row_kind = RowKind::sif,
                    .separator = head.find('\t') == std::string_view::npos ? kWhitespace : '\t',
                    .header = {"source", "interaction", "target"},
                    .column_count = 3,
                    .target = 2,
                    .assumptions = {"SIF"}};
  const std::vector<SampleRow> rows = parse_sample_rows(head, layout.separator);
  const bool has_header =
      !rows.empty() && ColumnName(rows[0][1]).name_class == NameClass::category &&
      (has_known_endpoint_names(rows[0].fields) || rows[0][0] == "PARTICIPANT_A");
  apply_list_sample(head, rows, options.header.value_or(has_header), options, layout);
  return layout;
}

TextLayout detect_vertex_layout(std::string_view head, const std::string& file_name,
                                const TextLayout* graph, const ReadOptions& options) {
  TextLayout layout{.row_kind = RowKind::vertex,
                    .separator = detect_separator(head, false),
                    .preamble = {head.begin(), remove_bom(head).begin()}};
  // A single column shows no separator.
  layout.has_formula_guards = layout.separator == ',' || get_content_extension(file_name) == ".csv";
  std::vector<SampleRow> sample = parse_sample_rows(head, layout.separator);
  if (sample.empty()) return layout;
  // Names may contain spaces, unless those separate the fields of the edges.
  if (layout.separator == kWhitespace && (graph == nullptr || graph->separator != kWhitespace) &&
      !has_integers(SampleRows(sample).subspan(sample.size() > 1 ? 1 : 0), 0)) {
    layout.separator = '\t';
    sample = parse_sample_rows(head, layout.separator);
  }
  SampleRows rows = sample;
  validate_column_count(rows);
  const bool has_title = rows.size() > 1 && is_vertex_column_name(ColumnName(rows[1][0])) &&
                         !is_numeric_text(rows[0][0]) &&
                         (rows[0].get_nonempty_width() != rows[1].get_nonempty_width() ||
                          has_integers(rows.subspan(2), 0));
  if (has_title) rows = rows.subspan(1);
  layout.column_count = rows[0].fields.size();
  if (has_vertex_header(rows)) {
    layout.header = rows[0].fields;
    layout.preamble = {head.begin(), rows[0].end};
    rows = rows.subspan(1);
  }
  const TableSample table = make_table_sample(layout.header, rows, layout.column_count);
  layout.source = resolve_vertex_column(
      table, graph == nullptr ? std::nullopt : std::optional(graph->has_integer_sample));
  if (!layout.header.empty()) {
    layout.assumptions.push_back("vertex list has the header " +
                                 quote_text(layout.header[layout.source]));
    if (options.bipartite) layout.side_column = find_column_index("side", layout.header, 0);
  }
  if (options.bipartite && !layout.side_column) {
    layout.assumptions.emplace_back("listed vertices are on the source side");
  }
  const ColumnProfile profile(table.columns[layout.source]);
  layout.has_integer_sample = profile.is_integer;
  layout.is_numeric_column.fill(options.ids != IdKind::name &&
                                (profile.is_integer || profile.is_uuid));
  if (options.keep_fields) select_kept_columns(layout);
  return layout;
}

}  // namespace hubwire
