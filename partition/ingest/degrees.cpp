#include "partition/ingest/degrees.hpp"

#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {

DegreeSums sum_degrees(const Array<std::uint64_t>& degrees, RankContext& context) {
  const auto get_term = [&](std::size_t vertex) {
    const auto degree = static_cast<double>(degrees[vertex]);
    return DegreeSums{degrees[vertex], degrees[vertex] > 0, degree * degree};
  };
  return all_reduce(context.comm, sum_terms<DegreeSums>(context.pool, degrees.size(), get_term));
}

std::uint64_t count_high_degree_vertices(std::uint64_t min_degree,
                                         const Array<std::uint64_t>& degrees,
                                         RankContext& context) {
  const auto is_high = [&](std::size_t vertex) { return degrees[vertex] >= min_degree; };
  return all_reduce(context.comm, sum_terms(context.pool, degrees.size(), is_high));
}

std::uint64_t raise_degree_threshold(std::uint64_t min_degree, std::uint64_t max_vertex_count,
                                     const Array<std::uint64_t>& degrees, RankContext& context) {
  while (count_high_degree_vertices(min_degree, degrees, context) > max_vertex_count)
    min_degree *= 2;
  return min_degree;
}

}  // namespace hubwire
