#pragma once

#include <cstdint>

#include "core/operators/aggregate_neighbors.hpp"
#include "core/operators/vertex_clustering.hpp"

// The steps of Louvain and Leiden that move vertices between communities.
//
// A hash of the seed and the global id assigns each vertex to a sub-round. All vertices of a
// sub-round choose their moves from the same state, and all sums are of integers, so the result
// does not depend on ranks or threads.

namespace hubwire {

/// One level of the hierarchy, with integer weights.
struct CommunityLevel {
  Engine& engine;
  const WeightedRows& rows;
  /// Indexed by local id: the summed degrees of the original vertices that it stands for.
  const Array<std::int64_t>& volumes;
  /// The sum of all volumes, which is twice the total edge weight.
  double total_volume;
  double resolution;
  std::uint64_t seed;
};

/// Repeatedly moves each active vertex to the adjacent community with the largest gain in
/// modularity, until a sweep gains less than `tolerance`. Collective.
void move_vertices_locally(const CommunityLevel& level, VertexClustering& communities,
                           double tolerance);

/// Leiden's refinement: each vertex that is still alone in `subcommunities` joins the adjacent one
/// in its community with the largest gain. Every subcommunity stays connected. Collective.
void refine_communities(const CommunityLevel& level, VertexClustering& subcommunities);

/// Collective.
double compute_modularity(const CommunityLevel& level, const VertexClustering& communities);

}  // namespace hubwire
