#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.hpp"
#include "io/result_table.hpp"

// Tables of a graph's contents, sorted by their key columns. All functions are collective.

namespace hubwire {

/// The column `vertex`, in dictionary order.
ResultTable list_vertex_ids(const Fragment& fragment, RankContext& context);

/// `vertex` and the vertex columns.
ResultTable list_vertices(const Fragment& fragment, RankContext& context);

/// `source`, `target`, any `weight` and the edge columns, for each record.
ResultTable list_edges(Graph& graph, RankContext& context);

struct NeighborhoodQuery {
  /// Distinct, and the same on every rank.
  std::vector<GlobalId> sources;
  std::uint32_t depth = 1;
  Direction direction = Direction::out;
  bool includes_sources = false;
};

/// `vertex` and its hop count as `value`. The work is proportional to the edges that it visits.
ResultTable list_neighbors(Graph& graph, const NeighborhoodQuery& query, RankContext& context);

}  // namespace hubwire
