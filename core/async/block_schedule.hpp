#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "core/traversal/bucket_queue.hpp"
#include "graph/ids.hpp"

namespace hubwire {

/// Blocks of consecutive owned vertices, assigned round-robin to the workers so that a moving
/// frontier keeps them all busy.
struct BlockMap {
  struct Location {
    int worker;
    /// Among that worker's blocks.
    LocalId index;
  };

  /// Work is redone along block boundaries, so beyond two threads blocks keep a minimum size, and
  /// fewer workers run if there are not enough blocks.
  BlockMap(LocalId owned_count, int thread_count) {
    const auto choose_shift = [&](int threads) {
      return std::clamp<int>(std::bit_width(LocalId(owned_count / 16 / threads)), 6, 18);
    };
    shift = std::max(choose_shift(thread_count), std::min(choose_shift(2), 16));
    const std::size_t block_count = (owned_count >> shift) + 1;
    worker_count = std::clamp(static_cast<int>(block_count / 2), 1, thread_count);
    for (std::size_t block = 0; block < block_count; ++block) {
      locations.push_back(
          {static_cast<int>(block % worker_count), static_cast<LocalId>(block / worker_count)});
    }
  }

  std::size_t get_blocks_per_worker() const { return locations.size() / worker_count + 1; }
  LocalId get_first_vertex(int worker, std::size_t index) const {
    return (index * worker_count + worker) << shift;
  }
  Location locate(LocalId vertex) const { return locations[vertex >> shift]; }

  int worker_count;
  int shift;
  std::vector<Location> locations;
};

/// The active vertices of one worker's blocks, and which block goes next: the one with the first
/// bucket, and among equals the one with more active vertices in it.
template <class Entry>
class BlockSchedule {
 public:
  explicit BlockSchedule(std::size_t block_count) {
    blocks_.reserve(block_count);
    for (std::size_t i = 0; i < block_count; ++i) blocks_.emplace_back(pool_);
  }
  BlockSchedule(const BlockSchedule&) = delete;
  BlockSchedule& operator=(const BlockSchedule&) = delete;
  ~BlockSchedule() = default;

  std::size_t size() const { return blocks_.size(); }

  /// The block's queue, to add to or take from.
  BucketQueue<Entry>& edit_queue(std::size_t block) {
    if (!std::exchange(blocks_[block].is_dirty, true)) dirty_blocks_.push_back(block);
    return blocks_[block].queue;
  }

  struct Next {
    std::uint64_t bucket = kNoBucket;
    std::size_t block = 0;
  };

  /// The block to process next. The bucket is kNoBucket if no vertex is active.
  Next find_next() {
    for (const std::size_t index : dirty_blocks_) {
      Block& block = blocks_[index];
      block.is_dirty = false;
      order_.erase(block.priority);
      const auto size = static_cast<std::int64_t>(block.queue.get_first_size());
      block.priority = {block.queue.get_first_bucket(), -size, index};
      if (size > 0) order_.insert(block.priority);
    }
    dirty_blocks_.clear();
    if (order_.empty()) return {};
    return {std::get<0>(*order_.begin()), std::get<2>(*order_.begin())};
  }

 private:
  using Priority = std::tuple<std::uint64_t, std::int64_t, std::size_t>;
  struct Block {
    explicit Block(BucketPool<Entry>& pool) : queue(pool) {}
    BucketQueue<Entry> queue;
    Priority priority{kNoBucket, 0, 0};
    bool is_dirty = false;
  };

  /// Shared by the queues, so that memory follows the frontier from block to block.
  BucketPool<Entry> pool_;
  std::vector<Block> blocks_;
  std::vector<std::size_t> dirty_blocks_;
  std::set<Priority> order_;
};

}  // namespace hubwire
