#pragma once

#include <absl/functional/function_ref.h>

#include <cmath>
#include <cstdint>
#include <span>

#include "core/engine.hpp"
#include "core/program.hpp"
#include "platform/hot.hpp"

namespace hubwire {
namespace diffusion_internal {

struct Totals {
  double change = 0;
  /// The values of the vertices without out-edges.
  double dangling_mass = 0;

  Totals operator+(const Totals& other) const {
    return {change + other.change, dangling_mass + other.dangling_mass};
  }
};

/// Consecutive owned vertices whose sums are complete. A value is stored as its contribution, which
/// is what one out-edge carries, so that a round reads one array and writes another.
struct Rows {
  LocalId first;
  std::span<const double> sums;
  const double* contributions;
  /// May be where the sums are, if `chebyshev_weight` is 1. Otherwise it holds the iterate before
  /// `contributions` on entry.
  double* next_contributions;
  const std::uint32_t* out_degrees;
  double dangling_mass;
  double chebyshev_weight;
};

/// A dangling vertex's contribution is its whole value.
inline double get_divisor(std::uint32_t out_degree) {
  return out_degree + (out_degree == 0 ? 1U : 0U);
}

/// `program` is a copy, which cannot alias the sums, so that its fields stay in registers.
template <bool kIsAccelerated, class Program>
HUBWIRE_HOT Totals update_rows(Rows rows, Program program) {
  double change = 0;
  double dangling_mass = 0;
  const double* const sums = rows.sums.data();
  const std::size_t count = rows.sums.size();
#pragma omp simd reduction(+ : change, dangling_mass)
  for (std::size_t i = 0; i < count; ++i) {
    double value = program.apply(rows.first + i, sums[i], rows.dangling_mass);
    const double divisor = get_divisor(rows.out_degrees[i]);
    change += std::abs(value - rows.contributions[i] * divisor);
    if constexpr (kIsAccelerated) {
      const double previous = rows.next_contributions[i] * divisor;
      value = previous + rows.chebyshev_weight * (value - previous);
    }
    dangling_mass += value * (rows.out_degrees[i] == 0 ? 1 : 0);
    rows.next_contributions[i] = value / divisor;
  }
  return {change, dangling_mass};
}

/// A Diffusing program without its type.
struct ErasedProgram {
  absl::FunctionRef<void(LocalId first, std::span<double> values)> write_initial_values;
  absl::FunctionRef<Totals(const Rows&)> update_rows;
  absl::FunctionRef<bool(std::uint64_t rounds, double change)> is_finished;
  double contraction_factor;
};

Array<double> run_diffusion(Engine& engine, const ErasedProgram& program, bool weighted);

}  // namespace diffusion_internal

/// Runs `program` until it has finished, and returns the owned vertices' values. Collective.
template <Diffusing Program>
Array<double> diffuse(Engine& engine, const Program& program, bool weighted) {
  using namespace diffusion_internal;
  constexpr bool kCanAccelerate = requires { program.get_contraction_factor(); };
  const auto write_initial_values = [&](LocalId first, std::span<double> values) {
    for (double& value : values) value = program.initial(first++);
  };
  const auto update = [&](const Rows& rows) {
    return rows.chebyshev_weight == 1 ? update_rows<false>(rows, program)
                                      : update_rows<kCanAccelerate>(rows, program);
  };
  const auto is_finished = [&](std::uint64_t rounds, double change) {
    return program.finished(rounds, change);
  };
  double contraction_factor = 1;
  if constexpr (kCanAccelerate) contraction_factor = program.get_contraction_factor();
  return run_diffusion(engine, {write_initial_values, update, is_finished, contraction_factor},
                       weighted);
}

}  // namespace hubwire
