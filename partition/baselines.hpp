#pragma once

#include <cstdint>
#include <span>

#include "partition/ingest/assembly.hpp"

// Placements that ignore which vertices are adjacent. All are collective.

namespace hubwire {

Owners place_by_hash(const NumberedGraph& graph, RankContext& context);

/// Splits the id order into ranges of equal work, and assigns them round-robin.
Owners place_by_range(const NumberedGraph& graph, RankContext& context,
                      std::size_t ranges_per_rank = 1);

/// Splits the id order into one range for each of `capacities`, with proportional `weights`, and
/// assigns the ranges round-robin.
Owners split_by_weight(Array<std::uint64_t> weights, std::span<const std::uint64_t> capacities,
                       RankContext& context);

}  // namespace hubwire
