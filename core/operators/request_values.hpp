#pragma once

#include <cstdint>
#include <span>

#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

/// For each of `keys`, the result of `get_value(key)` on the rank `get_rank(key)`. Collective.
template <class Key, class GetRank, class GetValue>
auto request_values(RankContext& context, std::span<const Key> keys, const GetRank& get_rank,
                    const GetValue& get_value) {
  using Value = decltype(get_value(keys[0]));
  ThreadPool& pool = context.pool;
  if (context.comm.size() == 1) {
    return tabulate_array(pool, keys.size(), [&](std::size_t i) { return get_value(keys[i]); });
  }
  const ShuffleResult<Key> requests = shuffle_items_with_offsets<Key>(
      context, keys.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<Key>& writer) {
        for (std::size_t i = begin; i < end; ++i) writer.emit(get_rank(keys[i]), keys[i]);
      });
  const Array<Value> replies =
      shuffle_items<Value>(context, requests.items.size(), kArrayGrain,
                           [&](std::size_t begin, std::size_t end, ShuffleWriter<Value>& writer) {
                             int sender = 0;
                             for (std::size_t i = begin; i < end; ++i) {
                               while (i >= requests.sender_offsets[sender + 1]) ++sender;
                               writer.emit(sender, get_value(requests.items[i]));
                             }
                           });
  // Both shuffles are stable, so the replies are in the order of a stable sort by rank.
  const auto indices = tabulate_array(pool, keys.size(), [](std::uint64_t i) { return i; });
  const auto order = bucket_items<std::uint64_t>(pool, indices.span(), context.comm.size(),
                                                 [&](std::size_t i) { return get_rank(keys[i]); });
  Array<Value> values(keys.size());
  pool.parallel_for(keys.size(), [&](std::size_t i) { values[order.items[i]] = replies[i]; });
  return values;
}

}  // namespace hubwire
