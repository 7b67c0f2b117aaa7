#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>

#include "platform/parallel_algorithms.hpp"

namespace hubwire {

/// Divides the rows of a CSR into numbered ranges of about `range_cost` items. No row is split, so
/// a range may be empty.
class RowRanges {
 public:
  /// `offsets` has the start of each row, and then the end of the last.
  explicit RowRanges(std::span<const std::uint64_t> offsets, std::uint64_t range_cost = 1 << 15)
      : offsets_(offsets), range_cost_(range_cost) {}

  std::size_t size() const {
    return (get_cost(offsets_.size() - 1) + range_cost_ - 1) / range_cost_;
  }

  /// The row count if `range` is size().
  std::size_t get_first_row(std::size_t range) const {
    const auto rows = std::views::iota(std::uint32_t{0}, std::uint32_t(offsets_.size() - 1));
    const auto is_before = [&](std::size_t row) { return get_cost(row) < range * range_cost_; };
    return std::ranges::partition_point(rows, is_before) - rows.begin();
  }

  /// Calls `visit(first_row, end_row, range, thread_index)` for each range, in parallel.
  template <class Visit>
  void for_each(ThreadPool& pool, const Visit& visit) const {
    pool.parallel_for_tasks(size(), [&](std::size_t range, int thread_index) {
      visit(get_first_row(range), get_first_row(range + 1), range, thread_index);
    });
  }

 private:
  static constexpr std::uint64_t kRowCost = 4;

  std::uint64_t get_cost(std::size_t row) const {
    return offsets_[row] - offsets_[0] + kRowCost * row;
  }

  std::span<const std::uint64_t> offsets_;
  std::uint64_t range_cost_;
};

/// The offsets of `row_count` rows whose sizes are `get_size(row)`, and then their total.
template <class GetSize>
Array<std::uint64_t> tabulate_offsets(ThreadPool& pool, std::size_t row_count,
                                      const GetSize& get_size) {
  Array<std::uint64_t> offsets = tabulate_array(
      pool, row_count + 1,
      [&](std::size_t row) -> std::uint64_t { return row < row_count ? get_size(row) : 0; });
  scan_counts(pool, offsets.span());
  return offsets;
}

/// Calls `visit(row, index_in_row)` in order for items [begin, end) of the rows with `offsets`.
template <class Visit>
void for_each_row_item(std::span<const std::uint64_t> offsets, std::size_t begin, std::size_t end,
                       const Visit& visit) {
  std::size_t row = std::ranges::upper_bound(offsets, begin) - offsets.begin() - 1;
  for (std::size_t item = begin; item < end; ++item) {
    while (offsets[row + 1] <= item) ++row;
    visit(row, item - offsets[row]);
  }
}

/// The end of the longest run of rows from `begin` with at most `max_size` items. The run has at
/// least one row, if any remains.
inline std::size_t find_batch_end(std::span<const std::uint64_t> offsets, std::size_t begin,
                                  std::uint64_t max_size) {
  const std::size_t end =
      std::upper_bound(offsets.begin() + begin, offsets.end(), offsets[begin] + max_size) -
      offsets.begin() - 1;
  return std::min(std::max(end, begin + 1), offsets.size() - 1);
}

}  // namespace hubwire
