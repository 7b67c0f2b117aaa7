#include "core/diffusion.hpp"

#include <limits>
#include <optional>

#include "core/operators/chebyshev.hpp"
#include "core/operators/extrapolation.hpp"
#include "core/operators/multiply_matrix.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"

namespace hubwire::diffusion_internal {
namespace {

/// Converts `count` values to contributions in place, and returns their dangling mass.
HUBWIRE_HOT double convert_to_contributions(double* values, const std::uint32_t* out_degrees,
                                            std::size_t count) {
  double dangling_mass = 0;
#pragma omp simd reduction(+ : dangling_mass)
  for (std::size_t i = 0; i < count; ++i) {
    dangling_mass += values[i] * (out_degrees[i] == 0 ? 1 : 0);
    values[i] /= get_divisor(out_degrees[i]);
  }
  return dangling_mass;
}

class Diffusion {
 public:
  Diffusion(Engine& engine, const ErasedProgram& program, bool weighted)
      : engine_(engine),
        program_(program),
        tiles_(engine.graph.get_tiles(weighted, engine.context)),
        multiplier_(engine, tiles_),
        contributions_(engine),
        next_contributions_(engine),
        extrapolation_(engine) {}

  Array<double> run() {
    initialize_values(program_.write_initial_values);
    Array<double> saved;
    const auto get_columns = [&] {
      saved = Array<double>(engine_.fragment().owned_count);
      copy_values(saved.span());
      return std::vector<VertexColumn>{saved};
    };
    // Acceleration would gain no measurable time on a smaller graph.
    constexpr std::uint64_t kMinAcceleratedVertexCount = 4096;
    bool can_accelerate = program_.contraction_factor < 1 &&
                          engine_.fragment().total_vertices() >= kMinAcceleratedVertexCount;
    double change = std::numeric_limits<double>::infinity();
    run_iterations(engine_, {get_columns, [&] { set_values(saved.data()); }},
                   [&](std::uint64_t round) {
                     if (std::isinf(change) && program_.is_finished(round, change)) return false;
                     const double last_change = std::exchange(change, run_round());
                     if (program_.is_finished(round + 1, change)) {
                       // Only after a plain round does the change bound the result's residual.
                       can_accelerate = false;
                       return std::exchange(chebyshev_, std::nullopt).has_value();
                     }
                     if (can_accelerate) accelerate(change, last_change);
                     return true;
                   });
    next_contributions_.truncate(engine_.fragment().owned_count);
    copy_values(next_contributions_.span());
    return std::move(next_contributions_);
  }

 private:
  void initialize_values(
      absl::FunctionRef<void(LocalId first, std::span<double> values)> write_values) {
    const auto initialize_range = [&](std::size_t begin, std::size_t end) {
      write_values(begin, contributions_.span().subspan(begin, end - begin));
      return convert_to_contributions(&contributions_[begin], &tiles_.out_degrees[begin],
                                      end - begin);
    };
    dangling_mass_ =
        reduce_ranks(engine_, engine_.pool().parallel_reduce(engine_.fragment().owned_count, 0.0,
                                                             initialize_range, std::plus()));
  }

  void set_values(const double* values) {
    initialize_values([=](LocalId first, std::span<double> range) {
      std::copy_n(values + first, range.size(), range.begin());
    });
  }

  void copy_values(std::span<double> values) const {
    for_each_vertex(engine_, [=, contributions = contributions_.data(),
                              out_degrees = tiles_.out_degrees.data()](std::size_t vertex) {
      values[vertex] = contributions[vertex] * get_divisor(out_degrees[vertex]);
    });
  }

  /// Returns the summed change.
  double run_round() {
    const double weight = chebyshev_ ? chebyshev_->take_next() : 1;
    const auto totals = multiplier_.multiply<Totals>(
        contributions_, chebyshev_ ? sums_ : next_contributions_,
        [&](LocalId first, std::span<const double> sums) {
          return program_.update_rows({first, sums, &contributions_[first],
                                       &next_contributions_[first], &tiles_.out_degrees[first],
                                       dangling_mass_, weight});
        });
    std::swap(contributions_, next_contributions_);
    dangling_mass_ = totals.dangling_mass;
    return totals.change;
  }

  /// An undirected graph's transition matrix has real eigenvalues, which Chebyshev weights need.
  void accelerate(double change, double last_change) {
    if (engine_.fragment().description.directed) {
      const double* const values =
          extrapolation_.advance(change, [&](std::span<double> iterate) { copy_values(iterate); });
      if (values != nullptr) set_values(values);
      return;
    }
    if (!chebyshev_ && is_chebyshev_faster(program_.contraction_factor, change / last_change)) {
      chebyshev_.emplace(program_.contraction_factor);
      sums_ = VertexArray<double>(engine_);
    }
  }

  Engine& engine_;
  const ErasedProgram& program_;
  const Tiles& tiles_;
  MatrixMultiplier multiplier_;
  VertexArray<double> contributions_;
  VertexArray<double> next_contributions_;
  double dangling_mass_ = 0;
  Extrapolation extrapolation_;
  std::optional<ChebyshevWeights> chebyshev_;
  /// Scratch for Chebyshev rounds, which read `next_contributions_`.
  VertexArray<double> sums_;
};

}  // namespace

Array<double> run_diffusion(Engine& engine, const ErasedProgram& program, bool weighted) {
  return Diffusion(engine, program, weighted).run();
}

}  // namespace hubwire::diffusion_internal
