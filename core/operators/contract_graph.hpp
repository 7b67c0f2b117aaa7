#pragma once

#include <cstdint>

#include "core/engine.hpp"
#include "core/operators/aggregate_neighbors.hpp"
#include "core/operators/vertex_clustering.hpp"

namespace hubwire {

/// A graph with a vertex for each non-empty cluster of a finer graph. It is owned by the owner of
/// the cluster's founder, and has the founder's global id.
struct ContractedGraph {
  /// Has vertices and ghosts, for the operators, but neither edge records nor external ids.
  Graph graph;
  /// The arcs between two clusters are merged, and those within one are dropped.
  WeightedRows rows;
  /// Indexed by local id.
  Array<std::int64_t> vertex_weights;
  /// Indexed by owned vertex: the founder's local id in the finer graph.
  Array<LocalId> founders;
  /// Indexed by the finer graph's owned vertex: its cluster's index in rank order, which is by
  /// owner and then by local id.
  Array<std::uint64_t> coarse_indices;

  /// For each owned vertex of the finer graph, its cluster's item of `values`. Collective.
  Array<GlobalId> project_to_finer_graph(std::span<const GlobalId> values,
                                         RankContext& context) const;
};

/// Contracts the symmetric `rows` of `engine`'s graph. Collective.
ContractedGraph contract_graph(Engine& engine, const WeightedRows& rows,
                               const VertexClustering& clustering);

}  // namespace hubwire
