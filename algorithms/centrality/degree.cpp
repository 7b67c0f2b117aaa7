// Degrees. Duplicate edges count once, or with the sum of their weights. A self-loop is an in-edge
// and an out-edge, so it adds twice to the degree. In an undirected graph all three are equal.

#include <algorithm>
#include <numeric>

#include "algorithms/algorithm.hpp"
#include "core/operators/row_chunks.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

template <class Degree>
Array<Degree> count_arcs(Engine& engine, Direction direction) {
  constexpr bool kIsWeighted = std::is_floating_point_v<Degree>;
  const Csr& csr = engine.graph.get_csr(
      {direction, kIsWeighted ? WeightMerge::sum : WeightMerge::none, true}, engine.context);
  const bool has_double_loops =
      !engine.fragment().description.directed && csr.counts.self_loops > 0;
  const auto sum_arcs = [&](std::uint64_t begin, std::uint64_t end) -> Degree {
    if constexpr (kIsWeighted)
      return std::accumulate(csr.weights.data() + begin, csr.weights.data() + end, 0.0);
    return end - begin;
  };
  Array<Degree> degrees(csr.row_count());
  for_each_row_chunk(engine.pool(), csr.offsets.span(), [&](LocalId begin, LocalId end, int) {
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      degrees[vertex] = sum_arcs(csr.offsets[vertex], csr.offsets[vertex + 1]);
      if (!has_double_loops) continue;
      const auto loop = std::ranges::equal_range(csr[vertex], vertex);
      const std::uint64_t arc = std::to_address(loop.begin()) - csr.neighbors.data();
      degrees[vertex] += sum_arcs(arc, arc + loop.size());
    }
  });
  engine.edges_examined += csr.arc_count();
  return degrees;
}

template <class Degree>
Answer compute_degrees(Engine& engine) {
  Array<Degree> out_degrees = count_arcs<Degree>(engine, Direction::out);
  if (!engine.fragment().description.directed) {
    return {out_degrees.share(), out_degrees.share(), out_degrees.share()};
  }
  Array<Degree> in_degrees = count_arcs<Degree>(engine, Direction::in);
  Array<Degree> totals = tabulate_array(engine.pool(), in_degrees.size(), [&](std::size_t v) {
    return in_degrees[v] + out_degrees[v];
  });
  return {std::move(totals), std::move(in_degrees), std::move(out_degrees)};
}

Answer compute_degree(Engine& engine, const Parameters& parameters, const Sources&) {
  return parameters.weighted ? compute_degrees<double>(engine)
                             : compute_degrees<std::uint64_t>(engine);
}

}  // namespace

AlgorithmSpec make_degree_spec() {
  return {.name = "degree",
          .compute = compute_degree,
          .weights = Use::if_given,
          .summary = "Degree, in-degree and out-degree",
          .columns = {{"value"}, {"in_degree"}, {"out_degree"}},
          .allows_negative_weights = true};
}

}  // namespace hubwire
