#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/ids.hpp"
#include "io/edge_shard.hpp"
#include "io/vertex_ids.hpp"
#include "platform/thread_pool.hpp"

namespace hubwire {

/// The distinct keys in one rank's records. Building it makes the records narrow, and replaces each
/// endpoint by a slot: a small number that maps to the index of its key.
struct LocalIdTable {
  /// Ascending.
  VertexIds keys;
  /// Parallel to `keys`: the number of record endpoints.
  Array<std::uint64_t> degrees;
  /// Indexed by slot: the index of its key, or 0 if unused. Empty if slots are key indices.
  Array<std::uint32_t> slot_indices;
  /// The key index of each declared vertex.
  Array<std::uint32_t> declared_indices;
};

/// For integer keys, which are ordered by `key ^ order_mask`.
LocalIdTable build_local_id_table(std::vector<EdgeChunk>& records,
                                  std::span<const std::uint64_t> declared, std::uint64_t order_mask,
                                  ThreadPool& pool);

/// For records and `declared` ids that are indices into `names`, which may have duplicates.
LocalIdTable build_local_id_table(std::vector<EdgeChunk>& records,
                                  std::span<const std::uint64_t> declared, StringTable names,
                                  ThreadPool& pool);

/// Item k of the result is the sum of the `values[i]` with `indices[i]` equal to k. Every k below
/// `index_count` occurs.
Array<std::uint64_t> sum_by_index(std::span<const std::uint32_t> indices,
                                  std::span<const std::uint64_t> values, std::size_t index_count,
                                  ThreadPool& pool);

/// Replaces each endpoint v of narrow `records` by `labels[v]`.
void relabel_records(std::vector<EdgeChunk>& records, std::span<const std::uint32_t> labels,
                     ThreadPool& pool);

/// Renumbers the endpoints of at least `owned_count` consecutively from `owned_count`, in ascending
/// order, and returns their former ids. Makes the records narrow.
Array<std::uint64_t> number_ghosts(std::vector<EdgeChunk>& records, LocalId owned_count,
                                   ThreadPool& pool);

}  // namespace hubwire
