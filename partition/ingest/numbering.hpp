#pragma once

#include <cstdint>
#include <vector>

#include "graph/fragment.hpp"
#include "io/edge_shard.hpp"

namespace hubwire {

/// A graph whose vertices have global ids but no owners yet. Each record is on one rank.
struct NumberedGraph {
  GraphDescription description;
  Dictionary dictionary;
  /// Parallel to this rank's dictionary shard: the record endpoints in the whole graph.
  Array<std::uint64_t> shard_degrees;
  /// Narrow. An endpoint is a slot, and represents `vertices[get_vertex_index(slot)]`.
  std::vector<EdgeChunk> records;
  /// Empty if slots are indices into `vertices`.
  Array<std::uint32_t> slot_indices;
  /// Ascending.
  Array<GlobalId> vertices;

  std::size_t slot_count() const {
    return slot_indices.empty() ? vertices.size() : slot_indices.size();
  }
  std::uint32_t get_vertex_index(std::uint32_t slot) const {
    return slot_indices.empty() ? slot : slot_indices[slot];
  }
};

/// Builds the sharded dictionary with a distributed sample sort of the keys. Collective.
NumberedGraph number_vertices(EdgeShard shard, RankContext& context);

}  // namespace hubwire
