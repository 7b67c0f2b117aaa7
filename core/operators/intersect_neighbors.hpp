#pragma once

#include <cstddef>
#include <cstdint>

#include "core/engine.hpp"

namespace hubwire {

/// What intersect_neighbors() sums its matches by.
enum class IntersectionSum : std::uint8_t {
  /// For each owned vertex, the adjacent pairs of its neighbors.
  by_vertex,
  /// The same, but a pair with an edge in each direction counts twice in a directed graph.
  by_vertex_with_multiplicity,
  /// For each arc in the `lists` of Graph::get_oriented_csr(), its endpoints' common neighbors.
  by_arc,
};

inline constexpr std::size_t kListBudgetBytes = std::size_t{32} << 20;

/// Intersects the neighbor lists of the endpoints of every edge, ignoring direction, self-loops and
/// duplicates, in O(m^1.5) time. A rank holds about `budget_bytes` of other ranks' lists at a time,
/// or one list from each. Sums by vertex are saved in checkpoints. Collective.
Array<std::uint64_t> intersect_neighbors(Engine& engine, IntersectionSum sum,
                                         std::size_t budget_bytes = kListBudgetBytes);

}  // namespace hubwire
