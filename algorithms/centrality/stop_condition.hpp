#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "algorithms/options.hpp"

namespace hubwire {

/// `--tolerance` or `--iterations`, for an algorithm that converges.
class StopCondition {
 public:
  static constexpr std::uint64_t kMaxIterationCount = 10'000;

  /// `remedy` ends the error message if the algorithm does not converge.
  StopCondition(const Parameters& parameters, std::string_view algorithm_name,
                std::string_view remedy = "raise --tolerance or give --iterations")
      : iteration_count_(parameters.find_count("iterations")),
        tolerance_(parameters.get_real("tolerance")),
        algorithm_name_(algorithm_name),
        remedy_(remedy) {}

  bool has_fixed_count() const { return iteration_count_.has_value(); }
  double get_tolerance() const { return tolerance_; }

  /// Throws RunError if `change` is still too large after kMaxIterationCount iterations.
  bool is_met(std::uint64_t completed_count, double change) const;

 private:
  std::optional<std::uint64_t> iteration_count_;
  double tolerance_;
  std::string_view algorithm_name_;
  std::string_view remedy_;
};

/// `options`, followed by the two that StopCondition reads.
std::vector<OptionSpec> add_stop_options(std::vector<OptionSpec> options,
                                         std::string_view default_tolerance);

OptionSpec make_tolerance_option(std::string_view default_value);
OptionSpec make_damping_option();

}  // namespace hubwire
