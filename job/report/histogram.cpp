#include "job/report/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

/// Of finite values.
struct ValueStatistics {
  double min = HUGE_VAL;
  double min_positive = HUGE_VAL;
  double max = -HUGE_VAL;
  double sum = 0;
  double count = 0;
  bool is_integral = true;

  static ValueStatistics from_value(double value) {
    return {value, value > 0 ? value : HUGE_VAL, value, value, 1, value == std::floor(value)};
  }
  ValueStatistics operator+(const ValueStatistics& other) const {
    return {std::min(min, other.min), std::min(min_positive, other.min_positive),
            std::max(max, other.max), sum + other.sum,
            count + other.count,      is_integral && other.is_integral};
  }
};

/// Powers of two, or of ten where two would need too many bins. Zero has a bin of its own.
std::vector<double> make_geometric_bounds(const ValueStatistics& statistics) {
  constexpr double kStepCount = Histogram::kMaxBinCount - 3;
  const double base =
      statistics.is_integral || statistics.max / statistics.min_positive < 1e5 ? 2 : 10;
  const double first_exponent = std::floor(std::log2(statistics.min_positive) / std::log2(base));
  const double last_exponent = std::log2(statistics.max) / std::log2(base);
  const double step = std::max(1.0, std::ceil((last_exponent - first_exponent) / kStepCount));
  std::vector<double> bounds;
  if (statistics.min == 0) bounds.push_back(0);
  bounds.push_back(std::clamp(std::pow(base, first_exponent), 0x1p-1074, statistics.min_positive));
  for (int index = 1; bounds.back() <= statistics.max; ++index) {
    bounds.push_back(std::pow(base, first_exponent + index * step));
  }
  return bounds;
}

/// Multiples of 1, 2 or 5 times a power of ten.
std::vector<double> make_uniform_bounds(const ValueStatistics& statistics) {
  constexpr double kBinCount = Histogram::kMaxBinCount - 2;
  // Values that differ only by rounding share a bin.
  const double max_magnitude = std::max(statistics.max, -statistics.min);
  const double min_width = std::max({statistics.max / kBinCount - statistics.min / kBinCount,
                                     max_magnitude * 1e-5, statistics.is_integral ? 1 : 1e-300});
  const double power = std::pow(10, std::floor(std::log10(min_width)));
  const double digit = min_width <= power       ? 1
                       : min_width <= 2 * power ? 2
                       : min_width <= 5 * power ? 5
                                                : 10;
  // Dividing by 10 gives the double that is read as 0.3, which multiplying by 0.1 does not.
  const auto get_bound = [&](double index) {
    return power < 1 ? index * digit / std::round(1 / power) : index * digit * power;
  };
  double index = std::floor(statistics.min / get_bound(1)) + 1;
  while (get_bound(index) > statistics.min) --index;
  std::vector<double> bounds = {get_bound(index)};
  while (bounds.back() <= statistics.max) bounds.push_back(get_bound(++index));
  return bounds;
}

std::vector<double> select_bounds(const ValueStatistics& statistics) {
  if (statistics.count == 0) return {};
  const bool has_bin_per_value =
      statistics.is_integral && statistics.max - statistics.min < Histogram::kMaxBinCount - 1;
  const bool has_long_tail =
      statistics.min >= 0 && statistics.max > 12 * (statistics.sum / statistics.count);
  return has_long_tail && !has_bin_per_value ? make_geometric_bounds(statistics)
                                             : make_uniform_bounds(statistics);
}

}  // namespace

Histogram compute_histogram(std::span<const double> values, RankContext& context) {
  const auto measure_range = [&](std::size_t begin, std::size_t end) {
    ValueStatistics statistics;
    for (const double value : values.subspan(begin, end - begin)) {
      if (std::isfinite(value)) statistics = statistics + ValueStatistics::from_value(value);
    }
    return statistics;
  };
  const ValueStatistics statistics = all_reduce(
      context.comm,
      context.pool.parallel_reduce(values.size(), ValueStatistics(), measure_range, std::plus()));
  Histogram histogram{.bounds = select_bounds(statistics), .is_integral = statistics.is_integral};
  const std::vector<double>& bounds = histogram.bounds;

  // The bins, then the infinite and the undefined values.
  using Counts = std::vector<std::uint64_t>;
  const std::size_t bin_count = std::max<std::size_t>(bounds.size(), 1) - 1;
  const auto count_range = [&](std::size_t begin, std::size_t end) {
    Counts counts(bin_count + 2);
    for (const double value : values.subspan(begin, end - begin)) {
      if (std::isfinite(value)) {
        ++counts[std::ranges::upper_bound(bounds, value) - bounds.begin() - 1];
      } else {
        ++counts[bin_count + (value > 0 ? 0 : 1)];
      }
    }
    return counts;
  };
  const auto add_counts = [](Counts total, const Counts& other) {
    for (std::size_t index = 0; index < other.size(); ++index)
      total[index % total.size()] += other[index];
    return total;
  };
  const Counts own_counts =
      context.pool.parallel_reduce(values.size(), Counts(bin_count + 2), count_range, add_counts);
  histogram.counts =
      add_counts(Counts(bin_count + 2), all_gather<std::uint64_t>(context.comm, own_counts));
  histogram.infinite_count = histogram.counts[bin_count];
  histogram.undefined_count = histogram.counts[bin_count + 1];
  histogram.counts.resize(bin_count);
  return histogram;
}

}  // namespace hubwire
