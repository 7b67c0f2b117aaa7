// The memory and time budgets of placement.

#pragma once

#include <cstdint>
#include <span>

#include "partition/hubs/roles.hpp"
#include "partition/ingest/numbering.hpp"

namespace hubwire {

/// This rank's item of `requested_bytes`, or else its equal part of the host's memory. Collective.
std::uint64_t get_rank_memory_bytes(std::span<const std::uint64_t> requested_bytes,
                                    Communicator& comm);

/// A lower bound on what this rank's shard of `graph` needs, under any placement.
StorageDemand compute_storage_demand(const NumberedGraph& graph, ThreadPool& pool);

/// The number of mirrors that a rank with `memory_bytes` may keep.
std::uint64_t compute_max_mirror_count(std::uint64_t memory_bytes);

/// Estimates whether hub placement saves more time than it takes.
struct RefinementCostModel {
  std::uint64_t record_count = 0;
  std::uint64_t vertex_count = 0;
  std::uint64_t round_count = 0;

  /// The number of values that one round sends under the worst placement.
  std::uint64_t get_max_traffic(const Communicator& comm) const;
  /// `traffic` is the number of values that one round sends under range placement. Collective.
  bool is_profitable(std::uint64_t traffic, Communicator& comm) const;
};

}  // namespace hubwire
