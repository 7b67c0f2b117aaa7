#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "platform/array.hpp"
#include "platform/mix_hash.hpp"
#include "platform/string_table.hpp"
#include "platform/thread_pool.hpp"

// Array algorithms on one rank's threads. No result depends on the thread count.

namespace hubwire {

inline constexpr std::size_t kArrayGrain = 16384;

/// The array of `get_item(0)` to `get_item(count - 1)`.
template <class GetItem>
auto tabulate_array(ThreadPool& pool, std::size_t count, const GetItem& get_item) {
  Array<decltype(get_item(count))> items(count);
  pool.parallel_for(count, [&, data = items.data()](std::size_t i) { data[i] = get_item(i); });
  return items;
}

template <class T>
void fill_array(ThreadPool& pool, std::span<T> items, const T& value) {
  pool.parallel_for_ranges(items.size(), kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
    // A copy cannot alias the items.
    const T item = value;
    if constexpr (std::is_arithmetic_v<T>) {
      // The compiler uses memset, which is several times faster, only for a constant.
      const auto bytes = std::bit_cast<std::array<unsigned char, sizeof(T)>>(item);
      if (std::ranges::count(bytes, bytes[0]) == std::ssize(bytes)) {
        std::memset(items.data() + begin, bytes[0], (end - begin) * sizeof(T));
        return;
      }
    }
    std::fill(items.data() + begin, items.data() + end, item);
  });
}

/// Replaces each count by the sum of those before it, and returns the total.
inline std::uint64_t scan_counts(ThreadPool& pool, std::span<std::uint64_t> counts) {
  std::uint64_t* const data = counts.data();
  std::vector<std::uint64_t> offsets(counts.size() / kArrayGrain + 2);
  pool.parallel_for_ranges(counts.size(), kArrayGrain,
                           [&](std::size_t begin, std::size_t end, int) {
                             offsets[begin / kArrayGrain + 1] =
                                 std::accumulate(data + begin, data + end, std::uint64_t{0});
                           });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  pool.parallel_for_ranges(counts.size(), kArrayGrain,
                           [&](std::size_t begin, std::size_t end, int) {
                             std::uint64_t sum = offsets[begin / kArrayGrain];
                             for (std::size_t i = begin; i < end; ++i)
                               sum += std::exchange(data[i], sum);
                           });
  return offsets.back();
}

/// Calls `produce(begin, end, std::vector<T>& items)` for each chunk of `grain`
/// indices of [0, count), and concatenates the items in chunk order.
template <class T, class Produce>
Array<T> collect_items(ThreadPool& pool, std::size_t count, std::size_t grain,
                       const Produce& produce) {
  std::vector<std::vector<T>> chunks((count + grain - 1) / grain);
  std::vector<std::uint64_t> offsets(chunks.size());
  pool.parallel_for_ranges(count, grain, [&](std::size_t begin, std::size_t end, int) {
    std::vector<T> items;
    produce(begin, end, items);
    offsets[begin / grain] = items.size();
    chunks[begin / grain] = std::move(items);
  });
  Array<T> all(scan_counts(pool, offsets));
  const std::size_t copy_grain = chunks.size() * kArrayGrain / (all.size() + 1) + 1;
  pool.parallel_for_ranges(chunks.size(), copy_grain, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t chunk = begin; chunk < end; ++chunk) {
      std::ranges::copy(std::exchange(chunks[chunk], {}), all.data() + offsets[chunk]);
    }
  });
  return all;
}

template <class T>
struct BucketedItems {
  Array<T> items;
  /// Bucket b is items [offsets[b], offsets[b + 1]).
  std::vector<std::uint64_t> offsets;

  std::size_t bucket_count() const { return offsets.size() - 1; }
  std::span<T> operator[](std::size_t bucket) {
    return items.span().subspan(offsets[bucket], offsets[bucket + 1] - offsets[bucket]);
  }
};

/// A bucket count for which a bucket of `item_count` items fits a core's cache, if 2048 suffice.
inline std::size_t choose_bucket_count(std::size_t item_count) {
  return std::min<std::size_t>(item_count / 8192 + 1, 2048);
}

/// Stable counting sort by `get_bucket(item)`, which is below `bucket_count` (at most 65,536).
template <class T, class GetBucket>
BucketedItems<T> bucket_items(ThreadPool& pool, std::span<const T> items, std::size_t bucket_count,
                              const GetBucket& get_bucket) {
  const std::size_t grain = std::max(kArrayGrain, 32 * bucket_count);
  const std::size_t chunk_count = items.size() / grain + 1;
  Array<std::uint16_t> buckets(items.size());
  // Indexed by bucket, then by chunk.
  std::vector<std::uint64_t> offsets(bucket_count * chunk_count + 1);
  pool.parallel_for_ranges(items.size(), grain, [&](std::size_t begin, std::size_t end, int) {
    std::vector<std::uint32_t> counts(bucket_count);
    for (std::size_t i = begin; i < end; ++i) ++counts[buckets[i] = get_bucket(items[i])];
    for (std::size_t b = 0; b < bucket_count; ++b) {
      offsets[b * chunk_count + begin / grain] = counts[b];
    }
  });
  scan_counts(pool, offsets);
  BucketedItems<T> result{.items = Array<T>(items.size())};
  pool.parallel_for_ranges(items.size(), grain, [&](std::size_t begin, std::size_t end, int) {
    std::vector<T*> cursors(bucket_count);
    for (std::size_t b = 0; b < bucket_count; ++b) {
      cursors[b] = result.items.data() + offsets[b * chunk_count + begin / grain];
    }
    for (std::size_t i = begin; i < end; ++i) *cursors[buckets[i]]++ = items[i];
  });
  for (std::size_t b = 0; b <= bucket_count; ++b)
    result.offsets.push_back(offsets[b * chunk_count]);
  return result;
}

/// An array of `count` copies of `value`, whose pages are first written by all threads.
template <class T>
Array<T> make_filled_array(ThreadPool& pool, std::size_t count, const T& value) {
  Array<T> items(count);
  fill_array(pool, items.span(), value);
  return items;
}

template <class T>
void copy_items(ThreadPool& pool, std::span<const T> items, T* destination) {
  pool.parallel_for_ranges(items.size(), kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
    std::copy(items.data() + begin, items.data() + end, destination + begin);
  });
}

/// The sum of `get_term(0)` to `get_term(count - 1)`.
template <class T = std::uint64_t, class GetTerm>
T sum_terms(ThreadPool& pool, std::size_t count, const GetTerm& get_term) {
  const auto sum_range = [&](std::size_t begin, std::size_t end) {
    T sum{};
    for (std::size_t i = begin; i < end; ++i) sum = sum + get_term(i);
    return sum;
  };
  return pool.parallel_reduce(count, T{}, sum_range, std::plus<>());
}

template <class Predicate>
bool is_true_for_all(ThreadPool& pool, std::size_t count, const Predicate& predicate) {
  return sum_terms(pool, count, [&](std::size_t i) { return !predicate(i); }) == 0;
}

/// The ascending indices in [0, count) that satisfy `predicate`, which is called twice for each.
template <class Index, class Predicate>
Array<Index> select_indices(ThreadPool& pool, std::size_t count, const Predicate& predicate) {
  std::vector<std::uint64_t> offsets(count / kArrayGrain + 2);
  pool.parallel_for_ranges(count, kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
    std::uint64_t selected_count = 0;
    for (std::size_t i = begin; i < end; ++i) selected_count += predicate(i) ? 1 : 0;
    offsets[begin / kArrayGrain] = selected_count;
  });
  Array<Index> indices(scan_counts(pool, offsets));
  pool.parallel_for_ranges(count, kArrayGrain, [&](std::size_t begin, std::size_t, int) {
    Index* const last = indices.data() + offsets[begin / kArrayGrain + 1];
    for (Index* next = indices.data() + offsets[begin / kArrayGrain]; next != last; ++begin) {
      *next = static_cast<Index>(begin);
      next += predicate(begin) ? 1 : 0;
    }
  });
  return indices;
}

/// The table of `get_string(0)` to `get_string(count - 1)`, each of which is called twice.
template <class GetString>
StringTable tabulate_strings(ThreadPool& pool, std::size_t count, const GetString& get_string) {
  StringTable table{.ends = tabulate_array(pool, count, [&](std::size_t i) -> std::uint64_t {
                      return std::string_view(get_string(i)).size();
                    })};
  table.bytes = Array<char>(scan_counts(pool, table.ends.span()));
  pool.parallel_for(count, [&](std::size_t i) {
    const auto& text = get_string(i);
    std::copy(text.begin(), text.end(), table.bytes.data() + table.ends[i]);
    table.ends[i] += text.size();
  });
  return table;
}

/// Stable sort by the 64-bit `get_key(item)`. Bits in which no two keys differ cost nothing.
template <class T, class GetKey>
void radix_sort_array(ThreadPool& pool, Array<T>& items, const GetKey& get_key) {
  constexpr int kMaxDigitBits = 11;
  const auto find_varying_bits = [&](std::size_t begin, std::size_t end) {
    const std::uint64_t first_key = get_key(items[0]);
    std::uint64_t bits = 0;
    for (std::size_t i = begin; i < end; ++i) bits |= get_key(items[i]) ^ first_key;
    return bits;
  };
  std::uint64_t varying =
      pool.parallel_reduce(items.size(), std::uint64_t{0}, find_varying_bits, std::bit_or<>());
  while (varying != 0) {
    const int shift = std::countr_zero(varying);
    const int bit_count = static_cast<int>(std::bit_width(varying)) - shift;
    const int pass_count = (bit_count + kMaxDigitBits - 1) / kMaxDigitBits;
    const std::uint64_t mask = (1U << ((bit_count + pass_count - 1) / pass_count)) - 1;
    items = bucket_items<T>(pool, items.span(), mask + 1, [&](const T& item) {
              return static_cast<std::uint64_t>(get_key(item)) >> shift & mask;
            }).items;
    varying &= ~(mask << shift);
  }
}

/// `count` pseudo-random items, drawn with replacement.
template <class T>
std::vector<T> sample_items(std::span<const T> items, std::size_t count) {
  std::vector<T> sample(items.empty() ? 0 : count);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = items[(mix_hash(i) >> 16) % items.size()];
  }
  return sample;
}

/// The splitters that cut `sample` into `part_count` equal parts; none if it is empty.
template <class T, class Less>
std::vector<T> choose_splitters(std::vector<T> sample, std::size_t part_count, const Less& less) {
  std::sort(sample.data(), sample.data() + sample.size(), less);
  std::vector<T> splitters;
  for (std::size_t part = 1; part < part_count && !sample.empty(); ++part) {
    splitters.push_back(sample[sample.size() * part / part_count]);
  }
  return splitters;
}

/// Sample sort. Items that compare equal share a bucket, so many of them serialise it.
template <class T, class Less = std::less<>>
Array<T> sort_array(ThreadPool& pool, std::span<const T> items, const Less& less = {}) {
  const std::size_t bucket_count = choose_bucket_count(items.size());
  const std::vector<T> splitters =
      choose_splitters(sample_items(items, 8 * (bucket_count - 1)), bucket_count, less);
  BucketedItems<T> buckets = bucket_items(pool, items, bucket_count, [&](const T& item) {
    return std::upper_bound(splitters.begin(), splitters.end(), item, less) - splitters.begin();
  });
  pool.parallel_for_tasks(bucket_count, [&](std::size_t bucket, int) {
    std::sort(buckets[bucket].data(), buckets[bucket].data() + buckets[bucket].size(), less);
  });
  return std::move(buckets.items);
}

}  // namespace hubwire
