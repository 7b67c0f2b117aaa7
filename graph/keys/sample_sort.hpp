// The parts of a sample sort that integer and string keys share.

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace hubwire {

/// The number of buckets for which one bucket of `item_count` items is sorted in a core's cache.
inline std::size_t choose_key_bucket_count(std::size_t item_count) {
  return std::min<std::size_t>(item_count / 4096 + 1, 1024);
}

/// The samples per bucket from which the splitters are chosen.
inline constexpr std::size_t kKeyOversampling = 8;

/// Finds a key's bucket with one table look-up, unless a splitter is close to the key.
class SplitterTable {
 public:
  /// `splitters` is ascending, with fewer than 65,536 items.
  explicit SplitterTable(std::vector<std::uint64_t> splitters);

  std::span<const std::uint64_t> splitters() const { return splitters_; }

  /// The number of splitters that are at most `key`.
  std::uint32_t find_bucket(std::uint64_t key) const {
    const std::size_t cell = find_cell(key);
    const std::uint32_t first = first_splitters_[cell];
    const std::uint32_t last = first_splitters_[cell + 1];
    if (first == last) [[likely]] {
      return first;
    }
    return std::upper_bound(splitters_.data() + first, splitters_.data() + last, key) -
           splitters_.data();
  }

 private:
  std::size_t find_cell(std::uint64_t key) const {
    return std::min((std::max(key, min_key_) - min_key_) >> shift_, last_cell_);
  }

  std::vector<std::uint64_t> splitters_;
  std::uint64_t min_key_ = 0;
  std::uint64_t last_cell_ = 0;
  int shift_ = 0;
  /// Indexed by cell: the number of splitters in earlier cells.
  std::vector<std::uint16_t> first_splitters_;
};

struct KeyedIndex {
  std::uint64_t key;
  std::uint32_t index;
};

/// Sorts `items` by key, with MSD radix passes over the keys' actual range. Uniform keys take one
/// pass. `scratch` is at least as large as `items`.
void sort_keyed_indices(std::span<KeyedIndex> items, std::span<KeyedIndex> scratch);

}  // namespace hubwire
