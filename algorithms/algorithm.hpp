#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "algorithms/answer.hpp"
#include "algorithms/options.hpp"
#include "core/engine.hpp"

namespace hubwire {

/// Distinct vertices that the user listed.
struct VertexSet {
  /// The local ids of those that this rank owns.
  std::vector<LocalId> owned;
  std::uint64_t total = 0;
  /// All of them, ascending, on every rank.
  std::vector<GlobalId> global_ids;
};

/// The source vertices, and the other vertex lists of Parameters.
struct Sources : VertexSet {
  VertexSet targets;
  /// Distinct and ascending, on every rank.
  std::vector<Edge<GlobalId>> pairs;
};

/// Whether an algorithm takes an input.
enum class Use : std::uint8_t {
  never,
  /// For weights: with `--weighted`.
  if_given,
  always,
  /// For weights only: with `--weighted`, or if `--columns` names their column.
  if_named,
};

/// What identifies a row of a result, and so orders the rows.
enum class RowKey : std::uint8_t {
  /// One row for each vertex. The job adds the column `vertex`.
  vertex,
  /// The first two columns are an edge's endpoints.
  edge,
  /// The first two columns are a source and a target. `--top` applies to each source, whose rows
  /// must be in one batch, and orders them by descending third column.
  pair,
  /// The first two columns number a sequence and a step in it.
  step,
  /// The first column is the position in a single sequence, and is not written.
  position,
};

struct ColumnSpec {
  std::string_view name;
  /// Declares an integer column that may hold infinity, so that its type in typed formats is
  /// float64 whatever its values.
  bool can_be_infinite = false;
};

/// The declaration from which the command line, the Python method, validation and checkpoint keys
/// derive. An option that is not declared here is rejected.
struct AlgorithmSpec {
  std::string_view name;
  /// Collective.
  Answer (*compute)(Engine&, const Parameters&, const Sources&) = nullptr;
  Use sources = Use::never;
  Use weights = Use::never;
  Use targets = Use::never;
  Use pairs = Use::never;
  /// One sentence, for help and docstrings.
  std::string_view summary;
  std::vector<OptionSpec> options;
  RowKey row_key = RowKey::vertex;
  /// Empty: one column named "value".
  std::vector<ColumnSpec> columns;
  bool allows_negative_weights = false;
  /// The usual number of passes over all edges, which placement weighs against its own cost.
  std::uint64_t expected_rounds = 0;
  /// Those passes are matrix products, whose traffic hub mirrors reduce.
  bool uses_mirrors = false;
  /// It reads each edge about once, and Graph::get_csr(Direction) may give it unsorted lists with
  /// duplicate neighbors, which are cheaper to build.
  bool is_single_pass = false;

  /// Null if the option is not declared.
  const OptionSpec* find_option(std::string_view option_name) const;
};

/// Throws InputError for a given option or vertex list that none of `algorithms` takes.
void validate_parameters(std::span<const AlgorithmSpec> algorithms, const Parameters& given);

/// The part of `given` that `algorithm` takes, with `values` filled in. Throws InputError for an
/// invalid value or a missing required one.
Parameters bind_parameters(const AlgorithmSpec& algorithm, const Parameters& given,
                           bool is_weight_column_named = false);

}  // namespace hubwire
