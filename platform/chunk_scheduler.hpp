#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace hubwire {

/// Distributes the chunks of one loop. Cursor c owns chunks c, c + n, c + 2n... of n cursors, so a
/// chunk tends to find its data in the same thread's cache as in the previous loop. An idle thread
/// steals from the next cursor that a bitmap marks as non-empty, without probing the empty ones.
class ChunkScheduler {
 public:
  explicit ChunkScheduler(int thread_count)
      : cursors_(thread_count), non_empty_((thread_count + 63) / 64) {}

  /// Not concurrent with the other methods.
  void reset(std::size_t chunk_count) {
    chunk_count_ = chunk_count;
    cursor_count_ = std::min(chunk_count, cursors_.size());
    for (std::size_t cursor = 0; cursor < cursor_count_; ++cursor) {
      cursors_[cursor].value.store(cursor, std::memory_order_relaxed);
    }
    for (std::size_t word = 0; word < non_empty_.size(); ++word) {
      const std::size_t bit_count = cursor_count_ - std::min(cursor_count_, 64 * word);
      non_empty_[word].value.store(
          bit_count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bit_count) - 1,
          std::memory_order_relaxed);
    }
  }

  /// The first non-empty cursor from `start` on, cyclically.
  std::optional<std::size_t> find_cursor(std::size_t start) const {
    for (std::size_t step = 0; step < non_empty_.size(); ++step) {
      const std::size_t word = (start / 64 + step) % non_empty_.size();
      const std::uint64_t bits = non_empty_[word].value.load(std::memory_order_relaxed);
      if (bits == 0) continue;
      const int offset = static_cast<int>(start % 64);
      return 64 * word + (offset + std::countr_zero(std::rotr(bits, offset))) % 64;
    }
    return std::nullopt;
  }

  /// The next chunk of `cursor`, unless it is empty.
  std::optional<std::size_t> take_chunk(std::size_t cursor) {
    const std::size_t chunk =
        cursors_[cursor].value.fetch_add(cursor_count_, std::memory_order_relaxed);
    if (chunk + cursor_count_ >= chunk_count_) {
      non_empty_[cursor / 64].value.fetch_and(~(std::uint64_t{1} << (cursor % 64)),
                                              std::memory_order_relaxed);
    }
    return chunk < chunk_count_ ? std::optional(chunk) : std::nullopt;
  }

 private:
  struct alignas(64) PaddedWord {
    std::atomic<std::uint64_t> value;
  };

  std::vector<PaddedWord> cursors_;
  std::vector<PaddedWord> non_empty_;
  std::size_t chunk_count_ = 0;
  std::size_t cursor_count_ = 0;
};

}  // namespace hubwire
