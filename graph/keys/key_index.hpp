// Parallel sorting and deduplication of vertex keys on one rank. No result depends on the thread
// count.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/edge_shard.hpp"
#include "platform/array.hpp"
#include "platform/string_table.hpp"
#include "platform/thread_pool.hpp"

namespace hubwire {

template <class Keys>
struct KeyIndex {
  /// Distinct and ascending.
  Keys keys;
  /// For each input item, the index of its key in `keys`.
  Array<std::uint32_t> indices;
};

/// Integer keys are ordered by `key ^ order_mask`.
KeyIndex<Array<std::uint64_t>> index_keys(std::span<const std::uint64_t> items, ThreadPool& pool,
                                          std::uint64_t order_mask = 0);
/// Strings are ordered by their unsigned bytes.
KeyIndex<StringTable> index_keys(const StringTable& items, ThreadPool& pool);

/// Indexes the endpoints of `records` together with `items`. Makes the records narrow, and replaces
/// each endpoint by the index of its key.
KeyIndex<Array<std::uint64_t>> index_endpoints(std::vector<EdgeChunk>& records,
                                               std::span<const std::uint64_t> items,
                                               ThreadPool& pool, std::uint64_t order_mask = 0);

}  // namespace hubwire
