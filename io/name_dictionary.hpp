#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "platform/array.hpp"
#include "platform/string_table.hpp"
#include "platform/thread_pool.hpp"

namespace hubwire {

/// Numbers the distinct names that a rank's threads read, from 0 and in no particular order.
///
/// A look-up in a large table costs two cache misses, so names come in batches, whose misses
/// overlap. A batch also locks each shard only once.
class NameDictionary {
 public:
  /// A batch of this many names stays in cache.
  static constexpr std::size_t kBatch = 4096;

  explicit NameDictionary(int thread_count);

  /// Writes the number of each name to `ids`. Thread-safe.
  void number(std::span<const std::string_view> names, std::uint64_t* ids);

  /// Replaces each integer by the number of its decimal text.
  void number_integers(std::span<std::uint64_t> ids);

  std::size_t size() const { return size_; }
  /// Removes the names whose number is at least `count`.
  void keep_first(std::size_t count, ThreadPool& pool);

  /// The names, indexed by number. Empties the dictionary.
  StringTable take_names(ThreadPool& pool);

 private:
  struct Query {
    std::uint32_t hash;
    std::uint32_t index;
  };

  struct Slot {
    std::uint32_t hash;
    /// The offset of the name in `entries`; 0 in a free slot.
    std::uint32_t entry;
  };

  struct alignas(64) Shard {
    std::mutex mutex;
    Array<Slot> slots;
    /// For each name: its number, its length and its bytes.
    Array<std::uint32_t> entries;
    std::size_t entries_end = 1;
    std::size_t name_count = 0;
  };

  void number_batch(std::span<const std::string_view> names, std::uint64_t* ids);
  void look_up_batch(Shard& shard, std::span<const Query> queries, const std::string_view* names,
                     std::uint64_t* ids);
  static std::uint32_t find_or_add_entry(Shard& shard, std::uint32_t hash, std::string_view name);
  static std::uint32_t add_entry(Shard& shard, std::string_view name);
  static void reserve_slots(Shard& shard, std::size_t added_count);

  std::vector<Shard> shards_;
  alignas(64) std::atomic<std::uint64_t> size_ = 0;
};

}  // namespace hubwire
