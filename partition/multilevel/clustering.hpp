#pragma once

#include <cstdint>

#include "partition/multilevel/coarse_graph.hpp"

namespace hubwire {

/// A clustering of one level. Each cluster has a leader, and is held by its leader's rank.
struct Clustering {
  /// Gathers from each held vertex's leader.
  GatherScatterPlan leader_plan;
  /// Indexed by held vertex: the Load::stored of the vertices that joined its cluster before it.
  Array<std::uint64_t> offsets;
  /// The held vertices that are leaders, and their clusters' loads.
  Array<LocalId> leaders;
  Array<Load> loads;

  /// Gives each held vertex the value of its cluster. `values` is parallel to `leaders`.
  template <class T>
  Array<T> project_to_fine_level(const Array<T>& values, RankContext& context) const {
    Array<T> leader_values(offsets.size());
    context.pool.parallel_for(leaders.size(),
                              [&](std::size_t i) { leader_values[leaders[i]] = values[i]; });
    return leader_plan.gather(leader_values, context);
  }
};

struct ClusteringOptions {
  /// The limit on a cluster's stored plus summed load.
  std::uint64_t max_load;
  /// Groups the vertices that joined no cluster even if they are unrelated.
  bool should_force_grouping = false;
};

/// Size-constrained label propagation: each vertex joins the cluster, on any rank, to which it has
/// the most weight. Collective.
Clustering find_clusters(const CoarseGraph& graph, const ClusteringOptions& options,
                         RankContext& context);

/// The next level, whose vertices are the clusters. Each starts in its leader's part. Collective.
CoarseGraph contract_clusters(const CoarseGraph& graph, const Clustering& clustering,
                              RankContext& context);

}  // namespace hubwire
