#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "transport/rank_context.hpp"

namespace hubwire {

/// The bins have equal widths, or grow geometrically if the distribution has a long tail.
struct Histogram {
  static constexpr std::size_t kMaxBinCount = 22;

  /// Bin i is [bounds[i], bounds[i + 1]).
  std::vector<double> bounds;
  std::vector<std::uint64_t> counts;
  /// Of positive infinity.
  std::uint64_t infinite_count = 0;
  /// Of NaN and negative infinity.
  std::uint64_t undefined_count = 0;
  /// All finite values are integers, and so are the bounds.
  bool is_integral = true;
};

/// Of all ranks' `values`.
Histogram compute_histogram(std::span<const double> values, RankContext& context);

}  // namespace hubwire
