#include "algorithms/centrality/dominant_eigenvector.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"

namespace hubwire {
namespace {

/// Sums each of the numbers that `get_terms(vertex)` returns over all vertices.
template <class GetTerms>
auto sum_terms(const Engine& engine, const GetTerms& get_terms) {
  using Terms = decltype(get_terms(std::size_t{0}));
  const Terms sums = reduce_vertices(engine, get_terms, [](Terms a, const Terms& b) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < a.size(); ++i) a[i] += b[i];
    return a;
  });
  for (const double sum : sums) {
    if (!std::isfinite(sum)) throw RunError("the centralities overflow; scale the weights down");
  }
  return sums;
}

void iterate_powers(Engine& engine, ApplyMatrix apply_matrix, double shift,
                    const StopCondition& stop, VertexArray<double>& vector) {
  VertexArray<double> next(engine);
  double change = std::numeric_limits<double>::infinity();
  run_iterations(
      engine, {[&] { return std::vector<VertexColumn>{vector}; }}, [&](std::uint64_t iteration) {
        if (stop.is_met(iteration, change)) return false;
        apply_matrix(vector, next);
        const double norm = std::sqrt(sum_terms(engine, [&](std::size_t v) {
          next[v] += shift * vector[v];
          return std::array{next[v] * next[v]};
        })[0]);
        if (norm == 0) return false;
        const auto [difference, sum] = sum_terms(engine, [&, scale = 1 / norm](std::size_t v) {
          next[v] *= scale;
          return std::array{std::abs(next[v] - vector[v]), next[v]};
        });
        change = difference / sum;
        std::swap(vector, next);
        return true;
      });
}

/// Each step rotates the unit vector in the plane of itself and the search direction, which is
/// orthogonal to it, to the maximum of the Rayleigh quotient.
class RayleighMaximizer {
 public:
  RayleighMaximizer(Engine& engine, ApplyMatrix apply_matrix, VertexArray<double>& vector)
      : engine_(engine),
        apply_matrix_(apply_matrix),
        vector_(vector),
        product_(engine),
        residual_(engine, 0),
        direction_(engine, 0),
        direction_product_(engine, 0) {}

  /// Returns the relative residual.
  double advance() {
    double angle = 0;
    double direction_norm = 1;
    double eigenvalue = 0;
    if (residual_square_ == 0) {
      apply_matrix_(vector_, product_);
      eigenvalue = sum_terms(
          engine_, [&](std::size_t v) { return std::array{vector_[v] * product_[v]}; })[0];
    } else {
      apply_matrix_(direction_, direction_product_);
      const auto [xx, xax, dd, dax, dad] = sum_terms(engine_, [&](std::size_t v) {
        return std::array{vector_[v] * vector_[v], vector_[v] * product_[v],
                          direction_[v] * direction_[v], direction_[v] * product_[v],
                          direction_[v] * direction_product_[v]};
      });
      direction_norm = std::sqrt(dd / xx);
      const double off_diagonal = dax / std::sqrt(dd * xx);
      const double half_gap = (xax / xx - dad / dd) / 2;
      angle = std::atan2(off_diagonal, half_gap) / 2;
      eigenvalue = xax / xx - half_gap + std::hypot(half_gap, off_diagonal);
    }
    return rotate(std::cos(angle), std::sin(angle) / direction_norm, eigenvalue);
  }

 private:
  double rotate(double keep, double step, double eigenvalue) {
    const auto sums = sum_terms(engine_, [&](std::size_t v) {
      vector_[v] = keep * vector_[v] + step * direction_[v];
      product_[v] = keep * product_[v] + step * direction_product_[v];
      const double residual = product_[v] - eigenvalue * vector_[v];
      return std::array{
          residual * residual,        residual * std::exchange(residual_[v], residual),
          std::abs(residual),         std::abs(product_[v]),
          direction_[v] * vector_[v], residual * vector_[v]};
    });
    const auto [square, overlap, residual_sum, product_sum, direction_overlap, residual_overlap] =
        sums;
    // The Polak-Ribiere weight, which restarts the search by itself when it stalls.
    const double weight =
        residual_square_ == 0 ? 0 : std::max(0.0, (square - overlap) / residual_square_);
    residual_square_ = square;
    const double parallel_part = residual_overlap + weight * direction_overlap;
    for_each_vertex(engine_, [&](std::size_t v) {
      direction_[v] = residual_[v] + weight * direction_[v] - parallel_part * vector_[v];
    });
    return square == 0 ? 0 : residual_sum / product_sum;
  }

  Engine& engine_;
  ApplyMatrix apply_matrix_;
  VertexArray<double>& vector_;
  VertexArray<double> product_;
  VertexArray<double> residual_;
  VertexArray<double> direction_;
  VertexArray<double> direction_product_;
  /// Zero before the first step.
  double residual_square_ = 0;
};

}  // namespace

VertexArray<double> find_dominant_eigenvector(Engine& engine, ApplyMatrix apply_matrix,
                                              double shift, bool is_symmetric,
                                              const StopCondition& stop) {
  const auto vertex_count = static_cast<double>(engine.fragment().total_vertices());
  VertexArray<double> vector(engine, 1 / std::sqrt(vertex_count));
  if (!is_symmetric || stop.has_fixed_count()) {
    iterate_powers(engine, apply_matrix, shift, stop, vector);
    return vector;
  }
  RayleighMaximizer maximizer(engine, apply_matrix, vector);
  run_iterations(
      engine, {[&] { return std::vector<VertexColumn>{vector}; }},
      [&](std::uint64_t iteration) { return !stop.is_met(iteration + 1, maximizer.advance()); });
  // The sign is arbitrary, and an item that tends to zero may have either.
  for_each_vertex(engine, [&](std::size_t v) { vector[v] = std::abs(vector[v]); });
  return vector;
}

void divide_values(const Engine& engine, Array<double>& values, double divisor) {
  for_each_vertex(engine, [&](std::size_t vertex) { values[vertex] /= divisor; });
}

double compute_euclidean_norm(const Engine& engine, const Array<double>& values) {
  return std::sqrt(
      sum_terms(engine, [&](std::size_t v) { return std::array{values[v] * values[v]}; })[0]);
}

}  // namespace hubwire
