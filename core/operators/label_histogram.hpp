#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

#include "platform/array.hpp"

namespace hubwire {

/// Finds the mode of a list of labels, and among equally frequent ones the smallest. Labels are
/// below `kFirstPadding`. One for each thread.
template <class Label>
class alignas(64) LabelHistogram {
 public:
  static constexpr std::uint64_t kLabelMask = (std::uint64_t{1} << 56) - 1;
  static constexpr Label kFirstPadding =
      std::min<std::uint64_t>(std::numeric_limits<Label>::max(), kLabelMask) - 3;

  /// Ascends with descending `count`, then with `label`. `count` is below 128.
  static std::int64_t make_sort_key(Label label, std::int64_t count) {
    return static_cast<std::int64_t>(label) - (count << 56);
  }
  static Label get_label(std::int64_t sort_key) { return sort_key & kLabelMask; }

  /// Branch-free. Unused arguments are distinct values from `kFirstPadding` on.
  static Label find_mode_of_four(Label a, Label b, Label c, Label d) {
    return get_label(std::min(std::min(make_sort_key(a, (a == b) + (a == c) + (a == d)),
                                       make_sort_key(b, (b == c) + (b == d))),
                              std::min(make_sort_key(c, c == d), make_sort_key(d, 0))));
  }

  /// The buffer for up to `count` labels for find_mode().
  Label* reserve_labels(std::size_t count) {
    if (labels_.size() < count + kLanes) [[unlikely]] {
      grow(count + kLanes);
    }
    return labels_.data();
  }

  /// Of the buffer's first `count` labels; `count` is at least 1.
  Label find_mode(std::size_t count) {
    const Label* const labels = labels_.data();
    if (count <= 2 * kLanes) return compare_all_pairs(count);
    // Long lists often have a majority, which a sample finds.
    const Label candidate = find_mode_of_four(labels[0], labels[count / 4], labels[count / 2],
                                              labels[count - count / 4]);
    std::size_t match_count = 0;
#pragma omp simd reduction(+ : match_count)
    for (std::size_t i = 0; i < count; ++i) match_count += labels[i] == candidate;
    if (2 * match_count > count) return candidate;
    return count <= 12 * kLanes ? compare_all_pairs(count) : count_in_table(count);
  }

 private:
  using Vector [[gnu::vector_size(32)]] = Label;
  static constexpr std::size_t kLanes = 32 / sizeof(Label);

  struct Entry {
    Label label;
    Label count;
  };

  [[gnu::noinline]] void grow(std::size_t count) {
    labels_ = Array<Label>(std::bit_ceil(count));
    table_ = Array<Entry>(4 * labels_.size());
  }

  /// Only a label's first occurrence gets its full count, which suffices.
  Label compare_all_pairs(std::size_t count) {
    Label* const labels = labels_.data();
    std::fill_n(labels + count, kLanes, kFirstPadding);
    Vector best_counts{};
    Vector best_labels = Vector{} + kFirstPadding;
    for (std::size_t first = 0; first < count; first += kLanes) {
      Vector lanes;
      std::memcpy(&lanes, labels + first, sizeof lanes);
      Vector counts{};
      for (std::size_t other = first; other < count; other += kLanes) {
#pragma GCC unroll 8
        for (std::size_t k = 0; k < kLanes; ++k) counts -= lanes == labels[other + k];
      }
      counts &= lanes != kFirstPadding;
      const auto is_better =
          (counts > best_counts) | ((counts == best_counts) & (lanes < best_labels));
      best_counts = is_better ? counts : best_counts;
      best_labels = is_better ? lanes : best_labels;
    }
    std::int64_t best = make_sort_key(kFirstPadding, 0);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kLanes; ++k) {
      best = std::min(best, make_sort_key(best_labels[k], best_counts[k]));
    }
    return get_label(best);
  }

  Label count_in_table(std::size_t count) {
    const std::size_t size = std::bit_ceil(3 * count);
    const int shift = std::countl_zero(size - 1);
    Entry* const table = table_.data();
    std::memset(table, 0, size * sizeof(Entry));
    Entry best{kFirstPadding, 0};
    for (const Label label : labels_.span().first(count)) {
      // A slot holds the label plus one, or zero if free. The minimum tests both in one branch.
      std::size_t slot = (label * std::uint64_t{0x9e3779b97f4a7c15}) >> shift;
      while (std::min<Label>(table[slot].label, table[slot].label ^ (label + 1)) != 0) {
        slot = (slot + 1) & (size - 1);
      }
      const Entry entry{label, table[slot].count + 1};
      table[slot] = {label + 1, entry.count};
      if (entry.count + (label < best.label) > best.count) best = entry;
    }
    return best.label;
  }

  Array<Label> labels_;
  Array<Entry> table_;
};

}  // namespace hubwire
