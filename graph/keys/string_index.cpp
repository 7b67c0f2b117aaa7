// Strings are copied into buckets by range, so that sorting a bucket reads only cached bytes.

#include <algorithm>
#include <cstring>
#include <functional>
#include <string_view>
#include <utility>

#include "graph/keys/key_index.hpp"
#include "graph/keys/sample_sort.hpp"
#include "platform/error.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Bytes [depth, depth + 8) of `text`, padded with zeros, as a number with their order.
std::uint64_t load_prefix(std::string_view text, std::size_t depth) {
  if (text.size() <= depth) return 0;
  std::uint64_t word = 0;
  if (text.size() < 8) {
    for (std::size_t i = depth; i < text.size(); ++i) {
      word |= std::uint64_t{static_cast<unsigned char>(text[i])} << (56 - 8 * (i - depth));
    }
    return word;
  }
  const std::size_t offset = std::min(depth, text.size() - 8);
  std::memcpy(&word, text.data() + offset, 8);
  return __builtin_bswap64(word) << (8 * (depth - offset));
}

std::size_t measure_common_prefix(const StringTable& strings, ThreadPool& pool) {
  const auto measure_range = [&](std::size_t begin, std::size_t end) {
    std::string_view prefix = strings[0];
    for (std::size_t i = begin; i < end && !prefix.empty(); ++i) {
      while (!strings[i].starts_with(prefix)) prefix.remove_suffix(1);
    }
    return prefix.size();
  };
  return pool.parallel_reduce(strings.size(), strings[0].size(), measure_range,
                              [](std::size_t a, std::size_t b) { return std::min(a, b); });
}

class StringSplitters {
 public:
  /// All `strings` agree in their first `depth` bytes.
  StringSplitters(const StringTable& strings, std::size_t depth)
      : splitters_(choose(strings)), prefixes_(load_prefixes(splitters_, depth)), depth_(depth) {}

  std::size_t bucket_count() const { return splitters_.size() + 1; }

  std::uint32_t find_bucket(std::string_view text) const {
    const std::uint64_t prefix = load_prefix(text, depth_);
    const std::uint32_t bucket = prefixes_.find_bucket(prefix);
    if (bucket == 0 || prefixes_.splitters()[bucket - 1] != prefix) return bucket;
    const std::span<const std::uint64_t> prefixes = prefixes_.splitters().first(bucket);
    const std::size_t first_equal = std::ranges::lower_bound(prefixes, prefix) - prefixes.begin();
    return std::upper_bound(splitters_.data() + first_equal, splitters_.data() + bucket, text) -
           splitters_.data();
  }

 private:
  static std::vector<std::string_view> choose(const StringTable& strings) {
    const std::size_t bucket_count = choose_key_bucket_count(strings.size());
    std::vector<std::string_view> sample(kKeyOversampling * (bucket_count - 1));
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = strings[pick_below(strings.size(), mix_hash(i))];
    }
    return choose_splitters(std::move(sample), bucket_count, std::less<>());
  }

  static std::vector<std::uint64_t> load_prefixes(std::span<const std::string_view> strings,
                                                  std::size_t depth) {
    std::vector<std::uint64_t> prefixes;
    prefixes.reserve(strings.size());
    for (const std::string_view text : strings) prefixes.push_back(load_prefix(text, depth));
    return prefixes;
  }

  std::vector<std::string_view> splitters_;
  SplitterTable prefixes_;
  std::size_t depth_;
};

struct StringEntry {
  /// The `length` of an entry that equals the one before it, after sorting.
  static constexpr std::uint32_t kDuplicate = UINT32_MAX;

  /// In the input.
  std::uint32_t index;
  std::uint32_t length;
};

/// The input's entries and their bytes, both in bucket order.
struct StringBuckets {
  Array<StringEntry> entries;
  Array<char> bytes;
  /// Indexed by bucket, with a last item for the end.
  std::vector<std::uint64_t> first_entries;
  std::vector<std::uint64_t> first_bytes;

  std::span<StringEntry> get_entries(std::size_t bucket) {
    return {entries.data() + first_entries[bucket], entries.data() + first_entries[bucket + 1]};
  }
};

StringBuckets bucket_strings(const StringTable& strings, std::size_t depth, ThreadPool& pool) {
  const StringSplitters splitters(strings, depth);
  const std::size_t bucket_count = splitters.bucket_count();
  const std::size_t grain = std::max(kArrayGrain, strings.size() / (8 * pool.size()) + 1);
  const std::size_t part_count = strings.size() / grain + 1;
  struct Cursor {
    std::uint64_t entry;
    std::uint64_t byte;
  };
  // Indexed by bucket, then by part.
  std::vector<std::uint64_t> entry_offsets(bucket_count * part_count + 1);
  std::vector<std::uint64_t> byte_offsets(entry_offsets.size());
  Array<std::uint16_t> bucket_indices(strings.size());
  pool.parallel_for_ranges(strings.size(), grain, [&](std::size_t begin, std::size_t end, int) {
    std::vector<Cursor> counts(bucket_count);
    for (std::size_t i = begin; i < end; ++i) {
      Cursor& count = counts[bucket_indices[i] = splitters.find_bucket(strings[i])];
      ++count.entry;
      count.byte += checked_cast<std::uint32_t>(strings[i].size() + 1, "bytes in an id") - 1;
    }
    for (std::size_t b = 0; b < bucket_count; ++b) {
      entry_offsets[b * part_count + begin / grain] = counts[b].entry;
      byte_offsets[b * part_count + begin / grain] = counts[b].byte;
    }
  });
  StringBuckets buckets{.entries = Array<StringEntry>(scan_counts(pool, entry_offsets)),
                        .bytes = Array<char>(scan_counts(pool, byte_offsets))};
  pool.parallel_for_ranges(strings.size(), grain, [&](std::size_t begin, std::size_t end, int) {
    std::vector<Cursor> cursors(bucket_count);
    for (std::size_t b = 0; b < bucket_count; ++b) {
      const std::size_t segment = b * part_count + begin / grain;
      cursors[b] = {entry_offsets[segment], byte_offsets[segment]};
    }
    StringEntry* const entries = buckets.entries.data();
    char* const bytes = buckets.bytes.data();
    for (auto i = static_cast<std::uint32_t>(begin); i < end; ++i) {
      const std::string_view text = strings[i];
      Cursor& cursor = cursors[bucket_indices[i]];
      __builtin_prefetch(entries + cursor.entry + 8, 1);
      __builtin_prefetch(bytes + cursor.byte + 64, 1);
      entries[cursor.entry++] = {i, static_cast<std::uint32_t>(text.size())};
      std::ranges::copy(text, bytes + std::exchange(cursor.byte, cursor.byte + text.size()));
    }
  });
  for (std::size_t b = 0; b <= bucket_count; ++b) {
    buckets.first_entries.push_back(entry_offsets[b * part_count]);
    buckets.first_bytes.push_back(byte_offsets[b * part_count]);
  }
  return buckets;
}

/// One thread's scratch memory for sorting buckets.
class alignas(64) StringBucketSorter {
 public:
  struct DistinctSize {
    std::uint64_t string_count = 0;
    std::uint64_t byte_count = 0;
  };

  /// Sorts `entries`, marks their duplicates, and rewrites `bytes` as the sorted distinct strings.
  DistinctSize sort(std::span<StringEntry> entries, std::span<char> bytes, std::size_t depth) {
    unsorted_entries_.assign(entries.begin(), entries.end());
    unsorted_bytes_.assign(bytes.begin(), bytes.end());
    starts_.resize(entries.size());
    items_.resize(entries.size());
    scratch_.resize(entries.size());
    const char* start = unsorted_bytes_.data();
    for (std::uint32_t i = 0; i < entries.size(); ++i) {
      starts_[i] = std::exchange(start, start + entries[i].length);
      items_[i].index = i;
    }
    sort_items(items_, depth);

    DistinctSize size;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i] = unsorted_entries_[items_[i].index];
      const std::string_view text = get_text(items_[i]);
      if (i > 0 && items_[i].key == items_[i - 1].key && text == get_text(items_[i - 1])) {
        entries[i].length = StringEntry::kDuplicate;
        continue;
      }
      std::ranges::copy(text, bytes.data() + size.byte_count);
      size = {size.string_count + 1, size.byte_count + text.size()};
    }
    return size;
  }

 private:
  std::string_view get_text(const KeyedIndex& item) const {
    return {starts_[item.index], unsorted_entries_[item.index].length};
  }

  /// Sorts strings that agree in their first `depth` bytes, 8 bytes at a time. Equal strings end
  /// with equal keys.
  void sort_items(std::span<KeyedIndex> items, std::size_t depth, int level = 0) {
    constexpr std::size_t kMaxComparisonSortSize = 4;
    constexpr int kMaxLevel = 32;
    std::size_t max_length = 0;
    for (KeyedIndex& item : items) {
      item.key = load_prefix(get_text(item), depth);
      max_length = std::max(max_length, get_text(item).size());
    }
    sort_keyed_indices(items, scratch_);
    for (std::size_t begin = 0, end = 0; begin < items.size(); begin = end) {
      while (end < items.size() && items[end].key == items[begin].key) ++end;
      const std::span<KeyedIndex> tied = items.subspan(begin, end - begin);
      if (tied.size() > kMaxComparisonSortSize && max_length > depth + 8 && level < kMaxLevel) {
        sort_items(tied, depth + 8, level + 1);
      } else if (tied.size() > 1) {
        std::sort(tied.begin(), tied.end(), [this](const KeyedIndex& a, const KeyedIndex& b) {
          return get_text(a) < get_text(b);
        });
      }
    }
  }

  std::vector<StringEntry> unsorted_entries_;
  std::vector<char> unsorted_bytes_;
  std::vector<const char*> starts_;
  std::vector<KeyedIndex> items_;
  std::vector<KeyedIndex> scratch_;
};

}  // namespace

KeyIndex<StringTable> index_keys(const StringTable& items, ThreadPool& pool) {
  if (items.empty()) return {};
  checked_cast<std::uint32_t>(items.size() + 1, "vertices");
  const std::size_t depth = measure_common_prefix(items, pool);
  StringBuckets buckets = bucket_strings(items, depth, pool);
  const std::size_t bucket_count = buckets.first_entries.size() - 1;
  const auto get_bytes = [&](std::size_t bucket) {
    return std::span(buckets.bytes.data() + buckets.first_bytes[bucket],
                     buckets.bytes.data() + buckets.first_bytes[bucket + 1]);
  };
  std::vector<std::uint64_t> first_keys(bucket_count);
  std::vector<std::uint64_t> first_key_bytes(bucket_count);
  std::vector<StringBucketSorter> sorters(pool.size());
  pool.parallel_for_tasks(bucket_count, [&](std::size_t bucket, int thread_index) {
    const auto size =
        sorters[thread_index].sort(buckets.get_entries(bucket), get_bytes(bucket), depth);
    first_keys[bucket] = size.string_count;
    first_key_bytes[bucket] = size.byte_count;
  });

  KeyIndex<StringTable> index{.keys = {.ends = Array<std::uint64_t>(scan_counts(pool, first_keys))},
                              .indices = Array<std::uint32_t>(items.size())};
  const std::uint64_t byte_count = scan_counts(pool, first_key_bytes);
  const bool has_gaps = byte_count < buckets.bytes.size();
  index.keys.bytes = has_gaps ? Array<char>(byte_count) : buckets.bytes.share();
  pool.parallel_for_tasks(bucket_count, [&](std::size_t bucket, int) {
    constexpr std::size_t kPrefetchDistance = 16;
    const std::span<const StringEntry> entries = buckets.get_entries(bucket);
    std::uint64_t key_count = first_keys[bucket];
    std::uint64_t end = first_key_bytes[bucket];
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i + kPrefetchDistance < entries.size()) {
        __builtin_prefetch(&index.indices[entries[i + kPrefetchDistance].index], 1);
      }
      if (entries[i].length != StringEntry::kDuplicate) {
        index.keys.ends[key_count++] = end += entries[i].length;
      }
      index.indices[entries[i].index] = key_count - 1;
    }
    if (!has_gaps) return;
    std::copy_n(get_bytes(bucket).data(), end - first_key_bytes[bucket],
                index.keys.bytes.data() + first_key_bytes[bucket]);
  });
  return index;
}

}  // namespace hubwire
