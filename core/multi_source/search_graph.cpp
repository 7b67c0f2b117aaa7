#include "core/multi_source/search_graph.hpp"

namespace hubwire {

SearchGraph::SearchGraph(Engine& engine, Direction direction, bool is_weighted)
    : is_weighted(is_weighted),
      is_distributed(engine.rank_count() > 1),
      owned_count(engine.fragment().owned_count),
      local_count(engine.fragment().local_count()),
      ghost_addresses(engine.fragment().ghost_addresses.data()) {
  Graph& graph = engine.graph;
  const Csr& edges = is_weighted ? graph.get_weight_sorted_csr(direction, engine.context)
                                 : graph.get_csr(direction, engine.context);
  offsets = edges.offsets.data();
  neighbors = edges.neighbors.data();
  if (is_weighted) {
    weights = edges.weights.data();
    resolution = 1 / graph.get_weight_scale(edges, engine.context).step;
  } else if (graph.has_high_diameter(edges, engine.context)) {
    ell_rows = graph.get_ell_adjacency(direction, false, engine.context).plain.data();
  }
}

}  // namespace hubwire
