// The formats that declare their direction or size above the first edge.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/table/column_names.hpp"
#include "io/text/layout/format_layouts.hpp"
#include "io/text/layout/prologue.hpp"
#include "io/text/lines.hpp"

namespace hubwire {
namespace {

void apply_snap_comments(const Prologue& prologue, TextLayout& layout) {
  layout.is_edge_count_minimum = true;
  for (const TokenizedLine& line : prologue.comments) {
    if (line.get_word(0) == "nodes" && line.get_word(2) == "edges") {
      layout.declared_edge_count = line.get_integer(3);
    }
  }
}

void apply_konect_comments(const Prologue& prologue, const ReadOptions& options,
                           TextLayout& layout) {
  const TokenizedLine banner = prologue.get_banner();
  if (banner.get_word(0) == "bip" && !options.bipartite) {
    throw ParseError(banner.begin,
                     "the graph is bipartite, so equal ids in the two columns are different "
                     "vertices; use --bipartite");
  }
  layout.is_directed = !is_word_in(banner.get_word(0), "sym bip");
  layout.is_edge_count_minimum = true;
  if (prologue.comments.size() > 1 && prologue.comments[1].get_integer(1)) {
    layout.declared_edge_count = prologue.comments[1].get_integer(0);
  }
  // Some files with removals declare themselves unweighted or positive.
  const bool has_removal = prologue.head.find(" -1 ") != std::string_view::npos ||
                           prologue.head.find("\t-1\t") != std::string_view::npos;
  layout.has_edge_events = layout.column_count > 2 &&
                           (banner.get_word(1) == "dynamic" ||
                            (has_removal && is_word_in(banner.get_word(1), "unweighted positive")));
  if (layout.has_edge_events) {
    layout.weight.reset();
    std::erase_if(layout.assumptions, [](const auto& text) { return text.starts_with("weights"); });
    layout.assumptions.emplace_back("dynamic network in its final state");
  }
}

// For formats that specify their columns. `--columns` still overrides them.
void select_fixed_columns(TextLayout& layout, std::optional<std::size_t> weight,
                          ReadOptions options) {
  const std::size_t first = layout.tag == 0 ? 1 : 2;
  if (options.columns.empty()) {
    options.columns = {std::to_string(first), std::to_string(first + 1)};
    if (weight) options.columns.push_back(std::to_string(*weight + 1));
  }
  const TableSample table{.columns = std::vector<ColumnSample>(layout.column_count),
                          .has_header = false};
  ResolvedColumns columns = resolve_columns(table, options);
  std::erase_if(columns.assumptions, [](const auto& text) { return text.starts_with("edges"); });
  apply_resolved_columns(layout, columns, options.weights);
}

// Network Repository comments out the size line, or writes it as KONECT does, edges first.
std::array<std::uint64_t, 3> parse_matrix_size(const Prologue& prologue, bool is_pattern,
                                               TextLayout& layout) {
  const auto get_size = [](const TokenizedLine& line) {
    return std::array{*line.get_integer(0), *line.get_integer(1), *line.get_integer(2)};
  };
  const TokenizedLine& line = prologue.first_line;
  const bool has_comment =
      !prologue.comments.empty() && prologue.comments.back().has_three_integers();
  if (line.has_three_integers() &&
      (!has_comment || is_pattern || line.get_integer(0) == line.get_integer(1) ||
       line.words == prologue.comments.back().words)) {
    layout.preamble = prologue.get_text();
    return get_size(line);
  }
  if (!has_comment) throw ParseError(line.begin, "expected the size line 'ROWS COLUMNS ENTRIES'");
  layout.preamble = {prologue.head.begin(), line.begin};
  std::array<std::uint64_t, 3> size = get_size(prologue.comments.back());
  if (size[0] != size[1] && size[1] == size[2]) std::ranges::rotate(size, size.begin() + 1);
  return size;
}

// Without a banner, the first entry shows whether there are values.
std::string_view infer_matrix_field(const Prologue& prologue) {
  const Prologue entries(prologue.head.substr(prologue.get_text().size()));
  return entries.first_line.words.size() > 2 ? "real" : "pattern";
}

}  // namespace

void apply_table_comments(std::string_view head, std::string_view format,
                          const ReadOptions& options, TextLayout& layout) {
  const Prologue prologue(head);
  if (format == "konect") return apply_konect_comments(prologue, options, layout);
  if (format == "snap") apply_snap_comments(prologue, layout);
  const auto declares_undirected = [](const TokenizedLine& line) {
    return line.get_word(0) == "undirected" &&
           (line.words.size() == 1 ||
            is_word_in(line.get_word(1), "graph network edges weighted unweighted"));
  };
  if (format != "edgelist" && std::ranges::any_of(prologue.comments, declares_undirected)) {
    layout.is_directed = false;
  }
}

TextLayout detect_matrix_market_layout(std::string_view head, const ReadOptions& options) {
  const Prologue prologue(head);
  const TokenizedLine banner = prologue.get_banner();
  const bool has_banner = banner.get_word(0) == "matrixmarket";
  const std::string_view field = has_banner ? banner.get_word(3) : infer_matrix_field(prologue);
  const std::string_view symmetry = has_banner ? banner.get_word(4) : "general";
  if (has_banner ? banner.get_word(2) != "coordinate" ||
                       !is_word_in(field, "pattern real double integer unsigned-integer complex") ||
                       !is_word_in(symmetry, "general symmetric skew-symmetric hermitian")
                 : !prologue.first_line.has_three_integers() ||
                       (field == "real" && !options.bipartite &&
                        prologue.first_line.get_word(0) != prologue.first_line.get_word(1))) {
    throw ParseError(
        banner.begin,
        fmt::format("expected '%%MatrixMarket matrix coordinate FIELD SYMMETRY'{}",
                    has_banner ? "" : "; for a plain edge list, use --format edgelist"));
  }
  TextLayout layout{
      .assumptions = {has_banner ? "Matrix Market" : "Matrix Market without a banner"}};
  const auto [row_count, column_count, entry_count] =
      parse_matrix_size(prologue, field == "pattern", layout);
  if (row_count != column_count && (!options.bipartite || symmetry != "general")) {
    throw ParseError(
        prologue.first_line.begin,
        fmt::format("the matrix is not square, but {} by {}{}", row_count, column_count,
                    symmetry == "general"
                        ? "; read its rows and columns as two sides with --bipartite"
                        : ", so it cannot be symmetric"));
  }
  if (field == "complex" && options.weights == WeightUse::non_negative && options.columns.empty()) {
    throw ParseError(banner.begin,
                     "complex values cannot be weights; use the real parts with --columns 1,2,3");
  }
  layout.is_directed = symmetry == "general" || symmetry == "skew-symmetric";
  if (symmetry != "general" &&
      (options.bipartite || options.directed.value_or(layout.is_directed))) {
    layout.symmetry = symmetry == "skew-symmetric" ? Symmetry::skew_symmetric : Symmetry::symmetric;
  }
  if (field != "pattern") layout.column_count = field == "complex" ? 4 : 3;
  select_fixed_columns(layout, layout.column_count == 3 ? std::optional(2) : std::nullopt, options);
  layout.declared_vertex_counts = {row_count, column_count};
  if (layout.source == 1) layout.declared_vertex_counts = {column_count, row_count};
  layout.declared_edge_count = entry_count;
  return layout;
}

TextLayout detect_dimacs_layout(std::string_view head, const ReadOptions& options) {
  const Prologue prologue(head, true);
  const TokenizedLine& problem = prologue.first_line;
  if (!problem.is_problem_line()) {
    throw ParseError(problem.begin, "expected a problem line, 'p KIND VERTICES EDGES'");
  }
  TextLayout layout{.preamble = prologue.get_text(), .is_dimacs = true};
  layout.declared_vertex_counts = {*problem.get_integer(2), *problem.get_integer(2)};
  layout.declared_edge_count = problem.get_integer(3);
  layout.is_directed = is_word_in(problem.get_word(1), "sp max min");
  bool has_edge = false;
  for (const char* cursor = find_next_line(problem.begin); cursor < head.end() && !has_edge;
       cursor = skip_empty_lines(find_next_line(cursor), head.end())) {
    const TokenizedLine line = tokenize_line(cursor);
    has_edge = !line.words.empty() && !line.get_word(0).starts_with('c') && line.get_word(0) != "n";
    if (!has_edge) continue;
    if (is_word_in(line.get_word(0), "a e")) {
      layout.tag = *skip_blanks(cursor);
      layout.is_directed = line.get_word(0) == "a";
    }
    layout.column_count = line.words.size();
  }
  const std::size_t id_end = layout.tag == 0 ? 2 : 3;
  layout.column_count = std::max(layout.column_count, id_end);
  layout.assumptions = {layout.tag == 0 ? "PACE" : "DIMACS"};
  // A minimum-cost arc is "a SOURCE TARGET LOWER_BOUND CAPACITY COST".
  const bool has_weight = layout.column_count == id_end + 1 ||
                          (problem.get_word(1) == "min" && layout.column_count == 6);
  if (!has_weight && layout.column_count > id_end && options.columns.empty() &&
      options.weights == WeightUse::non_negative) {
    throw ParseError(problem.begin,
                     "the edges have several values; select the weight with --columns "
                     "SOURCE,TARGET,WEIGHT");
  }
  select_fixed_columns(layout, has_weight ? std::optional(layout.column_count - 1) : std::nullopt,
                       options);
  return layout;
}

TextLayout detect_metis_layout(std::string_view head, const ReadOptions& options) {
  const Prologue prologue(head);
  const TokenizedLine& line = prologue.first_line;
  // Three flags: vertex sizes, vertex weights, edge weights.
  const std::string flags = fmt::format("{:0>3}", line.get_word(2));
  const std::uint64_t weight_count = line.words.size() > 3 ? line.get_integer(3).value_or(0) : 1;
  if (!line.get_integer(0) || !line.get_integer(1) || line.words.size() > 4 || flags.size() > 3 ||
      flags.find_first_not_of("01") != std::string::npos || weight_count > 1024) {
    throw ParseError(line.begin,
                     "expected a METIS header, 'VERTICES EDGES [FORMAT [WEIGHTS]]'; for an edge "
                     "list, use --format edgelist");
  }
  TextLayout layout{.row_kind = RowKind::metis, .preamble = prologue.get_text()};
  layout.assumptions = {"METIS"};
  layout.is_directed = false;
  layout.declared_vertex_counts = {*line.get_integer(0), *line.get_integer(0)};
  layout.declared_edge_count = line.get_integer(1);
  layout.vertex_field_count =
      (flags[0] == '1' ? 1 : 0) + (flags[1] == '1' ? std::max<std::size_t>(weight_count, 1) : 0);
  layout.has_neighbor_weights = flags[2] == '1';
  if (layout.has_neighbor_weights && options.weights == WeightUse::ignore) {
    layout.assumptions.emplace_back("weights ignored");
  } else if (layout.has_neighbor_weights) {
    layout.weight = 1;
  }
  if (options.directed == true) layout.symmetry = Symmetry::symmetric;
  return layout;
}

}  // namespace hubwire
