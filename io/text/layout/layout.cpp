#include "io/text/layout/layout.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "io/input/input_stream.hpp"
#include "io/text/layout/format_layouts.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

TextLayout detect_format_layout(std::string_view head, const std::string& format,
                                const std::string& file_name, const ReadOptions& options) {
  const bool is_list = format == "metis" || format == "adjacency" || format == "sif";
  if (is_list && !options.columns.empty()) {
    throw InputError("--columns does not apply to the format " + format);
  }
  if (options.bipartite && (format == "metis" || format == "dimacs")) {
    throw InputError("--bipartite does not apply to the format " + format +
                     ", which declares one set of vertices");
  }
  if (format == "mtx") return detect_matrix_market_layout(head, options);
  if (format == "dimacs") return detect_dimacs_layout(head, options);
  if (format == "metis") return detect_metis_layout(head, options);
  if (format == "adjacency") return detect_adjacency_layout(head, options);
  if (format == "sif") return detect_sif_layout(head, options);
  TextLayout layout = detect_table_layout(
      head, format, format == "csv" || get_content_extension(file_name) == ".csv", options);
  apply_table_comments(head, format, options, layout);
  return layout;
}

}  // namespace

TextLayout detect_graph_layout(std::string_view head, const std::string& format,
                               const std::string& file_name, const ReadOptions& options) {
  TextLayout layout = detect_format_layout(head, format, file_name, options);
  layout.is_directed = options.directed.value_or(layout.is_directed);
  layout.has_formula_guards = layout.separator == ',';
  bind_predicates(layout, options);
  if (options.keep_fields) select_kept_columns(layout);
  return layout;
}

void apply_resolved_columns(TextLayout& layout, const ResolvedColumns& columns, WeightUse weights) {
  layout.source = columns.source;
  layout.target = columns.target;
  layout.resolved_weight = columns.weight;
  if (weights != WeightUse::ignore) layout.weight = columns.weight;
  layout.is_numeric_column = columns.is_numeric_column;
  layout.direction_column = columns.direction_column;
  layout.is_directed = columns.directed.value_or(layout.is_directed);
  std::ranges::copy(columns.assumptions, std::back_inserter(layout.assumptions));
}

void bind_predicates(TextLayout& layout, const ReadOptions& options) {
  if (layout.row_kind == RowKind::metis && !options.where.empty()) {
    throw InputError("--where does not apply to the format metis");
  }
  for (const std::string& condition : options.where) {
    BoundPredicate bound{parse_row_predicate(condition)};
    const std::string& name = bound.predicate.column;
    if (const auto index = find_column_index(name, layout.header, layout.column_count)) {
      bound.column = *index;
    } else if (name == "source" || name == "target") {
      bound.column = name == "source" ? layout.source : layout.target;
    } else if (layout.dictionary_column && !parse_id(name)) {
      bound.column = *layout.dictionary_column;
      bound.is_dictionary_key = true;
    } else if (name == "weight" && layout.resolved_weight) {
      bound.column = *layout.resolved_weight;
    } else {
      bound.column = get_column_index(name, layout.header, layout.column_count);
    }
    layout.predicates.push_back(std::move(bound));
  }
}

void select_kept_columns(TextLayout& layout) {
  if (layout.declared_vertex_counts || layout.has_edge_events) return;
  for (std::size_t column = 0; column < layout.column_count; ++column) {
    const bool is_plain_weight = column == layout.weight && column != layout.dictionary_column &&
                                 (layout.header.empty() || layout.header[column] == kWeightColumn);
    const bool is_id = column == layout.source || column == layout.side_column ||
                       (layout.row_kind != RowKind::vertex && column == layout.target);
    if (!is_id && !is_plain_weight) layout.kept_columns.push_back(column);
  }
}

}  // namespace hubwire
