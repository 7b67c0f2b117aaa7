#pragma once

#include <string>

#include "graph/graph.hpp"
#include "io/read_graph.hpp"
#include "partition/placement.hpp"

namespace hubwire {

struct GraphOptions {
  ReadOptions read;
  PlacementOptions placement;
  /// The records are read only through Graph::get_records(), so those of a prepared graph are
  /// validated on first use.
  bool defers_record_validation = false;
};

struct LoadedGraph {
  Graph graph;
  Placement placement;
  double read_seconds = 0;
  double placement_seconds = 0;
  PlacementRecord record;
};

/// Maps a prepared graph whose placement satisfies `options`; reads and places any other.
/// Collective.
LoadedGraph load_graph(const GraphOptions& options, RankContext& context);

/// One line on the assumptions about the input, the graph's size and the ranks. Collective.
std::string describe_assumptions(Graph& graph, RankContext& context);

}  // namespace hubwire
