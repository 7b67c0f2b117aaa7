// Katz centrality: the solution of x = alpha * A'x + 1, scaled to Euclidean norm 1.
//
// The series converges only if alpha is below the reciprocal of A's spectral radius. A positive
// vector whose residual is everywhere below 1 proves that it is, so that is required in the end.

#include <fmt/format.h>

#include <cmath>

#include "algorithms/algorithm.hpp"
#include "algorithms/centrality/dominant_eigenvector.hpp"
#include "core/operators/extrapolation.hpp"
#include "core/operators/multiply_matrix.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"

namespace hubwire {
namespace {

struct KatzTotals {
  double change = 0;
  double max_change = 0;
  double min_value = 1;
  double max_value = 1;

  KatzTotals operator+(const KatzTotals& other) const {
    return {change + other.change, std::max(max_change, other.max_change),
            std::min(min_value, other.min_value), std::max(max_value, other.max_value)};
  }
};

Answer compute_katz(Engine& engine, const Parameters& parameters, const Sources&) {
  const double alpha = parameters.get_real("alpha");
  const StopCondition stop(parameters, "Katz centrality",
                           "it diverges or is close to it, so lower --alpha");
  const auto vertex_count =
      static_cast<double>(std::max<std::uint64_t>(engine.fragment().total_vertices(), 1));
  MatrixMultiplier matrix(engine, Direction::in, parameters.weighted);
  VertexArray<double> values(engine, 1);
  VertexArray<double> next_values(engine);
  Extrapolation extrapolation(engine);
  const auto update_rows = [&](LocalId first, std::span<const double> sums) {
    KatzTotals totals;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double value = alpha * sums[i] + 1;
      const double change = std::abs(value - values[first + i]);
      totals = totals + KatzTotals{change, change, values[first + i], value};
      next_values[first + i] = value;
    }
    return totals;
  };
  KatzTotals totals;
  run_iterations(
      engine, {[&] { return std::vector<VertexColumn>{values}; }}, [&](std::uint64_t iteration) {
        if (stop.has_fixed_count() && stop.is_met(iteration, 0)) return false;
        totals = matrix.multiply<KatzTotals>(values, next_values, update_rows);
        std::swap(values, next_values);
        const bool is_residual_small = totals.max_change < 0.5;
        const bool is_finished = stop.is_met(
            iteration + 1, is_residual_small ? totals.change / vertex_count
                                             : std::max(totals.max_change, stop.get_tolerance()));
        if (!std::isfinite(totals.change) || (is_finished && totals.min_value <= 0)) {
          throw RunError(
              fmt::format("Katz centrality diverges with --alpha {}; it must be below 1 over the "
                          "largest eigenvalue of the adjacency matrix",
                          alpha));
        }
        if (is_finished || stop.has_fixed_count()) return !is_finished;
        const double* const extrapolated =
            extrapolation.advance(totals.change, [&](std::span<double> copy) {
              for_each_vertex(engine, [&](std::size_t v) { copy[v] = values[v]; });
            });
        if (extrapolated != nullptr)
          for_each_vertex(engine, [&](std::size_t v) { values[v] = extrapolated[v]; });
        return true;
      });
  // The squares might overflow otherwise.
  divide_values(engine, values, totals.max_value);
  divide_values(engine, values, compute_euclidean_norm(engine, values));
  return values;
}

}  // namespace

AlgorithmSpec make_katz_spec() {
  const OptionSpec alpha{.name = "alpha",
                         .type = OptionType::real,
                         .help = "Katz's attenuation factor for each edge of a walk",
                         .default_value = "0.1"};
  return {.name = "katz",
          .compute = compute_katz,
          .weights = Use::if_given,
          .summary = "Katz centrality",
          .options = add_stop_options({alpha}, "1e-6"),
          .expected_rounds = 20,
          .uses_mirrors = true};
}

}  // namespace hubwire
