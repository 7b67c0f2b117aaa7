#include "io/name_dictionary.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "platform/error.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kMaxShardCount = 64;
constexpr std::size_t kEntryHeaderWords = 2;

std::size_t count_entry_words(std::size_t name_bytes) {
  return kEntryHeaderWords + (name_bytes + 3) / 4;
}

std::string_view get_entry_name(const std::uint32_t* entry) {
  return {reinterpret_cast<const char*>(entry + kEntryHeaderWords), entry[1]};
}

template <class Word>
bool are_end_words_equal(const char* a, const char* b, std::size_t size) {
  const std::size_t last = size - sizeof(Word);
  return std::memcmp(a, b, sizeof(Word)) == 0 && std::memcmp(a + last, b + last, sizeof(Word)) == 0;
}

// Most names fit two overlapping words, which saves a call to memcmp.
inline bool are_names_equal(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size() || size < 4 || size > 16) return a == b;
  return size >= 8 ? are_end_words_equal<std::uint64_t>(a.data(), b.data(), size)
                   : are_end_words_equal<std::uint32_t>(a.data(), b.data(), size);
}

}  // namespace

NameDictionary::NameDictionary(int thread_count)
    : shards_(std::min(kMaxShardCount, std::bit_ceil(std::size_t{4} * thread_count))) {}

void NameDictionary::number(std::span<const std::string_view> names, std::uint64_t* ids) {
  for (std::size_t first = 0; first < names.size(); first += kBatch) {
    number_batch(names.subspan(first, std::min(kBatch, names.size() - first)), ids + first);
  }
}

void NameDictionary::number_integers(std::span<std::uint64_t> ids) {
  std::vector<fmt::format_int> texts;
  texts.reserve(std::min(ids.size(), kBatch));
  std::vector<std::string_view> names;
  for (; !ids.empty(); ids = ids.subspan(names.size())) {
    texts.clear();
    names.clear();
    for (const std::uint64_t id : ids.first(std::min(ids.size(), kBatch))) {
      const fmt::format_int& text = texts.emplace_back(id);
      names.emplace_back(text.data(), text.size());
    }
    number_batch(names, ids.data());
  }
}

void NameDictionary::number_batch(std::span<const std::string_view> names, std::uint64_t* ids) {
  const std::size_t last_shard = shards_.size() - 1;
  std::array<std::uint32_t, kMaxShardCount + 1> starts{};
  // `ids` holds the names' hashes until they have been looked up.
  for (std::size_t i = 0; i < names.size(); ++i) {
    ids[i] = XXH3_64bits(names[i].data(), names[i].size());
    ++starts[ids[i] & last_shard];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::array<Query, kBatch> queries;
  for (std::uint32_t i = 0; i < names.size(); ++i) {
    queries[--starts[ids[i] & last_shard]] = {static_cast<std::uint32_t>(ids[i] >> 32), i};
  }

  // A shard that another thread has locked is deferred, and waited for only when all others are
  // done.
  std::uint64_t pending_shards = ~std::uint64_t{0} >> (63 - last_shard);
  for (bool should_wait = false; pending_shards != 0;) {
    const std::uint64_t previously_pending = pending_shards;
    for (std::uint64_t remaining = pending_shards; remaining != 0; remaining &= remaining - 1) {
      const int index = std::countr_zero(remaining);
      std::unique_lock lock(shards_[index].mutex, std::defer_lock);
      if (std::exchange(should_wait, false)) {
        lock.lock();
      } else if (!lock.try_lock()) {
        continue;
      }
      look_up_batch(shards_[index],
                    {queries.data() + starts[index], queries.data() + starts[index + 1]},
                    names.data(), ids);
      pending_shards ^= std::uint64_t{1} << index;
    }
    should_wait = pending_shards == previously_pending;
  }
}

void NameDictionary::look_up_batch(Shard& shard, std::span<const Query> queries,
                                   const std::string_view* names, std::uint64_t* ids) {
  constexpr std::size_t kPrefetchDistance = 16;
  reserve_slots(shard, queries.size());
  const std::size_t first_new_entry = shard.entries_end;
  const std::size_t earlier_name_count = shard.name_count;
  const Slot* slots = shard.slots.data();
  const std::size_t mask = shard.slots.size() - 1;
  // A pipeline of three stages, kPrefetchDistance queries apart: prefetch the slot, prefetch its
  // entry, compare.
  for (std::size_t i = 0; i < queries.size() + 2 * kPrefetchDistance; ++i) {
    if (i < queries.size()) __builtin_prefetch(&slots[queries[i].hash & mask]);
    if (i - kPrefetchDistance < queries.size()) {
      const std::uint32_t hash = queries[i - kPrefetchDistance].hash;
      std::size_t position = hash & mask;
      while (slots[position].hash != hash && slots[position].entry != 0)
        position = (position + 1) & mask;
      __builtin_prefetch(shard.entries.data() + slots[position].entry);
    }
    if (i >= 2 * kPrefetchDistance) {
      const Query query = queries[i - 2 * kPrefetchDistance];
      ids[query.index] = find_or_add_entry(shard, query.hash, names[query.index]);
    }
  }
  // New names are numbered together, because all threads contend for `size_`.
  if (const std::size_t new_count = shard.name_count - earlier_name_count; new_count > 0) {
    std::uint32_t id = checked_cast<std::uint32_t>(size_ += new_count, "names") - new_count;
    for (std::size_t entry = first_new_entry; entry < shard.entries_end;
         entry += count_entry_words(shard.entries[entry + 1])) {
      shard.entries[entry] = id++;
    }
  }
  for (const Query query : queries) ids[query.index] = shard.entries[ids[query.index]];
}

inline std::uint32_t NameDictionary::find_or_add_entry(Shard& shard, std::uint32_t hash,
                                                       std::string_view name) {
  const std::size_t mask = shard.slots.size() - 1;
  for (std::size_t position = hash & mask;; position = (position + 1) & mask) {
    Slot& slot = shard.slots[position];
    if (slot.entry == 0) slot = {hash, add_entry(shard, name)};
    const std::uint32_t* entry = &shard.entries[slot.entry];
    if (slot.hash == hash && are_names_equal(get_entry_name(entry), name)) return slot.entry;
  }
}

std::uint32_t NameDictionary::add_entry(Shard& shard, std::string_view name) {
  const std::size_t entry = shard.entries_end;
  const std::size_t end =
      checked_cast<std::uint32_t>(entry + count_entry_words(name.size()), "names");
  if (end > shard.entries.size()) {
    // Pages that are never written cost nothing, so a large growth factor only saves copying.
    Array<std::uint32_t> larger(4 * end);
    std::copy_n(shard.entries.data(), std::min(entry, shard.entries.size()), larger.data());
    shard.entries = std::move(larger);
  }
  shard.entries[entry + 1] = name.size();
  std::ranges::copy(name, reinterpret_cast<char*>(&shard.entries[entry] + kEntryHeaderWords));
  shard.entries_end = end;
  ++shard.name_count;
  return entry;
}

void NameDictionary::reserve_slots(Shard& shard, std::size_t added_count) {
  const std::size_t min_slot_count = 2 * (shard.name_count + added_count) + 1;
  if (min_slot_count <= shard.slots.size()) return;
  Array<Slot> slots(std::bit_ceil(min_slot_count), Slot{});
  const std::size_t mask = slots.size() - 1;
  for (const Slot& slot : shard.slots) {
    if (slot.entry == 0) continue;
    std::size_t position = slot.hash & mask;
    while (slots[position].entry != 0) position = (position + 1) & mask;
    slots[position] = slot;
  }
  shard.slots = std::move(slots);
}

void NameDictionary::keep_first(std::size_t count, ThreadPool& pool) {
  const StringTable names = take_names(pool);
  // One at a time, because a batch is not numbered in order.
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view name = names[index];
    std::uint64_t id = 0;
    number_batch({&name, 1}, &id);
  }
}

StringTable NameDictionary::take_names(ThreadPool& pool) {
  if (size_ == 0) return {};
  const auto for_each_entry = [&](const auto& visit) {
    pool.parallel_for_tasks(shards_.size(), [&](std::size_t index, int) {
      Shard& shard = shards_[index];
      shard.slots = {};
      for (std::size_t position = 1; position < shard.entries_end;
           position += count_entry_words(shard.entries[position + 1])) {
        visit(shard.entries[position], get_entry_name(&shard.entries[position]));
      }
    });
  };
  StringTable table{.ends = Array<std::uint64_t>(size_.exchange(0))};
  for_each_entry([&](std::uint32_t id, std::string_view name) { table.ends[id] = name.size(); });
  table.bytes = Array<char>(scan_counts(pool, table.ends.span()));
  for_each_entry([&](std::uint32_t id, std::string_view name) {
    std::ranges::copy(name, table.bytes.data() + table.ends[id]);
    table.ends[id] += name.size();
  });
  shards_ = std::vector<Shard>(shards_.size());
  return table;
}

}  // namespace hubwire
