// HITS. An authority's score is proportional to the sum of its in-neighbors' hub scores, and a
// hub's to the sum of its out-neighbors' authority scores. Each kind sums to 1.

#include "algorithms/algorithm.hpp"
#include "algorithms/centrality/dominant_eigenvector.hpp"
#include "core/operators/multiply_matrix.hpp"
#include "core/operators/reductions.hpp"

namespace hubwire {
namespace {

/// All zeros, as in a graph without edges, become equal scores.
void normalize_sum(const Engine& engine, VertexArray<double>& scores) {
  const double sum = reduce_vertices(engine, [&](std::size_t vertex) { return scores[vertex]; });
  if (sum > 0) return divide_values(engine, scores, sum);
  scores = VertexArray<double>(engine, 1 / static_cast<double>(engine.fragment().total_vertices()));
}

Answer compute_hits(Engine& engine, const Parameters& parameters, const Sources&) {
  MatrixMultiplier in_edges(engine, Direction::in, parameters.weighted);
  MatrixMultiplier out_edges(engine, Direction::out, parameters.weighted);
  VertexArray<double> authorities(engine);
  const auto update_hubs = [&](Array<double>& hubs, Array<double>& next_hubs) {
    in_edges.multiply(hubs, authorities);
    out_edges.multiply(authorities, next_hubs);
  };
  VertexArray<double> hubs =
      find_dominant_eigenvector(engine, update_hubs, 0, true, StopCondition(parameters, "HITS"));
  in_edges.multiply(hubs, authorities);
  // This makes the hub score of a vertex without out-edges exactly zero.
  if (!parameters.has_value("iterations")) out_edges.multiply(authorities, hubs);
  normalize_sum(engine, hubs);
  normalize_sum(engine, authorities);
  return {std::move(hubs), std::move(authorities)};
}

}  // namespace

AlgorithmSpec make_hits_spec() {
  return {.name = "hits",
          .compute = compute_hits,
          .weights = Use::if_given,
          .summary = "Hub and authority scores",
          .options = add_stop_options({}, "1e-8"),
          .columns = {{"hub"}, {"authority"}},
          .expected_rounds = 30,
          .uses_mirrors = true};
}

}  // namespace hubwire
