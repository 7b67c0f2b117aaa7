#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/operators/request_values.hpp"
#include "platform/mix_hash.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

/// A key of two ids, such as an edge's endpoints.
using KeyPair = std::array<std::uint64_t, 2>;

inline std::uint64_t hash_key(std::uint64_t key) { return mix_hash(key); }
inline std::uint64_t hash_key(KeyPair key) { return mix_hash(key[0], mix_hash(key[1])); }

template <class Key, class Value>
struct KeyValue {
  Key key;
  Value value;
};

/// A hash map that is sharded over the ranks by key.
template <class Key, class Value>
class ShardedMap {
 public:
  using Entry = KeyValue<Key, Value>;

  static int get_rank(const Key& key, int rank_count) {
    return static_cast<int>(pick_below(rank_count, mix_hash(hash_key(key), 1)));
  }

  /// Combines the values of equal keys among this rank's `items`, in their order.
  template <class Combine>
  ShardedMap(ThreadPool& pool, Array<Entry> items, const Combine& combine)
      : buckets_(choose_bucket_count(items.size())) {
    BucketedItems<Entry> bucketed = bucket_items<Entry>(
        pool, items.span(), buckets_.size(),
        [&](const Entry& item) { return pick_below(buckets_.size(), hash_key(item.key)); });
    items = {};
    std::vector<std::uint64_t> offsets(buckets_.size() + 1);
    pool.parallel_for_tasks(buckets_.size(), [&](std::size_t index, int) {
      const std::span<Entry> entries = bucketed[index];
      Bucket& bucket = buckets_[index];
      bucket.slots = Array<std::uint32_t>(std::bit_ceil(2 * entries.size() + 2), 0);
      std::uint32_t count = 0;
      for (const Entry item : entries) {
        std::uint32_t& slot = bucket.slots[bucket.find_slot(item.key, entries.data())];
        if (slot == 0) {
          entries[count] = item;
          slot = ++count;
        } else {
          entries[slot - 1].value = combine(entries[slot - 1].value, item.value);
        }
      }
      offsets[index] = count;
    });
    entries_ = Array<Entry>(scan_counts(pool, offsets));
    pool.parallel_for_tasks(buckets_.size(), [&](std::size_t index, int) {
      buckets_[index].first_entry = offsets[index];
      std::copy_n(bucketed[index].data(), offsets[index + 1] - offsets[index],
                  entries_.data() + offsets[index]);
    });
  }

  /// This rank's entries, in no particular order.
  std::span<const Entry> get_entries() const { return entries_.span(); }

  /// The value of each of `keys`, or `missing` if the map lacks it. Collective.
  Array<Value> gather_values(RankContext& context, std::span<const Key> keys,
                             const Value& missing = {}) const {
    const auto find_value = [&](const Key& key) {
      const Bucket& bucket = buckets_[pick_below(buckets_.size(), hash_key(key))];
      const Entry* const entries = entries_.data() + bucket.first_entry;
      const std::uint32_t slot = bucket.slots[bucket.find_slot(key, entries)];
      return slot == 0 ? missing : entries[slot - 1].value;
    };
    const int rank_count = context.comm.size();
    return request_values(
        context, keys, [=](const Key& key) { return get_rank(key, rank_count); }, find_value);
  }

 private:
  struct Bucket {
    /// An open-addressing table of entry indices plus one; zero marks a free slot.
    Array<std::uint32_t> slots;
    std::uint64_t first_entry = 0;

    std::size_t find_slot(const Key& key, const Entry* entries) const {
      const std::size_t mask = slots.size() - 1;
      std::size_t slot = hash_key(key) >> 20 & mask;
      while (slots[slot] != 0 && entries[slots[slot] - 1].key != key) slot = (slot + 1) & mask;
      return slot;
    }
  };

  std::vector<Bucket> buckets_;
  Array<Entry> entries_;
};

/// Calls `produce(index, emit)` in parallel for each index of [0, count), and combines the values
/// of all ranks' `emit(key, value)` by key. `combine` is associative and commutative. Collective.
template <class Key, class Value, class Produce, class Combine = std::plus<>>
ShardedMap<Key, Value> reduce_by_key(RankContext& context, std::size_t count,
                                     const Produce& produce, const Combine& combine = {},
                                     std::size_t grain = kArrayGrain) {
  using Map = ShardedMap<Key, Value>;
  using Entry = typename Map::Entry;
  const int rank_count = context.comm.size();
  const auto produce_range = [&](std::size_t begin, std::size_t end, ShuffleWriter<Entry>& writer) {
    // A direct-mapped cache combines frequent keys, which would otherwise all meet in one bucket.
    constexpr std::size_t kCacheSize = 256;
    std::array<Entry, kCacheSize> cache;
    std::array<bool, kCacheSize> is_used{};
    const auto flush_slot = [&](std::size_t slot) {
      if (is_used[slot]) writer.emit(Map::get_rank(cache[slot].key, rank_count), cache[slot]);
    };
    const auto emit = [&](const Key& key, const Value& value) {
      const std::size_t slot = pick_below(kCacheSize, hash_key(key));
      if (is_used[slot] && cache[slot].key == key) {
        cache[slot].value = combine(cache[slot].value, value);
        return;
      }
      flush_slot(slot);
      cache[slot] = {key, value};
      is_used[slot] = true;
    };
    for (std::size_t index = begin; index < end; ++index) produce(index, emit);
    for (std::size_t slot = 0; slot < kCacheSize; ++slot) flush_slot(slot);
  };
  return Map(context.pool, shuffle_items<Entry>(context, count, grain, produce_range), combine);
}

}  // namespace hubwire
