#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/block_distribution.hpp"
#include "io/edge_shard.hpp"

namespace hubwire {

/// Sends each record to the owners of its endpoints, and frees `records` incrementally. Collective.
///
/// A position numbers a vertex by its owner and then by its local id; `owners` has each owner's
/// range, and an endpoint in `records` indexes `slot_positions`. The endpoints of the result are
/// positions minus the receiver's first, modulo the total, so an owned vertex has its local id.
std::vector<EdgeChunk> shuffle_records(std::vector<EdgeChunk> records,
                                       const GraphDescription& description,
                                       std::span<const std::uint64_t> slot_positions,
                                       const BlockDistribution& owners, RankContext& context);

}  // namespace hubwire
