// Integer keys in a narrow range are ranked with a bitmap. Others are partitioned by range into
// buckets, each of which is deduplicated and sorted in cache; no hash table spans the whole input.

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <memory>
#include <utility>

#include "graph/keys/key_index.hpp"
#include "graph/keys/sample_sort.hpp"
#include "platform/bitmap.hpp"
#include "platform/error.hpp"
#include "platform/hot.hpp"
#include "platform/mix_hash.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kKeyRunSize = std::size_t{1} << 16;

/// Consecutive input keys, which are one task, and the array that receives their indices.
struct KeyRun {
  /// Empty if the keys are 32 bits wide and are in `indices` themselves.
  std::span<const std::uint64_t> wide_keys;
  std::span<std::uint32_t> indices;
  /// Owns `wide_keys`, if they are to be freed once they have been read.
  std::shared_ptr<void> owner;

  /// Calls `visit(key ^ order_mask, index_slot)` for each key.
  template <class Visit>
  void for_each_key(std::uint64_t order_mask, const Visit& visit) const {
    if (wide_keys.empty()) {
      for (std::uint32_t& index : indices) visit(index ^ order_mask, index);
    } else {
      std::uint32_t* index = indices.data();
      for (const std::uint64_t key : wide_keys) visit(key ^ order_mask, *index++);
    }
  }
};

void append_key_runs(const KeyRun& whole, std::vector<KeyRun>& runs) {
  for (std::size_t begin = 0; begin < whole.indices.size(); begin += kKeyRunSize) {
    const std::size_t size = std::min(kKeyRunSize, whole.indices.size() - begin);
    runs.push_back(
        {whole.wide_keys.empty() ? whole.wide_keys : whole.wide_keys.subspan(begin, size),
         whole.indices.subspan(begin, size), whole.owner});
  }
}

std::uint64_t count_run_keys(std::span<const KeyRun> runs) {
  std::uint64_t count = 0;
  for (const KeyRun& run : runs) count += run.indices.size();
  return count;
}

void validate_key_count(std::uint64_t count) { checked_cast<std::uint32_t>(count + 1, "vertices"); }

/// 64 consecutive keys: which of them occur, and how many smaller keys do.
struct RankedWord {
  std::uint64_t bits;
  std::uint64_t rank;
};

HUBWIRE_HOT void rank_run_keys(const KeyRun& run, const RankedWord* words, std::uint64_t min_key,
                               std::uint64_t order_mask) {
  run.for_each_key(order_mask, [=](std::uint64_t key, std::uint32_t& index) {
    const RankedWord word = words[(key - min_key) / 64];
    index = word.rank + std::popcount(word.bits & (Bitmap::bit(key - min_key) - 1));
  });
}

Array<std::uint64_t> index_runs_by_bitmap(std::span<KeyRun> runs, std::uint64_t min_key,
                                          std::uint64_t max_key, std::uint64_t order_mask,
                                          ThreadPool& pool) {
  Bitmap used;
  used.words = make_filled_array<std::uint64_t>(pool, (max_key - min_key) / 64 + 1, 0);
  pool.parallel_for_tasks(runs.size(), [&](std::size_t run, int) {
    runs[run].for_each_key(
        order_mask, [&](std::uint64_t key, std::uint32_t&) { used.test_and_set(key - min_key); });
  });
  Array<std::uint64_t> ranks = tabulate_array(pool, used.words.size(), [&](std::size_t word) {
    return static_cast<std::uint64_t>(std::popcount(used.words[word]));
  });
  Array<std::uint64_t> keys(scan_counts(pool, ranks.span()));
  validate_key_count(keys.size());
  Array<RankedWord> words(ranks.size());
  pool.parallel_for_ranges(words.size(), 1024, [&](std::size_t begin, std::size_t end, int) {
    std::uint64_t* next = keys.data() + ranks[begin];
    for (std::size_t word = begin; word < end; ++word) {
      words[word] = {used.words[word], ranks[word]};
      for_each_bit(used.words[word], min_key + 64 * word,
                   [&](std::uint64_t key) { *next++ = key ^ order_mask; });
    }
  });
  pool.parallel_for_tasks(runs.size(), [&](std::size_t run, int) {
    rank_run_keys(runs[run], words.data(), min_key, order_mask);
    runs[run].owner = nullptr;
  });
  return keys;
}

/// One thread's scratch memory for sorting buckets.
class alignas(64) IntegerBucketSorter {
 public:
  /// Replaces each key by its index among the bucket's distinct keys, and returns those.
  Array<std::uint64_t> sort(std::span<std::uint64_t> bucket) {
    const std::span<KeyedIndex> distinct = deduplicate(bucket);
    if (scratch_.size() < distinct.size()) scratch_ = Array<KeyedIndex>(entries_.size());
    sort_keyed_indices(distinct, scratch_.span());
    Array<std::uint64_t> keys(distinct.size());
    // The hash table is no longer needed, and is larger than the number of entries.
    std::uint32_t* const sorted_indices = slots_.data();
    for (std::uint32_t i = 0; i < distinct.size(); ++i) {
      keys[i] = distinct[i].key;
      sorted_indices[distinct[i].index] = i;
    }
    for (std::uint64_t& entry : bucket) entry = sorted_indices[entry];
    return keys;
  }

 private:
  static constexpr std::uint32_t kFreeSlot = UINT32_MAX;

  /// Replaces each key by the index of its entry.
  std::span<KeyedIndex> deduplicate(std::span<std::uint64_t> bucket) {
    std::size_t capacity = std::bit_ceil(std::clamp<std::size_t>(bucket.size() / 2, 16, 1 << 14));
    std::size_t entry_count = 0;
    for (std::size_t next = 0; next < bucket.size(); capacity *= 2) {
      // At most a quarter of the slots are used, so that few probes collide.
      const int shift = 64 - std::countr_zero(4 * capacity);
      const std::size_t mask = 4 * capacity - 1;
      rehash(entry_count, capacity, shift);
      std::uint32_t* const slots = slots_.data();
      KeyedIndex* const entries = entries_.data();
      for (; next < bucket.size() && entry_count < capacity; ++next) {
        const std::uint64_t key = bucket[next];
        const auto new_entry = static_cast<std::uint32_t>(entry_count);
        entries[new_entry] = {key, new_entry};
        // A free slot resolves to the new entry, so only collisions cause a branch.
        std::size_t slot = mix_hash(key) >> shift;
        while (entries[std::min(slots[slot], new_entry)].key != key) slot = (slot + 1) & mask;
        const std::uint32_t entry = std::min(slots[slot], new_entry);
        bucket[next] = slots[slot] = entry;
        entry_count += entry == new_entry;
      }
    }
    return entries_.span().first(entry_count);
  }

  void rehash(std::size_t entry_count, std::size_t capacity, int shift) {
    validate_key_count(capacity);
    if (entries_.size() < capacity) {
      Array<KeyedIndex> larger(capacity);
      std::copy_n(entries_.data(), entry_count, larger.data());
      entries_ = std::move(larger);
      slots_ = Array<std::uint32_t>(4 * capacity);
    }
    std::fill_n(slots_.data(), 4 * capacity, kFreeSlot);
    for (std::uint32_t entry = 0; entry < entry_count; ++entry) {
      std::size_t slot = mix_hash(entries_[entry].key) >> shift;
      while (slots_[slot] != kFreeSlot) slot = (slot + 1) & (4 * capacity - 1);
      slots_[slot] = entry;
    }
  }

  Array<std::uint32_t> slots_;
  Array<KeyedIndex> entries_;
  Array<KeyedIndex> scratch_;
};

/// One pseudo-random key, XORed with `order_mask`, from each of `size` equal strata of the keys.
std::vector<std::uint64_t> sample_run_keys(std::span<const KeyRun> runs, std::size_t size,
                                           std::uint64_t order_mask) {
  const std::uint64_t stride = count_run_keys(runs) / std::max<std::size_t>(size, 1);
  std::vector<std::uint64_t> sample(size);
  std::size_t run = 0;
  std::uint64_t run_begin = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const std::uint64_t position = i * stride + (mix_hash(i) >> 16) % stride;
    while (position - run_begin >= runs[run].indices.size())
      run_begin += runs[run++].indices.size();
    const std::size_t offset = position - run_begin;
    sample[i] = order_mask ^ (runs[run].wide_keys.empty() ? runs[run].indices[offset]
                                                          : runs[run].wide_keys[offset]);
  }
  return sample;
}

SplitterTable choose_integer_splitters(std::span<const KeyRun> runs, std::uint64_t order_mask) {
  const std::size_t bucket_count = choose_key_bucket_count(count_run_keys(runs));
  return SplitterTable(
      choose_splitters(sample_run_keys(runs, kKeyOversampling * (bucket_count - 1), order_mask),
                       bucket_count, std::less<>()));
}

/// Merging batches sorts their distinct keys again, so a batch should have each of its keys several
/// times. The number of distinct keys is estimated from the duplicates in a sample.
std::size_t choose_batch_count(std::span<const KeyRun> runs) {
  constexpr std::size_t kSampleSize = std::size_t{1} << 14;
  constexpr std::uint64_t kMinBatchKeyCount = std::uint64_t{1} << 20;
  constexpr std::uint64_t kMinOccurrencesPerKey = 6;
  const std::uint64_t key_count = count_run_keys(runs);
  if (key_count < 2 * kMinBatchKeyCount) return 1;
  std::vector<std::uint64_t> sample = sample_run_keys(runs, kSampleSize, 0);
  std::ranges::sort(sample);
  const std::uint64_t distinct_estimate =
      kSampleSize * kSampleSize / 2 / (std::ranges::unique(sample).size() + 1);
  return std::clamp<std::size_t>(
      key_count / std::max(kMinBatchKeyCount, kMinOccurrencesPerKey * distinct_estimate), 1, 8);
}

Array<std::uint64_t> index_runs_by_sorting(std::span<KeyRun> runs, std::uint64_t order_mask,
                                           ThreadPool& pool) {
  const SplitterTable splitters = choose_integer_splitters(runs, order_mask);
  const std::size_t bucket_count = splitters.splitters().size() + 1;
  // A part is a range of runs, with its own segment of each bucket.
  const std::size_t part_count = std::min<std::size_t>(runs.size(), 8 * pool.size());
  std::vector<std::uint64_t> offsets(bucket_count * part_count + 1);
  const auto for_each_part = [&](const auto& visit_run, bool should_store_cursors) {
    pool.parallel_for_tasks(part_count, [&](std::size_t part, int) {
      std::vector<std::uint64_t> cursors(bucket_count);
      for (std::size_t b = 0; b < bucket_count; ++b) cursors[b] = offsets[b * part_count + part];
      for (std::size_t run = runs.size() * part / part_count;
           run < runs.size() * (part + 1) / part_count; ++run) {
        visit_run(runs[run], cursors.data());
      }
      for (std::size_t b = 0; should_store_cursors && b < bucket_count; ++b) {
        offsets[b * part_count + part] = cursors[b];
      }
    });
  };

  const auto count_keys = [&](const KeyRun& run, std::uint64_t* counts) {
    run.for_each_key(order_mask, [&](std::uint64_t key, std::uint32_t&) {
      ++counts[splitters.find_bucket(key)];
    });
  };
  for_each_part(count_keys, true);
  Array<std::uint64_t> bucketed(scan_counts(pool, offsets));
  const auto scatter_keys = [&, output = bucketed.data()](KeyRun& run, std::uint64_t* cursors) {
    run.for_each_key(order_mask, [&](std::uint64_t key, std::uint32_t& bucket) {
      bucket = splitters.find_bucket(key);
      const std::uint64_t position = cursors[bucket]++;
      __builtin_prefetch(output + position + 8, 1);
      output[position] = key;
    });
    run.owner = nullptr;
  };
  for_each_part(scatter_keys, false);

  std::vector<IntegerBucketSorter> sorters(pool.size());
  std::vector<Array<std::uint64_t>> bucket_keys(bucket_count);
  std::vector<std::uint64_t> first_keys(bucket_count);
  pool.parallel_for_tasks(bucket_count, [&](std::size_t bucket, int thread_index) {
    bucket_keys[bucket] =
        sorters[thread_index].sort({bucketed.data() + offsets[bucket * part_count],
                                    bucketed.data() + offsets[(bucket + 1) * part_count]});
    first_keys[bucket] = bucket_keys[bucket].size();
  });
  const std::uint64_t key_count = scan_counts(pool, first_keys);
  validate_key_count(key_count);

  // Repeating the scatter's order finds each key's result without a stored position.
  const auto gather_indices = [&, input = bucketed.data()](KeyRun& run, std::uint64_t* cursors) {
    for (std::uint32_t& bucket : run.indices) {
      const std::uint64_t position = cursors[bucket]++;
      __builtin_prefetch(input + position + 8);
      bucket = first_keys[bucket] + input[position];
    }
  };
  for_each_part(gather_indices, false);
  bucketed = {};
  Array<std::uint64_t> keys(key_count);
  pool.parallel_for_tasks(bucket_count, [&](std::size_t bucket, int) {
    std::ranges::transform(std::exchange(bucket_keys[bucket], {}), keys.data() + first_keys[bucket],
                           [=](std::uint64_t key) { return key ^ order_mask; });
  });
  return keys;
}

/// Sorts a large input in batches and merges their distinct keys, which bounds the buckets' memory.
Array<std::uint64_t> index_runs_in_batches(std::span<KeyRun> runs, std::uint64_t order_mask,
                                           ThreadPool& pool) {
  const std::size_t batch_count = choose_batch_count(runs);
  if (batch_count == 1) return index_runs_by_sorting(runs, order_mask, pool);
  std::vector<Array<std::uint32_t>> merged_indices;
  std::vector<const std::uint32_t*> index_maps;
  std::vector<KeyRun> distinct_runs;
  for (std::size_t batch = 0; batch < batch_count; ++batch) {
    const std::size_t begin = runs.size() * batch / batch_count;
    const std::size_t end = runs.size() * (batch + 1) / batch_count;
    const auto keys = std::make_shared<Array<std::uint64_t>>(
        index_runs_by_sorting(runs.subspan(begin, end - begin), order_mask, pool));
    Array<std::uint32_t>& indices = merged_indices.emplace_back(keys->size());
    index_maps.resize(end, indices.data());
    append_key_runs({keys->span(), indices.span(), keys}, distinct_runs);
  }
  Array<std::uint64_t> keys = index_runs_by_sorting(distinct_runs, order_mask, pool);
  pool.parallel_for_tasks(runs.size(), [&](std::size_t run, int) {
    for (std::uint32_t& index : runs[run].indices) index = index_maps[run][index];
  });
  return keys;
}

Array<std::uint64_t> index_runs(std::span<KeyRun> runs, std::uint64_t order_mask,
                                ThreadPool& pool) {
  if (runs.empty()) return {};
  using Range = std::pair<std::uint64_t, std::uint64_t>;
  const std::uint64_t max_bitmap_range = 16 * count_run_keys(runs);
  std::atomic<bool> is_sparse = false;
  const auto find_range = [&](std::size_t run, std::size_t) {
    if (is_sparse.load(std::memory_order_relaxed)) return Range(0, UINT64_MAX);
    std::uint64_t min_key = UINT64_MAX;
    std::uint64_t max_key = 0;
    runs[run].for_each_key(order_mask, [&](std::uint64_t key, std::uint32_t&) {
      min_key = std::min(min_key, key);
      max_key = std::max(max_key, key);
    });
    if (max_key - min_key > max_bitmap_range) is_sparse.store(true, std::memory_order_relaxed);
    return Range(min_key, max_key);
  };
  const auto merge_ranges = [](Range a, Range b) {
    return Range(std::min(a.first, b.first), std::max(a.second, b.second));
  };
  const auto [min_key, max_key] =
      pool.parallel_reduce(runs.size(), Range(UINT64_MAX, 0), find_range, merge_ranges, 1);
  return max_key - min_key <= max_bitmap_range
             ? index_runs_by_bitmap(runs, min_key, max_key, order_mask, pool)
             : index_runs_in_batches(runs, order_mask, pool);
}

}  // namespace

KeyIndex<Array<std::uint64_t>> index_endpoints(std::vector<EdgeChunk>& records,
                                               std::span<const std::uint64_t> items,
                                               ThreadPool& pool, std::uint64_t order_mask) {
  KeyIndex<Array<std::uint64_t>> index{.indices = Array<std::uint32_t>(items.size())};
  std::vector<KeyRun> runs;
  for (EdgeChunk& chunk : records) {
    KeyRun whole;
    if (!chunk.wide.empty()) {
      chunk.narrow = Array<Edge<std::uint32_t>>(chunk.wide.size());
      whole.wide_keys = {reinterpret_cast<std::uint64_t*>(chunk.wide.data()),
                         2 * chunk.wide.size()};
      whole.owner = std::make_shared<Array<Edge<std::uint64_t>>>(std::move(chunk.wide));
    }
    whole.indices = {reinterpret_cast<std::uint32_t*>(chunk.narrow.data()),
                     2 * chunk.narrow.size()};
    append_key_runs(whole, runs);
  }
  append_key_runs({items, index.indices.span()}, runs);
  index.keys = index_runs(runs, order_mask, pool);
  return index;
}

KeyIndex<Array<std::uint64_t>> index_keys(std::span<const std::uint64_t> items, ThreadPool& pool,
                                          std::uint64_t order_mask) {
  std::vector<EdgeChunk> no_records;
  return index_endpoints(no_records, items, pool, order_mask);
}

}  // namespace hubwire
