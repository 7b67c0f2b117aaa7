#pragma once

#include <cmath>

namespace hubwire {

/// The weights of Chebyshev acceleration of a linear fixed-point iteration x = G(x) whose
/// eigenvalues are real and at most `spectral_radius` in size. After one plain step, the next
/// iterate is `previous + weight * (G(current) - previous)`. It needs no inner products.
class ChebyshevWeights {
 public:
  explicit ChebyshevWeights(double spectral_radius) : radius_(spectral_radius) {}

  double take_next() { return weight_ = 1 / (1 - radius_ * radius_ * weight_ / 4); }

 private:
  double radius_;
  double weight_ = 2;
};

/// Whether the weights beat plain iteration, in which the change shrinks by `observed_ratio`.
inline bool is_chebyshev_faster(double spectral_radius, double observed_ratio) {
  return observed_ratio > spectral_radius / (1 + std::sqrt(1 - spectral_radius * spectral_radius));
}

}  // namespace hubwire
