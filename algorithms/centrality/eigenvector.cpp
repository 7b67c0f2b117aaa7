// Eigenvector centrality: each vertex's value is proportional to the sum of its in-neighbors'.

#include "algorithms/algorithm.hpp"
#include "algorithms/centrality/dominant_eigenvector.hpp"
#include "core/operators/multiply_matrix.hpp"
#include "core/operators/reductions.hpp"

namespace hubwire {
namespace {

Answer compute_eigenvector(Engine& engine, const Parameters& parameters, const Sources&) {
  const StopCondition stop(parameters, "eigenvector centrality");
  MatrixMultiplier matrix(engine, Direction::in, parameters.weighted);
  const auto apply_matrix = [&](Array<double>& x, Array<double>& y) { matrix.multiply(x, y); };
  // The shift prevents oscillation on a periodic graph. With much smaller weights, a shift of 1
  // would make every change pass for convergence, so it follows the mean weight.
  double shift = 1;
  if (parameters.weighted && !stop.has_fixed_count()) {
    VertexArray<double> ones(engine, 1);
    VertexArray<double> degrees(engine);
    apply_matrix(ones, degrees);
    shift = reduce_vertices(engine, [&](std::size_t v) { return degrees[v]; }) /
            static_cast<double>(engine.fragment().total_record_count + 1);
  }
  const bool is_symmetric = !engine.fragment().description.directed;
  return find_dominant_eigenvector(engine, apply_matrix, shift, is_symmetric, stop);
}

}  // namespace

AlgorithmSpec make_eigenvector_spec() {
  return {.name = "eigenvector",
          .compute = compute_eigenvector,
          .weights = Use::if_given,
          .summary = "Eigenvector centrality",
          .options = add_stop_options({}, "1e-6"),
          .expected_rounds = 30,
          .uses_mirrors = true};
}

}  // namespace hubwire
