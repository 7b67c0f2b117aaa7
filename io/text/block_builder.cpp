#include "io/text/block_builder.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "io/edge_chunks.hpp"
#include "io/formula_guard.hpp"
#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "io/text/attribute_dictionary.hpp"
#include "io/text/lines.hpp"

namespace hubwire {
namespace {

[[noreturn]] void reject_row(const std::string& message) { throw ParseError(nullptr, message); }

// A spreadsheet displays, and saves, 123456789012 as 1.23457E+11.
bool is_rounded_by_spreadsheet(std::string_view id) {
  return id.size() >= 7 && id[1] == '.' && id.substr(id.size() - 4, 2) == "E+" &&
         parse_exact_number<double>(id);
}

// 2.0 as pandas writes it, or 2.000000000000000000e+00 as NumPy does.
std::optional<std::int64_t> parse_integral_real(std::string_view id) {
  if (id.find_first_of(".e") == std::string_view::npos) return std::nullopt;
  const std::optional<double> value = parse_exact_number<double>(id);
  if (!value || !(std::abs(*value) < 0x1p53) || *value != std::trunc(*value)) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

}  // namespace

bool is_valid_text(std::string_view text) {
  return is_utf8(text) && text.find('\0') == std::string_view::npos;
}

BlockBuilder::BlockBuilder(const TextLayout& layout, const ReadOptions& options,
                           IdDictionaries& dictionaries)
    : layout_(layout),
      options_(options),
      dictionaries_(dictionaries),
      endpoints_(dictionaries, options),
      vertices_(dictionaries, options) {}

ParsedBlock BlockBuilder::build(const BlockPosition& position, std::size_t id_capacity,
                                absl::FunctionRef<void()> add_rows) {
  const bool has_numbered_vertices = layout_.declared_vertex_counts || layout_.has_edge_events;
  for (bool is_complete = false; !is_complete;) {
    const IdEncoding encoding =
        has_numbered_vertices ? IdEncoding::word : dictionaries_.encoding.load();
    endpoints_.reset(encoding, id_capacity);
    vertices_.reset(encoding, 0);
    weights_.clear();
    cells_ = {};
    block_ = {.position = position};
    is_utf8_ = false;
    try {
      add_rows();
      is_complete = true;
    } catch (const IdEncodingChanged&) {
      continue;
    }
  }
  if (layout_.symmetry != Symmetry::none) add_reverse_edges();
  block_.edges = make_edge_chunk(endpoints_.flush(), weights_);
  block_.endpoint_type = endpoints_.finish(!block_.edges.wide.empty());
  const std::span<const std::uint64_t> vertices = vertices_.flush();
  block_.vertices.assign(vertices.begin(), vertices.end());
  block_.vertex_type = vertices_.finish(true);
  block_.cells = cells_.take();
  return std::move(block_);
}

bool BlockBuilder::matches_predicates(Fields fields) const {
  for (const auto& [predicate, column, is_dictionary_key] : layout_.predicates) {
    std::string_view cell = remove_guard(fields[column]);
    if (is_dictionary_key) cell = find_dictionary_value(cell, predicate.column);
    const bool is_localized =
        predicate.number &&
        (cell.find(',') != std::string_view::npos ||
         (layout_.decimal_mark == DecimalMark::comma && may_group_thousands(cell)));
    std::optional<bool> is_match;
    if (!is_localized || !is_numeric_text(cell)) {
      is_match = predicate.match_text(cell);
    } else if (const std::optional<double> number = parse_real(cell, layout_.decimal_mark)) {
      is_match = predicate.matches_real(*number);
    }
    if (!is_match) {
      reject_row(fmt::format("--where cannot compare {} in column {} with the {} {}",
                             quote_text(cell), quote_text(predicate.column),
                             predicate.number ? "number" : "ISO date", printable(predicate.value)));
    }
    if (!*is_match) return false;
  }
  return true;
}

bool BlockBuilder::is_undirected(std::string_view direction) const {
  if (equals_ignoring_case(direction, "undirected")) return true;
  if (!layout_.is_directed && !options_.directed && equals_ignoring_case(direction, "directed")) {
    reject_row(
        "this edge is Directed, but the first rows are Undirected; use --directed, which reads an "
        "undirected row as two edges");
  }
  return false;
}

bool BlockBuilder::should_drop(std::string_view id, Side side) {
  const bool is_missing =
      options_.ids == IdKind::name
          ? id.empty()
          : is_missing_id(id, layout_.is_numeric_column[static_cast<std::size_t>(side)]);
  if (!is_missing) [[likely]] {
    return false;
  }
  if (!options_.drop_missing) {
    reject_row(id.empty() ? "an id is empty; skip such rows with --drop-missing"
                          : fmt::format("the id {} marks a missing value; skip such rows with "
                                        "--drop-missing, or keep it as a name with --ids name",
                                        quote_text(id)));
  }
  ++block_.counters.missing_id_count;
  return true;
}

void BlockBuilder::add_edge_row(Fields fields, bool is_undirected_row) {
  ++block_.counters.entry_count;
  if (!matches_predicates(fields)) {
    ++block_.counters.filtered_count;
    return;
  }
  const std::string_view source = fields[layout_.source];
  const std::string_view target = fields[layout_.target];
  if (should_drop(source, Side::source) || should_drop(target, Side::target)) return;
  if (layout_.has_edge_events) return add_edge_event(fields);
  if (layout_.direction_column)
    is_undirected_row = is_undirected(fields[*layout_.direction_column]);
  add_edge(fields, layout_.source, layout_.target);
  if (!is_undirected_row || !layout_.is_directed) return;
  if (options_.bipartite) {
    reject_row("a directed bipartite graph cannot have an undirected edge; use --undirected");
  }
  if (source != target) add_edge(fields, layout_.target, layout_.source);
}

void BlockBuilder::add_edge(Fields fields, std::size_t source, std::size_t target) {
  add_id(endpoints_, fields[source], Side::source);
  add_id(endpoints_, fields[target], Side::target);
  if (layout_.weight) weights_.push_back(parse_weight(fields[*layout_.weight]));
  add_kept_cells(fields);
}

void BlockBuilder::add_edge_event(Fields fields) {
  const std::optional<std::uint64_t> source = parse_id(fields[layout_.source]);
  const std::optional<std::uint64_t> target = parse_id(fields[layout_.target]);
  const double change = parse_real(fields[2], DecimalMark::point).value_or(0);
  const std::optional<double> time =
      layout_.column_count > 3 ? parse_exact_number<double>(fields[3]) : 0.0;
  if (!source || !target || (*source | *target) >> 63 != 0 || std::abs(change) != 1 || !time ||
      std::isnan(*time)) {
    reject_row("expected 'SOURCE TARGET 1|-1 TIME' with integer ids in a dynamic network");
  }
  block_.events.push_back({*source, *target, *time, block_.position.offset + block_.events.size(),
                           static_cast<std::uint32_t>(block_.position.part_index), change < 0});
}

void BlockBuilder::add_vertex_row(Fields fields) {
  Side side = Side::source;
  if (layout_.side_column) {
    const std::string_view name = fields[*layout_.side_column];
    side = equals_ignoring_case(name, "target") ? Side::target : Side::source;
    if (side == Side::source && !equals_ignoring_case(name, "source")) {
      reject_row("the side " + quote_text(name) + " is neither 'source' nor 'target'");
    }
  }
  const std::uint64_t missing_id_count = block_.counters.missing_id_count;
  add_vertex(fields[layout_.source], side);
  if (block_.counters.missing_id_count == missing_id_count) add_kept_cells(fields);
}

void BlockBuilder::add_vertex(std::string_view id, Side side) {
  if (should_drop(id, side)) return;
  add_id(vertices_, id, side);
  if (options_.bipartite) block_.vertex_sides.push_back(side);
}

void BlockBuilder::add_id(TextIdEncoder& encoder, std::string_view id, Side side) {
  if (layout_.declared_vertex_counts) return encoder.add_word(parse_declared_id(id, side));
  if (options_.ids != IdKind::name) {
    if (is_rounded_by_spreadsheet(id)) {
      reject_row("the id " + quote_text(id) +
                 " was rounded by a spreadsheet, so different vertices may share it; export the "
                 "column as text");
    }
    std::optional<std::int64_t> integer;
    if (options_.ids == IdKind::integer) {
      integer = parse_integral_real(id);
    } else if (layout_.is_numeric_column[static_cast<std::size_t>(side)]) {
      integer = parse_r_integer(id);
    }
    if (integer) return encoder.add_integer(*integer, side);
  }
  if (encoder.get_type().encoding == IdEncoding::string) validate_utf8(id);
  encoder.add_id(remove_guard(id), side);
}

void BlockBuilder::add_kept_cells(Fields fields) {
  for (const std::size_t column : layout_.kept_columns) {
    validate_utf8(fields[column]);
    cells_.add(remove_guard(fields[column]));
  }
}

std::string_view BlockBuilder::remove_guard(std::string_view field) const {
  return layout_.has_formula_guards ? remove_formula_guard(field) : field;
}

void BlockBuilder::validate_utf8(std::string_view field) const {
  if (is_utf8_ || is_valid_text(field)) return;
  reject_row(quote_text(field) +
             " is not UTF-8 text; name the file's encoding with --encoding NAME, such as cp1252");
}

std::uint64_t BlockBuilder::parse_declared_id(std::string_view field, Side side) const {
  const std::uint64_t count = (*layout_.declared_vertex_counts)[static_cast<std::size_t>(side)];
  const std::uint64_t id = parse_exact_number<std::uint64_t>(field).value_or(0);
  if (id == 0 || id > count) {
    reject_row(
        fmt::format("{} is not one of the declared vertices, 1 to {}", quote_text(field), count));
  }
  return id;
}

double BlockBuilder::parse_weight(std::string_view field) const {
  if (layout_.dictionary_column && field.starts_with('{')) {
    field = find_dictionary_value(field, layout_.weight_key);
    // NetworkX's default.
    if (field.empty() && layout_.weight_key == "weight") return 1;
  }
  const bool may_be_any = options_.weights == WeightUse::keep;
  const std::optional<double> weight = parse_real(field, layout_.decimal_mark);
  if (!weight && is_missing_id(field, true)) {
    if (may_be_any) return std::numeric_limits<double>::quiet_NaN();
    reject_row("the weight is missing; skip such rows with --where 'weight>=0'");
  }
  if (!weight && is_numeric_text(field)) {
    reject_row("the mark in the weight " + quote_text(field) +
               " could group thousands or start a fraction; write it without grouping, or with "
               "another number of decimals");
  }
  if (!weight) {
    reject_row("the weight " + quote_text(field) +
               " is not a number; select other columns with --columns SOURCE,TARGET[,WEIGHT]");
  }
  if (!may_be_any &&
      (!(*weight >= 0) || (layout_.symmetry == Symmetry::skew_symmetric && *weight > 0))) {
    reject_row(
        "the weight " + quote_text(field) +
        (*weight > 0 ? " is negative in the other direction" : " is negative or not a number"));
  }
  return *weight;
}

void BlockBuilder::add_reverse_edges() {
  const std::size_t edge_count = endpoints_.flush().size() / 2;
  for (std::size_t edge = 0; edge < edge_count; ++edge) {
    // Adding a word may move the others.
    const std::uint64_t* endpoints = endpoints_.get_values() + 2 * edge;
    const std::uint64_t source = endpoints[0];
    const std::uint64_t target = endpoints[1];
    if (source == target) continue;
    endpoints_.add_word(target);
    endpoints_.add_word(source);
    if (layout_.weight) {
      weights_.push_back(layout_.symmetry == Symmetry::symmetric ? weights_[edge]
                                                                 : -weights_[edge]);
    }
  }
}

}  // namespace hubwire
