#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "io/string_table_builder.hpp"
#include "io/text/layout/layout.hpp"
#include "io/text/parsed_block.hpp"
#include "io/text/text_id_encoder.hpp"

namespace hubwire {

/// Converts rows of fields to a ParsedBlock: applies `--where`, and validates ids and weights.
/// Throws ParseError without a position. Each thread has its own.
class BlockBuilder {
 public:
  /// One field for each of the layout's columns. The text must stay valid until build() returns.
  using Fields = std::span<const std::string_view>;

  BlockBuilder(const TextLayout& layout, const ReadOptions& options, IdDictionaries& dictionaries);

  /// Calls `add_rows`, again each time that the id encoding changes. `id_capacity` is a bound on
  /// the ids that it writes through TextIdEncoder::get_tail().
  ParsedBlock build(const BlockPosition& position, std::size_t id_capacity,
                    absl::FunctionRef<void()> add_rows);

  /// An undirected row of a directed graph becomes two edges.
  void add_edge_row(Fields fields, bool is_undirected_row = false);
  void add_vertex_row(Fields fields);
  void add_vertex(std::string_view id, Side side);

  std::uint64_t parse_declared_id(std::string_view field, Side side) const;
  double parse_weight(std::string_view field) const;

  /// Declares all further fields of the block to be valid UTF-8.
  void skip_utf8_validation() { is_utf8_ = true; }

  /// For loops that bypass add_edge_row(). They also count their entries.
  TextIdEncoder& get_endpoints() { return endpoints_; }
  std::vector<double>& get_weights() { return weights_; }
  RowCounters& get_counters() { return block_.counters; }

 private:
  bool matches_predicates(Fields fields) const;
  bool is_undirected(std::string_view direction) const;
  bool should_drop(std::string_view id, Side side);
  void add_id(TextIdEncoder& encoder, std::string_view id, Side side);
  void add_edge(Fields fields, std::size_t source, std::size_t target);
  void add_edge_event(Fields fields);
  void add_kept_cells(Fields fields);
  void add_reverse_edges();
  std::string_view remove_guard(std::string_view field) const;
  void validate_utf8(std::string_view field) const;

  const TextLayout& layout_;
  const ReadOptions& options_;
  IdDictionaries& dictionaries_;
  TextIdEncoder endpoints_;
  TextIdEncoder vertices_;
  std::vector<double> weights_;
  StringTableBuilder cells_;
  ParsedBlock block_;
  bool is_utf8_ = false;
};

/// Whether `text` is UTF-8 without a NUL.
bool is_valid_text(std::string_view text);

/// Whether a name needs BlockBuilder's checks: it may be a missing-value marker, or a number such
/// as 1e+05.
inline bool may_need_id_conversion(std::string_view id, bool is_numeric_column) {
  return (id.size() <= 6 && (is_numeric_column || id == "\\N")) ||
         (id.size() >= 5 && id[id.size() - 3] == '+');
}

}  // namespace hubwire
