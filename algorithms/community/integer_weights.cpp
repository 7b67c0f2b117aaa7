#include "algorithms/community/integer_weights.hpp"

#include <atomic>
#include <cmath>

#include "core/operators/reductions.hpp"
#include "core/operators/row_chunks.hpp"

namespace hubwire {
namespace {

/// The power of two by which to scale the weights, so that all their sums are exact as doubles.
int choose_weight_exponent(Engine& engine, std::span<const EdgeChunk> records) {
  struct WeightTotals {
    double sum = 0;
    double max = 0;
  };
  const auto combine = [](WeightTotals a, WeightTotals b) {
    return WeightTotals{a.sum + b.sum, std::max(a.max, b.max)};
  };
  const LocalId owned_count = engine.fragment().owned_count;
  const auto sum_chunk = [&](std::size_t index, std::size_t) {
    WeightTotals totals;
    for (std::size_t i = 0; i < records[index].size(); ++i) {
      const double weight = records[index].weights[i];
      if (!(weight >= 0)) throw InputError("the graph has a negative or NaN weight");
      if (records[index].narrow[i].source < owned_count) totals = combine(totals, {weight, weight});
    }
    return totals;
  };
  const WeightTotals totals = reduce_ranks(
      engine, engine.pool().parallel_reduce(records.size(), WeightTotals{}, sum_chunk, combine, 1),
      combine);
  if (!std::isfinite(2 * totals.sum))
    throw InputError("the edge weights sum to infinity; scale them down");
  if (totals.max == 0) return 0;
  // The sum's rounding varies with the ranks. The factor keeps round sums off a power of two.
  return std::min(49 - std::ilogb(1.37 * totals.sum), 35 - std::ilogb(totals.max));
}

std::int64_t scale_weight(double weight, int exponent) {
  return weight > 0 ? std::max<std::int64_t>(std::llrint(std::ldexp(weight, exponent)), 1) : 0;
}

}  // namespace

IntegerWeightedGraph make_integer_weighted_graph(Engine& engine) {
  const bool is_weighted = engine.fragment().description.weighted;
  const Csr& csr = engine.graph.get_csr(
      {Direction::both, is_weighted ? WeightMerge::sum : WeightMerge::none}, engine.context);
  IntegerWeightedGraph graph{WeightedRows::share_lists(csr), VertexArray<std::int64_t>(engine, 0)};
  std::span<const EdgeChunk> records;
  if (is_weighted || csr.counts.self_loops > 0) records = engine.graph.get_records(engine.context);
  const int exponent = is_weighted ? choose_weight_exponent(engine, records) : 0;
  engine.pool().parallel_for_tasks(
      csr.counts.self_loops > 0 ? records.size() : 0, [&](std::size_t index, int) {
        const EdgeChunk& chunk = records[index];
        for (std::size_t i = 0; i < chunk.size(); ++i) {
          if (chunk.narrow[i].source != chunk.narrow[i].target) continue;
          const std::atomic_ref volume(graph.volumes[chunk.narrow[i].source]);
          if (is_weighted) {
            volume.fetch_add(2 * scale_weight(chunk.weights[i], exponent),
                             std::memory_order_relaxed);
          } else {
            volume.store(2, std::memory_order_relaxed);
          }
        }
      });
  if (is_weighted) graph.rows.weights = Array<std::int64_t>(csr.neighbors.size());
  for_each_row_chunk(engine.pool(), csr.offsets.span(), [&](LocalId begin, LocalId end, int) {
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      if (!is_weighted) {
        graph.volumes[vertex] += static_cast<std::int64_t>(csr.degree(vertex));
        continue;
      }
      for (std::uint64_t arc = csr.offsets[vertex]; arc < csr.offsets[vertex + 1]; ++arc) {
        graph.volumes[vertex] += graph.rows.weights[arc] = scale_weight(csr.weights[arc], exponent);
      }
    }
  });
  update_ghosts(engine, graph.volumes);
  graph.total_volume =
      reduce_vertices(engine, [&](LocalId vertex) { return graph.volumes[vertex]; });
  return graph;
}

}  // namespace hubwire
