#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"

namespace hubwire {

/// How the words of a RowColumn are interpreted.
enum class ValueKind : std::uint8_t { real, unsigned_integer, signed_integer, label, vertex };

struct RowColumn {
  std::string name;
  ValueKind kind = ValueKind::real;
  /// Labels and vertices are global ids.
  Array<std::uint64_t> words;
  /// See ResultColumn::can_be_infinite.
  bool can_be_infinite = false;

  bool has_vertices() const { return kind == ValueKind::label || kind == ValueKind::vertex; }
  /// The value of a numeric column.
  double get_number(std::size_t row) const;
};

/// One rank's shard of a batch of result rows, in output order and still with global ids.
struct ResultRows {
  RowKey row_key = RowKey::vertex;
  std::vector<RowColumn> columns;
  /// Row i is vertex i of this rank's dictionary shard.
  bool is_dictionary_order = false;

  std::size_t row_count() const { return columns.front().words.size(); }
  /// The column that `--top` and summaries rank by, or null if the rows are a sequence.
  const RowColumn* find_value_column() const;
};

/// Orders the rows of one batch of `algorithm`'s answer by their keys. Collective.
ResultRows make_result_rows(const AlgorithmSpec& algorithm, AnswerColumns columns,
                            const Engine& engine);

/// Keeps the `count` rows with the largest finite values, for each source if the rows are pairs,
/// in descending order. Labels rank by the size of their group. Collective.
ResultRows select_top_rows(ResultRows rows, std::uint64_t count, const Engine& engine);

}  // namespace hubwire
