#pragma once

#include <cstdint>

namespace hubwire {

enum class Direction : std::uint8_t { out, in, both };

inline Direction opposite(Direction direction) {
  if (direction == Direction::both) return direction;
  return direction == Direction::out ? Direction::in : Direction::out;
}

/// How the weights of duplicate edges become one. In a graph without weights, each edge record
/// weighs 1.
enum class WeightMerge : std::uint8_t {
  /// The view has no weights.
  none,
  min,
  max,
  sum,
  /// Duplicate edges stay separate arcs, each with its weight.
  keep_all,
};

enum class NeighborOrder : std::uint8_t {
  /// Ascending local id.
  by_id,
  /// Ascending weight. A negative or NaN weight is an InputError.
  by_weight,
  /// The lowest local id first and the others in any order, with duplicates. Only for views without
  /// weights and self-loops.
  unsorted,
};

/// Describes neighbor lists that derive from the edge records.
struct EdgeView {
  /// With `both` on a directed graph, the edges in either direction are duplicates of each other.
  Direction direction = Direction::out;
  WeightMerge merge = WeightMerge::none;
  /// A self-loop record is one arc, in any direction.
  bool has_self_loops = false;
  NeighborOrder order = NeighborOrder::by_id;

  bool operator==(const EdgeView&) const = default;
};

}  // namespace hubwire
