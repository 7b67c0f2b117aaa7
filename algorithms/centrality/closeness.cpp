// Closeness and harmonic centrality, from the distances to each vertex. A search from a source adds
// one term at every vertex that it reaches, so a sample of sources estimates all values at once.

#include <bit>
#include <cstdint>
#include <utility>

#include "algorithms/algorithm.hpp"
#include "algorithms/centrality/source_sampling.hpp"
#include "core/multi_source/batched_distances.hpp"

namespace hubwire {
namespace {

/// Calls `add(vertex, source_count, distance)` for the sources that reach each owned vertex, itself
/// included. `totals` is all that `add` writes.
template <class Add>
void add_source_distances(Engine& engine, const Parameters& parameters, const SourceList& sources,
                          VertexColumn totals, const Add& add) {
  BatchedDistances distances(
      engine, sources,
      {.is_weighted = parameters.weighted && engine.fragment().description.weighted});
  run_source_batches(engine, sources, {totals}, [&](std::uint64_t first) {
    const std::size_t count = distances.search_batch(first);
    distances.for_each_distance([&](LocalId vertex, LaneMask lanes, double distance) {
      add(vertex, static_cast<double>(std::popcount(lanes)), distance);
    });
    return count;
  });
}

Answer compute_closeness(Engine& engine, const Parameters& parameters, const Sources& listed) {
  struct Totals {
    double source_count;
    double distance_sum;
  };
  const Fragment& fragment = engine.fragment();
  const SourceList sources = select_sources(engine, parameters, listed);
  VertexArray<Totals> totals(engine, {0, 0});
  add_source_distances(engine, parameters, sources, totals,
                       [all = totals.data()](LocalId vertex, double count, double distance) {
                         all[vertex].source_count += count;
                         all[vertex].distance_sum += count * distance;
                       });
  const auto get_closeness = [&](std::size_t vertex) {
    const auto [source_count, distance_sum] = totals[vertex];
    if (distance_sum == 0) return 0.0;
    const GlobalId global_id = fragment.global_ids[vertex];
    const double reaching_count = source_count - (sources.contains(global_id) ? 1 : 0);
    // Wasserman and Faust's factor is the fraction of the sources that reach the vertex.
    return reaching_count / distance_sum *
           (reaching_count / count_other_sources(sources, global_id));
  };
  return make_centrality_answer(tabulate_array(engine.pool(), fragment.owned_count, get_closeness),
                                sources, fragment);
}

Answer compute_harmonic(Engine& engine, const Parameters& parameters, const Sources& listed) {
  const Fragment& fragment = engine.fragment();
  const SourceList sources = select_sources(engine, parameters, listed);
  VertexArray<double> sums(engine, 0);
  add_source_distances(engine, parameters, sources, sums,
                       [all = sums.data()](LocalId vertex, double count, double distance) {
                         if (distance > 0) all[vertex] += count / distance;
                       });
  const auto other_vertex_count = static_cast<double>(fragment.total_vertices()) - 1;
  for_each_vertex(engine, [&](LocalId vertex) {
    if (sums[vertex] == 0) return;
    sums[vertex] *= other_vertex_count / count_other_sources(sources, fragment.global_ids[vertex]);
  });
  return make_centrality_answer(std::move(sums), sources, fragment);
}

}  // namespace

AlgorithmSpec make_closeness_spec() {
  return {.name = "closeness",
          .compute = compute_closeness,
          .weights = Use::if_given,
          .summary = "Reciprocal of the mean distance from other vertices, scaled by reachability",
          .options = {make_samples_option(), make_seed_option()},
          .expected_rounds = 20};
}

AlgorithmSpec make_harmonic_spec() {
  return {.name = "harmonic",
          .compute = compute_harmonic,
          .weights = Use::if_given,
          .summary = "Sum of the reciprocal distances from other vertices",
          .options = {make_samples_option(), make_seed_option()},
          .expected_rounds = 20};
}

}  // namespace hubwire
