#pragma once

#include <algorithm>
#include <cstdint>

#include "platform/array.hpp"
#include "transport/rank_context.hpp"

// The functions that take a RankContext are collective, over the `degrees` of all ranks.

namespace hubwire {

struct DegreeSums {
  std::uint64_t endpoint_count = 0;
  std::uint64_t non_isolated_count = 0;
  double square_sum = 0;

  DegreeSums operator+(const DegreeSums& other) const {
    return {endpoint_count + other.endpoint_count, non_isolated_count + other.non_isolated_count,
            square_sum + other.square_sum};
  }
  /// Over the vertices that have edges.
  double get_mean() const {
    return static_cast<double>(endpoint_count) / std::max<double>(non_isolated_count, 1);
  }
  /// The expected degree of a random edge's endpoint is over 12, and over twice the mean.
  bool has_hubs() const {
    return square_sum > static_cast<double>(endpoint_count) * std::max(12.0, 2 * get_mean());
  }
};

inline std::uint32_t saturate_degree(std::uint64_t degree) {
  return std::min<std::uint64_t>(degree, UINT32_MAX);
}

DegreeSums sum_degrees(const Array<std::uint64_t>& degrees, RankContext& context);

std::uint64_t count_high_degree_vertices(std::uint64_t min_degree,
                                         const Array<std::uint64_t>& degrees, RankContext& context);

/// Doubles `min_degree` until at most `max_vertex_count` vertices have at least that degree.
std::uint64_t raise_degree_threshold(std::uint64_t min_degree, std::uint64_t max_vertex_count,
                                     const Array<std::uint64_t>& degrees, RankContext& context);

}  // namespace hubwire
