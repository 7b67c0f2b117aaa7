#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "job/load.hpp"

namespace hubwire {

struct RankStats {
  std::uint64_t vertex_count;
  std::uint64_t record_count;
  /// The arcs that it sums in one SpMV.
  std::uint64_t summed_arc_count;
  std::uint64_t ghost_count;
  std::uint64_t mirror_count;
};

struct HubStats {
  /// The external id.
  std::string vertex;
  /// Only in a bipartite graph.
  std::optional<Side> side;
  std::uint64_t degree;
  std::int64_t rank;
  /// The space that the balancer allocated, or Hub::kNoSpace.
  std::int64_t space;
};

/// How a loaded graph is distributed over its ranks.
struct PlacementStats {
  std::uint64_t hub_count = 0;
  /// Complete on rank 0.
  std::vector<HubStats> top_hubs;
  /// The records whose endpoints have different owners.
  std::uint64_t cut_record_count = 0;
  std::uint64_t values_per_round = 0;
  std::vector<RankStats> ranks;
};

/// Collective. On several ranks it builds the tiles.
PlacementStats measure_placement(LoadedGraph& loaded, RankContext& context);

}  // namespace hubwire
