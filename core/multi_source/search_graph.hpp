#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/engine.hpp"

namespace hubwire {

/// The view that a search for distances follows: the minimum weights if `is_weighted`.
inline EdgeView make_distance_view(Direction direction, bool is_weighted) {
  if (!is_weighted) return {direction};
  return {.direction = direction, .merge = WeightMerge::min, .order = NeighborOrder::by_weight};
}

/// What a lane reads of the graph. Hot loops copy it, so that its fields stay in registers.
struct SearchGraph {
  /// `is_weighted` requires a graph with weights. Collective.
  SearchGraph(Engine& engine, Direction direction, bool is_weighted);

  GhostAddress get_address(LocalId ghost) const { return ghost_addresses[ghost - owned_count]; }

  /// Calls `visit(target)` for each arc of an unweighted graph, and returns the number of calls. It
  /// may also call `visit(source)`, since a fixed trip count avoids a branch misprediction.
  template <class Visit>
  std::uint64_t for_each_target(LocalId source, const Visit& visit) const {
    if (ell_rows != nullptr && ell_rows[source].neighbors[0] != source) [[likely]] {
#pragma GCC unroll 4
      for (const LocalId target : ell_rows[source].neighbors) visit(target);
      return EllRow::kWidth;
    }
    const std::span<const LocalId> targets(neighbors + offsets[source],
                                           neighbors + offsets[source + 1]);
    for (const LocalId target : targets) visit(target);
    return targets.size();
  }

  /// Prefetches the lists, and the targets' `states`, of the vertices that a queue has after
  /// `current`. `remaining_count` of them, ghosts too, follow in steps of `kStep`. Inlined by
  /// force, since GCC drops a call to a function that only prefetches.
  template <std::ptrdiff_t kStep, class State>
  [[gnu::always_inline]] void prefetch_queue(const LocalId* current, std::ptrdiff_t remaining_count,
                                             const State* states) const {
    if (remaining_count <= 64) return;
    const auto get_row = [&](std::ptrdiff_t distance) {
      return std::min(current[kStep * distance], owned_count - 1);
    };
    if (ell_rows != nullptr) {
      __builtin_prefetch(ell_rows + get_row(64));
#pragma GCC unroll 4
      for (const LocalId target : ell_rows[get_row(32)].neighbors) {
        __builtin_prefetch(states + target);
      }
    } else {
      __builtin_prefetch(offsets + get_row(48));
      __builtin_prefetch(neighbors + offsets[get_row(32)]);
      __builtin_prefetch(states + neighbors[offsets[get_row(16)]]);
    }
  }

  bool is_weighted;
  bool is_distributed;
  LocalId owned_count;
  LocalId local_count;
  const GhostAddress* ghost_addresses;
  const std::uint64_t* offsets = nullptr;
  const LocalId* neighbors = nullptr;
  /// Ascending in each list.
  const double* weights = nullptr;
  /// The unweighted lists again, or null.
  const EllRow* ell_rows = nullptr;
  /// Buckets per unit of distance, a power of two.
  double resolution = 1;
};

}  // namespace hubwire
