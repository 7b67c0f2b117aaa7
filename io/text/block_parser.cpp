#include "io/text/block_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "io/table/column_names.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {

BlockParser::BlockParser(const TextLayout& layout, const ReadOptions& options,
                         IdDictionaries& dictionaries)
    : layout_(layout),
      options_(options),
      builder_(layout, options, dictionaries),
      splitter_(layout.separator) {}

void BlockParser::fail(const std::string& message) const { throw ParseError(row_, message); }

ParsedBlock BlockParser::parse(const TextBlock& block, bool is_sample_part) {
  std::string_view text = block.text;
  const std::string& preamble = layout_.preamble;
  const std::uint64_t offset = block.position.offset;
  const bool has_preamble = is_sample_part || (offset == 0 && !layout_.declared_vertex_counts &&
                                               !preamble.empty() && text.starts_with(preamble));
  if (has_preamble && offset < preamble.size()) {
    text.remove_prefix(std::min(preamble.size() - offset, text.size()));
  }
  // An id and its separator take at least two bytes.
  const std::size_t id_capacity = layout_.row_kind == RowKind::edge ? text.size() / 2 + 2 : 0;
  try {
    return builder_.build(block.position, id_capacity, [&] {
      splitter_ = RowSplitter(layout_.separator);
      is_part_start_ = offset == 0 && !has_preamble;
      if (layout_.row_kind != RowKind::metis) return parse_rows(text);
      parse_metis_lines(text, block.position.preceding_non_comment_count + 1 -
                                  count_non_comment_lines(preamble) +
                                  count_non_comment_lines({block.text.begin(), text.begin()}));
    });
  } catch (ParseError& error) {
    if (error.position == nullptr) error.position = row_;
    throw;
  }
}

void BlockParser::parse_rows(std::string_view text) {
  const bool has_strings = builder_.get_endpoints().get_type().encoding == IdEncoding::string;
  const bool is_utf8_block = (has_strings || !layout_.kept_columns.empty()) && is_valid_text(text);
  if (is_utf8_block) builder_.skip_utf8_validation();
  has_plain_rows_ = layout_.row_kind == RowKind::edge && layout_.separator != kDoubleColon &&
                    layout_.kept_columns.empty() && layout_.predicates.empty() &&
                    !layout_.direction_column && !layout_.has_edge_events &&
                    layout_.symmetry != Symmetry::skew_symmetric && (!has_strings || is_utf8_block);
  const char* cursor = text.begin();
  while ((cursor = parse_plain_rows(cursor)) < text.end()) cursor = parse_row(cursor, text.end());
}

const char* BlockParser::parse_row(const char* row, const char* end) {
  if (is_line_end(*skip_blanks(row))) return skip_empty_lines(find_next_line(row), end);
  // Concatenated files keep their byte-order marks.
  row_ = remove_bom({row, end}).data();
  if (is_comment(row_, end)) return find_next_line(row_);
  const char* next = splitter_.split(row_, end);
  if (splitter_.get_fields().size() == 1 && layout_.separator == '\t' &&
      layout_.has_integer_sample && layout_.row_kind == RowKind::edge) {
    // A row with spaces in a file with tabs. Without quotes, its fields are views of the text.
    RowSplitter whitespace_splitter(kWhitespace);
    if (get_rest_of_line(row_).find('"') == std::string_view::npos) {
      whitespace_splitter.split(row_, end);
    }
    if (whitespace_splitter.get_fields().size() > 1) {
      parse_edge_row(whitespace_splitter.get_fields());
      return next;
    }
  }
  const Fields fields = splitter_.get_fields();
  if (std::ranges::all_of(fields, &std::string_view::empty) || is_repeated_header(fields)) {
    return next;
  }
  if (layout_.row_kind == RowKind::edge) {
    parse_edge_row(fields);
  } else if (layout_.has_list_rows()) {
    parse_list_row(fields);
  } else {
    if (!layout_.kept_columns.empty() || layout_.source > 0 || layout_.side_column) {
      validate_width(fields);
    }
    builder_.add_vertex_row(fields);
  }
  return next;
}

bool BlockParser::is_comment(const char* row, const char* end) {
  const char* mark = skip_blanks(row);
  if (layout_.is_dimacs && (*mark == 'c' || (*mark == 'n' && is_blank(mark[1])))) return true;
  if (!is_comment_mark(*mark)) [[likely]] {
    return false;
  }
  if (!may_be_marked_name(mark) || layout_.declared_vertex_counts) return true;
  // A spreadsheet's missing value.
  if (get_rest_of_line(mark).starts_with("#N/A")) return false;
  // The mark may start a name, such as a hashtag, if the line has the width of a row.
  const bool is_among_integers = layout_.has_integer_sample && options_.ids != IdKind::name;
  if (is_among_integers && layout_.separator == kWhitespace) return true;
  splitter_.split(row, end);
  const Fields fields = splitter_.get_fields();
  if (!layout_.has_list_rows() && fields.size() != layout_.column_count) return true;
  if (!layout_.header.empty() && fields.size() == layout_.header.size() &&
      fields[0].substr(1) == layout_.header[0] &&
      std::ranges::equal(fields.subspan(1), std::span(layout_.header).subspan(1))) {
    return true;
  }
  // Among integers, only a row such as "#REF!,5" is ambiguous.
  if (is_among_integers && (is_canonical_integer(fields.front().substr(1)) ||
                            std::ranges::none_of(fields, is_canonical_integer))) {
    return true;
  }
  if (options_.ids == IdKind::name || (!is_among_integers && layout_.separator != kWhitespace)) {
    return false;
  }
  fail(quote_text(get_rest_of_line(row)) +
       " could be a comment or a row; put a space after the mark of a comment, or use --ids name");
}

// Each part, and each of several concatenated files, may repeat the header.
bool BlockParser::is_repeated_header(Fields fields) {
  const bool is_part_start = std::exchange(is_part_start_, false);
  const std::vector<std::string>& header = layout_.header;
  if (!header.empty() && fields.size() >= header.size() &&
      std::ranges::equal(header, fields.first(header.size()), equals_ignoring_case)) {
    if (!is_part_start && !layout_.is_header_distinctive) return false;
    builder_.get_counters().repeated_header_count += is_part_start ? 0 : 1;
    return true;
  }
  if (is_part_start && layout_.row_kind == RowKind::edge && options_.header != false &&
      (has_standard_endpoint_names(std::vector<std::string>(fields.begin(), fields.end())) ||
       std::ranges::is_permutation(header, fields, equals_ignoring_case))) {
    fail("this part's header differs from that of the first part");
  }
  return false;
}

void BlockParser::validate_width(Fields fields) const {
  if (fields.size() >= layout_.column_count &&
      std::ranges::all_of(fields.subspan(layout_.column_count), &std::string_view::empty)) {
    return;
  }
  std::string_view remedy;
  if (layout_.separator == kWhitespace && !layout_.has_integer_sample &&
      fields.size() > layout_.column_count) {
    remedy = "; a name that contains spaces needs quotes, or tabs between the fields";
  } else if (layout_.header.empty() && !layout_.declared_vertex_counts &&
             std::ranges::all_of(fields, is_canonical_integer)) {
    remedy = "; if each line is a vertex and its neighbors, use --format adjacency";
  }
  fail(fmt::format("expected {} fields but found {} in {}{}", layout_.column_count, fields.size(),
                   quote_text(get_rest_of_line(row_)), remedy));
}

void BlockParser::parse_edge_row(Fields fields) {
  if (fields.size() != layout_.column_count) {
    // Where whitespace separates, an empty last field is indistinguishable from none.
    if (options_.drop_missing && fields.size() == 1 && layout_.column_count == 2) {
      return builder_.add_edge_row(std::array{fields[0], std::string_view()});
    }
    validate_width(fields);
  }
  if (layout_.tag != 0 && fields.front() != std::string_view(&layout_.tag, 1)) {
    fail(fmt::format("expected an edge, which starts with '{}'", layout_.tag));
  }
  builder_.add_edge_row(fields);
}

void BlockParser::parse_list_row(Fields fields) {
  if (splitter_.has_ambiguous_comment() && !layout_.has_integer_sample) {
    fail("'#' could start a comment or a name; put a space after it, or the name in quotes");
  }
  while (fields.back().empty()) fields = fields.first(fields.size() - 1);
  std::string_view vertex = fields.front();
  const bool is_sif = layout_.row_kind == RowKind::sif;
  if (!is_sif && vertex.ends_with(':')) vertex.remove_suffix(1);
  if (fields.size() == 1) return builder_.add_vertex(vertex, Side::source);
  if (is_sif && fields.size() == 2) {
    fail("expected 'SOURCE INTERACTION TARGET...' but found " + quote_text(get_rest_of_line(row_)));
  }
  std::array<std::string_view, 3> edge = {vertex, fields[1]};
  for (const std::string_view neighbor : fields.subspan(layout_.target)) {
    edge[layout_.target] = neighbor;
    builder_.add_edge_row(edge);
  }
}

void BlockParser::parse_metis_lines(std::string_view text, std::uint64_t vertex) {
  for (const char* cursor = text.begin(); cursor < text.end();) {
    row_ = cursor;
    if (*cursor == '%') {
      cursor = find_next_line(cursor);
    } else if (is_line_end(*cursor)) {
      if (layout_.vertex_field_count > 0) parse_metis_line({}, vertex);
      cursor = skip_empty_lines(cursor, text.end());
      vertex += count_lines({row_, cursor});
    } else {
      cursor = splitter_.split(cursor, text.end());
      parse_metis_line(splitter_.get_fields(), vertex++);
    }
  }
}

// METIS lists an edge at both endpoints. It becomes one record, or sums of weights would double.
void BlockParser::parse_metis_line(Fields fields, std::uint64_t vertex) {
  if (vertex > (*layout_.declared_vertex_counts)[0]) {
    if (fields.empty()) return;
    fail(
        "there are more lines than the METIS header has vertices; for an edge list, use --format "
        "edgelist");
  }
  RowCounters& counters = builder_.get_counters();
  ++counters.vertex_line_count;
  const std::size_t stride = layout_.has_neighbor_weights ? 2 : 1;
  if (fields.size() < layout_.vertex_field_count ||
      (fields.size() - layout_.vertex_field_count) % stride != 0) {
    fail("the line lacks a weight that the METIS header declares");
  }
  for (std::size_t index = layout_.vertex_field_count; index < fields.size(); index += stride) {
    const std::uint64_t neighbor = builder_.parse_declared_id(fields[index], Side::target);
    const double weight = layout_.weight ? builder_.parse_weight(fields[index + 1]) : 0;
    const auto [low, high] = std::minmax(vertex, neighbor);
    const std::uint64_t hash =
        mix_hash(mix_hash(mix_hash(low) + high) + std::bit_cast<std::uint64_t>(weight));
    ++counters.entry_count;
    counters.self_loop_count += low == high ? 1 : 0;
    if (low != high) counters.asymmetry_hash += vertex == low ? hash : -hash;
    if (vertex != low) continue;
    builder_.get_endpoints().add_word(vertex);
    builder_.get_endpoints().add_word(neighbor);
    if (layout_.weight) builder_.get_weights().push_back(weight);
  }
}

}  // namespace hubwire
