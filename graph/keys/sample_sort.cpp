#include "graph/keys/sample_sort.hpp"

#include <bit>
#include <numeric>
#include <utility>

namespace hubwire {
namespace {

constexpr std::size_t kMaxInsertionSortSize = 16;

/// Reorders `items` so that each is within kMaxInsertionSortSize of its sorted position.
void partition_keyed_indices(std::span<KeyedIndex> items, std::span<KeyedIndex> scratch) {
  constexpr int kMaxDigitBits = 15;
  std::uint64_t min_key = UINT64_MAX;
  std::uint64_t max_key = 0;
  for (const KeyedIndex& item : items) {
    min_key = std::min(min_key, item.key);
    max_key = std::max(max_key, item.key);
  }
  if (min_key == max_key) return;
  const int digit_bits =
      std::min(kMaxDigitBits, static_cast<int>(std::bit_width(items.size())) + 1);
  const int shift = std::max(0, static_cast<int>(std::bit_width(max_key - min_key)) - digit_bits);
  std::vector<std::uint32_t> offsets(((max_key - min_key) >> shift) + 1);
  for (const KeyedIndex& item : items) ++offsets[(item.key - min_key) >> shift];
  std::uint32_t max_count = 0;
  std::uint32_t total = 0;
  for (std::uint32_t& offset : offsets) {
    max_count = std::max(max_count, offset);
    total += std::exchange(offset, total);
  }
  for (const KeyedIndex& item : items) scratch[offsets[(item.key - min_key) >> shift]++] = item;
  std::copy_n(scratch.begin(), items.size(), items.begin());
  if (shift == 0 || max_count <= kMaxInsertionSortSize) return;
  std::uint32_t begin = 0;
  for (const std::uint32_t end : offsets) {
    if (end - begin > kMaxInsertionSortSize) {
      partition_keyed_indices(items.subspan(begin, end - begin), scratch);
    }
    begin = end;
  }
}

}  // namespace

SplitterTable::SplitterTable(std::vector<std::uint64_t> splitters)
    : splitters_(std::move(splitters)) {
  if (!splitters_.empty()) {
    constexpr int kCellsPerSplitterBits = 5;
    min_key_ = splitters_.front();
    const std::uint64_t range = splitters_.back() - min_key_;
    shift_ = std::max(0, static_cast<int>(std::bit_width(range)) - kCellsPerSplitterBits -
                             static_cast<int>(std::bit_width(splitters_.size())));
    last_cell_ = range >> shift_;
  }
  first_splitters_.resize(last_cell_ + 2);
  for (const std::uint64_t splitter : splitters_) ++first_splitters_[find_cell(splitter) + 1];
  std::partial_sum(first_splitters_.begin(), first_splitters_.end(), first_splitters_.begin());
}

void sort_keyed_indices(std::span<KeyedIndex> items, std::span<KeyedIndex> scratch) {
  if (items.size() > kMaxInsertionSortSize) partition_keyed_indices(items, scratch);
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (items[i - 1].key <= items[i].key) continue;
    const KeyedIndex item = items[i];
    std::size_t position = i;
    for (; position > 0 && item.key < items[position - 1].key; --position) {
      items[position] = items[position - 1];
    }
    items[position] = item;
  }
}

}  // namespace hubwire
