#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/read_graph.hpp"
#include "io/table/column_resolver.hpp"
#include "io/table/row_filter.hpp"
#include "io/text/numbers.hpp"
#include "io/text/row_splitter.hpp"

namespace hubwire {

/// What one line holds.
enum class RowKind : std::uint8_t {
  edge,
  vertex,
  /// A vertex, then its out-neighbors.
  adjacency,
  /// A vertex, an interaction type, then the out-neighbors.
  sif,
  /// The neighbors of the vertex that has the line's number.
  metis,
};

/// Whether a row also denotes the reverse edge, and with what weight.
enum class Symmetry : std::uint8_t { none, symmetric, skew_symmetric };

/// A `--where` condition and the field that it tests.
struct BoundPredicate {
  RowPredicate predicate;
  std::size_t column = 0;
  /// The field is a dictionary, in which `predicate.column` is a key.
  bool is_dictionary_key = false;
};

/// How to parse a text, derived from the options, the file's name and its first lines.
struct TextLayout {
  RowKind row_kind = RowKind::edge;
  char separator = kWhitespace;
  /// Everything above the first row. Other parts may repeat it.
  std::string preamble;
  /// The column names; empty if the text has none.
  std::vector<std::string> header;
  /// The only evidence of the header is that it has words above integers.
  bool is_header_guessed = false;
  /// A row equal to the header cannot be an edge, and so is a repeated header.
  bool is_header_distinctive = false;
  /// The sampled rows have only integer ids.
  bool has_integer_sample = true;
  /// Fields may have the apostrophe of io/formula_guard.hpp.
  bool has_formula_guards = false;

  std::size_t column_count = 2;
  /// For a vertex list, `source` is the id column.
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> resolved_weight;
  /// `resolved_weight`, if the weights are read.
  std::optional<std::size_t> weight;
  /// As in ResolvedColumns.
  std::array<bool, 2> is_numeric_column{};
  std::optional<std::size_t> direction_column;
  /// The column of a bipartite vertex list that says "source" or "target".
  std::optional<std::size_t> side_column;
  /// The columns that become `fields`.
  std::vector<std::size_t> kept_columns;
  std::vector<BoundPredicate> predicates;
  /// The column of NetworkX's attribute dictionaries, and the key of the weight in them.
  std::optional<std::size_t> dictionary_column;
  std::string weight_key = "weight";
  DecimalMark decimal_mark = DecimalMark::unknown;

  /// KONECT: the third field adds (1) or removes (-1) the edge, at the time in the fourth.
  bool has_edge_events = false;
  /// DIMACS and PACE: lines that start with 'c' are comments, and edges start with `tag`, if set.
  bool is_dimacs = false;
  char tag = 0;
  /// METIS: the fields before a line's neighbors, and whether a weight follows each neighbor.
  std::size_t vertex_field_count = 0;
  bool has_neighbor_weights = false;

  bool is_directed = true;
  Symmetry symmetry = Symmetry::none;
  /// The ids of the sources and of the targets are 1 to these, which are equal unless the graph is
  /// bipartite.
  std::optional<std::array<std::uint64_t, 2>> declared_vertex_counts;
  std::optional<std::uint64_t> declared_edge_count;
  /// The count is in a comment, and some published files hold more edges than they declare.
  bool is_edge_count_minimum = false;

  std::vector<std::string> assumptions;

  bool has_list_rows() const { return row_kind != RowKind::edge && row_kind != RowKind::vertex; }
};

/// `options.format` in canonical spelling, or the format that `file_name` and the padded `head`
/// indicate; empty for a table of no specific format. Throws ParseError or InputError.
std::string detect_format(std::string_view head, const std::string& file_name,
                          const ReadOptions& options);

/// Whether `format` is read by io/formats, and has no TextLayout.
bool is_document_format(std::string_view format);

/// The layout of a graph that starts with the padded `head`. Throws ParseError or InputError.
TextLayout detect_graph_layout(std::string_view head, const std::string& format,
                               const std::string& file_name, const ReadOptions& options);

/// The same for a vertex list. `graph` is the layout of the edges, or null.
TextLayout detect_vertex_layout(std::string_view head, const std::string& file_name,
                                const TextLayout* graph, const ReadOptions& options);

/// Copies the result of resolve_columns() into `layout`.
void apply_resolved_columns(TextLayout& layout, const ResolvedColumns& columns, WeightUse weights);

/// Sets `layout.predicates`. Besides the header's names, "source", "target" and "weight" denote
/// the columns that have those roles. Throws InputError.
void bind_predicates(TextLayout& layout, const ReadOptions& options);

/// Sets `layout.kept_columns` to the columns that are neither ids nor plain weights.
void select_kept_columns(TextLayout& layout);

}  // namespace hubwire
