#pragma once

#include "partition/multilevel/coarse_graph.hpp"
#include "platform/bitmap.hpp"

namespace hubwire {

/// Label propagation refinement: moves vertices to the part to which they have the most weight, if
/// it has capacity. The held vertices in `pinned`, if given, do not move. Collective.
void move_vertices(CoarseGraph& graph, const PartTargets& targets, RankContext& context,
                   const Bitmap* pinned = nullptr);

/// Partitions a small graph that one rank holds by simulated annealing, which balances both
/// measures of load and cuts little weight. Not collective.
void anneal_parts(CoarseGraph& graph, const PartTargets& targets);

}  // namespace hubwire
