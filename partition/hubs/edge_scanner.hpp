#pragma once

#include <cstdint>

#include "partition/ingest/assembly.hpp"
#include "partition/multilevel/coarse_graph.hpp"

namespace hubwire {

/// The expected number of a vertex's edges to higher-degree vertices that sample_arcs() keeps.
inline constexpr std::uint32_t kSampledEdgesPerVertex = 9;

/// Computes placement's inputs by scanning the records on the ranks that read them, so that they
/// move only once. Vertex arrays are parallel to the dictionary shard. All methods are collective.
class EdgeScanner {
 public:
  /// Vertices of degree above `mirror_degree` will be mirrored.
  EdgeScanner(const NumberedGraph& graph, std::uint32_t mirror_degree, RankContext& context);

  /// The load that each vertex puts on its owner, which does not depend on the placement.
  Array<Load> compute_loads() const;

  /// The hub to which each vertex is assigned, or kNoVertex. A hub is assigned to itself. Any other
  /// vertex is assigned to the adjacent hub of lowest degree in its cluster, because that hub is
  /// the least likely to have a mirror on every rank.
  Array<GlobalId> assign_hubs(std::uint64_t hub_threshold,
                              const Array<std::int32_t>& clusters) const;

  /// A weighted sample of the edges whose cutting would cost traffic, each in both directions.
  Array<CoarseArc> sample_arcs(double mean_degree) const;

  /// The number of values that one SpMV would send.
  std::uint64_t count_traffic(const Owners& owners) const;

 private:
  struct LabeledVertex {
    std::uint32_t degree;
    std::int32_t label;
  };

  /// Parallel to `graph_.vertices`.
  Array<LabeledVertex> gather_labels(const Array<std::int32_t>& labels) const;
  /// The values sent to or from the mirrors and ghosts on ranks [first_rank, first_rank + 64).
  std::uint64_t count_traffic(const Array<LabeledVertex>& vertices, int first_rank) const;

  const NumberedGraph& graph_;
  std::uint32_t mirror_degree_;
  RankContext& context_;
  /// Links `graph_.vertices` to their dictionary ranks.
  GatherScatterPlan plan_;
  /// Parallel to `graph_.vertices`.
  Array<std::uint32_t> degrees_;
};

}  // namespace hubwire
