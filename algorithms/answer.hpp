#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "graph/ids.hpp"
#include "platform/array.hpp"

namespace hubwire {

/// Vertices that name groups of vertices, such as components.
struct VertexLabels {
  Array<GlobalId> vertices;
};

/// Vertices, such as predecessors or the endpoints of edge rows. kNoVertex is null.
struct VertexReferences {
  Array<GlobalId> vertices;
};

/// One column of one rank's rows. An unsigned type's maximum means infinity.
using ColumnValues = std::variant<Array<double>, Array<std::uint32_t>, Array<std::uint64_t>,
                                  Array<std::int64_t>, VertexLabels, VertexReferences>;

/// Parallel to AlgorithmSpec::columns.
using AnswerColumns = std::vector<ColumnValues>;

template <std::convertible_to<ColumnValues>... Values>
AnswerColumns make_columns(Values&&... values) {
  AnswerColumns columns;
  (columns.emplace_back(std::forward<Values>(values)), ...);
  return columns;
}

/// What an algorithm returns on one rank.
///
/// With RowKey::vertex, a column is indexed by local id, and items after the owned vertices' are
/// ignored. Other rows may be on any rank and in any order; the job sorts them by their keys.
struct Answer {
  Answer() = default;
  template <std::convertible_to<ColumnValues>... Values>
  Answer(Values&&... values)  // NOLINT(google-explicit-constructor)
      : columns(make_columns(std::forward<Values>(values)...)) {}

  /// Trailing columns of the spec may be omitted.
  AnswerColumns columns;
  /// A phrase for the summary line, or empty.
  std::string remark;
  /// Results for the whole graph, such as modularity. They become keys of `--stats`.
  std::map<std::string, double> scalars;
  /// Streams a result that may not fit in memory. Called collectively after `columns` are written,
  /// until it returns nullopt on all ranks. The keys of a batch follow those of earlier batches.
  std::function<std::optional<AnswerColumns>()> next_batch;
};

}  // namespace hubwire
