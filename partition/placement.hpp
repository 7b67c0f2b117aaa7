#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/fragment.hpp"
#include "io/edge_shard.hpp"
#include "partition/hubs/roles.hpp"
#include "partition/ingest/numbering.hpp"

namespace hubwire {

enum class Placement : std::uint8_t { automatic, hub, hash, range };

struct PlacementOptions {
  Placement placement = Placement::automatic;
  /// A vertex of at least this degree is a hub, and only hubs are mirrored. If unset, hubs have
  /// four times the mean degree, and any vertex is mirrored where that saves traffic.
  std::optional<std::uint64_t> hub_threshold;
  /// The passes over all edges that one computation is expected to make. `automatic` chooses hub
  /// placement only if they repay it.
  std::uint64_t expected_rounds = 0;
  /// The computation spreads from sources, so only a frontier of vertices is active at any time.
  bool has_moving_frontier = false;
  /// The bytes that each rank may use, or one value for all. If empty, a host's memory is divided
  /// equally among its ranks.
  std::vector<std::uint64_t> memory_bytes;
  /// The job reads each edge about once, which does not repay reordering vertices for locality.
  bool is_single_pass = false;
  /// False if no computation multiplies matrices. `automatic` then balances the edges where they
  /// are stored, and estimates the traffic of ghosts alone.
  bool uses_mirrors = true;
};

/// The decisions that led to a placement.
struct PlacementRecord {
  /// Hub placement used its own clusters, and not ranges of the input order.
  bool refined = false;
  std::uint64_t hub_threshold = 0;
  /// On rank 0. It lists hubs only under hub placement.
  Allocation allocation;
  /// The time spent choosing the owners.
  double seconds = 0;
};

struct PlacedFragment {
  Fragment fragment;
  /// Never `automatic`.
  Placement placement;
  PlacementRecord record;
};

/// Reads the graph that the master's order names, and numbers its vertices. Collective.
using ConvertGraph = absl::FunctionRef<NumberedGraph(const ConversionOrder&)>;

/// Runs the master, converter, balancer and metadata server, and gives each rank its fragment of
/// the graph that `read` names. A graph that exceeds the ranks' memory is an InputError.
PlacedFragment place_graph(const ReadOptions& read, ConvertGraph convert,
                           const PlacementOptions& options, RankContext& context);

/// The same for a graph that has been read.
PlacedFragment place_graph(EdgeShard shard, const PlacementOptions& options, RankContext& context);

}  // namespace hubwire
