#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <limits>
#include <span>

#include "core/engine.hpp"

namespace hubwire {

/// Accelerates a linear fixed-point iteration by reduced rank extrapolation, which is Anderson
/// acceleration with restarts: every few iterations, it replaces the iterate by the affine
/// combination of the last ones that has the smallest residual. It acts only while convergence is
/// slow, and stops for good once an extrapolation has not helped.
class Extrapolation {
 public:
  explicit Extrapolation(const Engine& engine) : engine_(engine) {}

  /// Call it after each iteration with the summed `change`. `copy_iterate` writes the owned
  /// vertices' values. Returns the values to continue from, or null to continue as is. Collective.
  const double* advance(double change, absl::FunctionRef<void(std::span<double>)> copy_iterate);

 private:
  /// A change that shrinks by a larger factor than this repays the extra passes.
  static constexpr double kSlowConvergenceRatio = 0.6;
  static constexpr std::size_t kDifferenceCount = 5;
  using Coefficients = std::array<double, kDifferenceCount>;

  Coefficients find_coefficients() const;

  const Engine& engine_;
  std::array<Array<double>, kDifferenceCount + 1> iterates_;
  std::size_t iterate_count_ = 0;
  double last_change_ = std::numeric_limits<double>::infinity();
  double last_extrapolated_change_ = last_change_;
  bool is_active_ = false;
  bool is_disabled_ = false;
};

}  // namespace hubwire
