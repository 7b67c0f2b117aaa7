#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/edge_shard.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// One row of a dynamic KONECT network: an edge is added or removed.
struct EdgeEvent {
  std::uint64_t source;
  std::uint64_t target;
  double time;
  /// The row's position in the input, which orders events of equal time.
  std::uint64_t offset;
  std::uint32_t part_index;
  bool is_removal;
};

/// Collective. Returns this rank's shard of the edges whose last event is an addition.
std::vector<EdgeChunk> apply_edge_events(std::span<const std::vector<EdgeEvent>> event_blocks,
                                         bool is_directed, RankContext& context);

}  // namespace hubwire
