#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "graph/block_distribution.hpp"
#include "graph/halo_exchange.hpp"

// A distributed array is the concatenation of all ranks' shards, in rank order.

namespace hubwire {

/// The distribution of an array of which this rank has `count` items. Collective.
inline BlockDistribution scan_ranks(const Engine& engine, std::uint64_t count) {
  return {count, engine.comm()};
}

/// The start of the range of `rank`, if `total` items are divided evenly.
inline std::uint64_t get_even_start(const Engine& engine, std::uint64_t total, int rank) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(total) * rank / engine.rank_count());
}

/// This rank's shard of the same array, divided evenly in records of `stride` items. Collective.
template <class T>
Array<T> rebalance_items(const Engine& engine, std::span<const T> items, std::size_t stride = 1) {
  const BlockDistribution records = scan_ranks(engine, items.size() / stride);
  const std::uint64_t first = records.start(engine.rank());
  std::vector<std::uint64_t> offsets(engine.rank_count() + 1);
  for (int rank = 0; rank <= engine.rank_count(); ++rank) {
    const std::uint64_t start = std::max(get_even_start(engine, records.total(), rank), first);
    offsets[rank] = std::min<std::uint64_t>((start - first) * stride, items.size());
  }
  return exchange_ranges(
      engine.context, offsets, [items](std::size_t i) { return items[i]; },
      exchange_offsets(engine.comm(), offsets).span());
}

}  // namespace hubwire
