#include "core/operators/extrapolation.hpp"

#include <cmath>
#include <numeric>

#include "core/operators/reductions.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {

const double* Extrapolation::advance(double change,
                                     absl::FunctionRef<void(std::span<double>)> copy_iterate) {
  const double ratio = change / std::exchange(last_change_, change);
  is_active_ |= ratio > kSlowConvergenceRatio && ratio < 1;
  if (!is_active_ || is_disabled_) return nullptr;
  Array<double>& iterate = iterates_[iterate_count_++];
  if (iterate.empty()) iterate = Array<double>(engine_.fragment().owned_count + 1);
  copy_iterate(iterate.span().first(iterate.size() - 1));
  if (iterate_count_ < iterates_.size()) return nullptr;

  const Coefficients coefficients = find_coefficients();
  is_disabled_ = !(change < std::exchange(last_extrapolated_change_, change)) ||
                 !std::isfinite(std::reduce(coefficients.begin(), coefficients.end()));
  if (is_disabled_) return nullptr;
  for_each_vertex(engine_, [&](std::size_t vertex) {
    // Adding to the last iterate leaves a converged value exactly as it is.
    const double last = iterates_.back()[vertex];
    double correction = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i + 1 < kDifferenceCount; ++i) {
      correction += coefficients[i] * (iterates_[i + 1][vertex] - last);
    }
    iterates_[0][vertex] = last + correction;
  });
  iterate_count_ = 1;
  return iterates_[0].data();
}

Extrapolation::Coefficients Extrapolation::find_coefficients() const {
  constexpr std::size_t kSize = kDifferenceCount;
  using Triangle = std::array<double, kSize*(kSize + 1) / 2>;
  const auto add_triangles = [](Triangle a, const Triangle& b) {
    std::ranges::transform(a, b, a.begin(), std::plus());
    return a;
  };
  const auto sum_products = [&](std::size_t begin, std::size_t end) {
    Triangle sums{};
    for (std::size_t vertex = begin; vertex < end; ++vertex) {
      Coefficients differences;
      std::size_t entry = 0;
#pragma GCC unroll 5
      for (std::size_t i = 0; i < kSize; ++i) {
        differences[i] = iterates_[i + 1][vertex] - iterates_[i][vertex];
#pragma GCC unroll 5
        for (std::size_t j = 0; j <= i; ++j) sums[entry++] += differences[i] * differences[j];
      }
    }
    return sums;
  };
  const Triangle gram =
      reduce_ranks(engine_,
                   engine_.pool().parallel_reduce(engine_.fragment().owned_count, Triangle{},
                                                  sum_products, add_triangles),
                   add_triangles);

  // Solves gram * x = 1. Regularisation bounds the effect of rounding, which varies with the ranks.
  constexpr double kRegularization = 1e-7;
  std::array<Coefficients, kSize> matrix;
  for (std::size_t i = 0, entry = 0; i < kSize; ++i) {
    for (std::size_t j = 0; j <= i; ++j) matrix[i][j] = matrix[j][i] = gram[entry++];
    matrix[i][i] *= 1 + kRegularization;
  }
  Coefficients solution;
  solution.fill(1);
  for (std::size_t pivot = 0; pivot < kSize; ++pivot) {
    for (std::size_t row = 0; row < kSize; ++row) {
      const double factor = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t column = 0; column < kSize; ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
      solution[row] -= factor * solution[pivot];
    }
  }
  for (std::size_t i = 0; i < kSize; ++i) solution[i] /= matrix[i][i];
  const double total = std::reduce(solution.begin(), solution.end());
  for (double& coefficient : solution) coefficient /= total;
  return solution;
}

}  // namespace hubwire
