#pragma once

#include <cstdint>

#include "partition/multilevel/coarse_graph.hpp"

namespace hubwire {

/// Indexed by held vertex: its position, in units of Load::stored, in an order that keeps the
/// clusters of every level contiguous.
using ClusterOrder = Array<std::uint64_t>;

/// Improves `graph.parts`: coarsens the graph until it is small, partitions that, and refines the
/// parts on each finer level. Collective.
ClusterOrder partition_multilevel(CoarseGraph& graph, const PartTargets& targets,
                                  RankContext& context);

/// Whether neighbors are much closer in `order` than in the order of their ids. Collective.
bool has_better_locality(const CoarseGraph& graph, const ClusterOrder& order, RankContext& context);

}  // namespace hubwire
