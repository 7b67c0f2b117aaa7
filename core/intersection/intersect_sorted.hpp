#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/ids.hpp"

namespace hubwire {

/// Calls `visit(i, j)` in ascending order wherever `shorter[i] == longer[j]`, until it returns
/// false. Both lists ascend strictly. The time per item of `shorter` is logarithmic in the ratio of
/// the sizes.
template <class Visit>
void intersect_sorted(std::span<const LocalId> shorter, std::span<const LocalId> longer,
                      const Visit& visit) {
  constexpr std::size_t kBlockSize = 16;
  const LocalId* const items = longer.data();
  const std::size_t size = longer.size();
  // Items before `first` are less than every remaining key.
  std::size_t first = 0;
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    const LocalId key = shorter[i];
    const auto can_skip = [&](std::size_t count) {
      return first + count <= size && items[first + count - 1] < key;
    };
    if (can_skip(kBlockSize)) {
      std::size_t step = kBlockSize;
      for (first += step; can_skip(step); step *= 2) first += step;
      for (step /= 2; step >= kBlockSize; step /= 2) first += can_skip(step) ? step : 0;
    }
    std::size_t j = first;
    if (first + kBlockSize <= size) {
      // This compiles to vector comparisons, and the next key does not depend on the result.
      std::uint32_t less_count = 0;
      for (std::size_t k = 0; k < kBlockSize; ++k) less_count += items[first + k] < key ? 1 : 0;
      j += less_count;
    } else {
      while (j < size && items[j] < key) ++j;
      if (j == size) return;
      first = j;
    }
    if (items[j] == key && !visit(i, j)) return;
  }
}

}  // namespace hubwire
