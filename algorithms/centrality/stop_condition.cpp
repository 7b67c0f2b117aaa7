#include "algorithms/centrality/stop_condition.hpp"

#include <fmt/format.h>

#include "platform/error.hpp"

namespace hubwire {

bool StopCondition::is_met(std::uint64_t completed_count, double change) const {
  if (iteration_count_) return completed_count >= *iteration_count_;
  if (change < tolerance_) return true;
  if (completed_count < kMaxIterationCount) return false;
  throw RunError(fmt::format("{} still changed by {:.3g} after {} rounds; {}", algorithm_name_,
                             change, completed_count, remedy_));
}

OptionSpec make_tolerance_option(std::string_view default_value) {
  return {.name = "tolerance",
          .type = OptionType::real,
          .help = "Stop once an iteration's summed change is below this",
          .default_value = default_value,
          .is_min_exclusive = true};
}

std::vector<OptionSpec> add_stop_options(std::vector<OptionSpec> options,
                                         std::string_view default_tolerance) {
  options.emplace_back(make_tolerance_option(default_tolerance)).excludes = "iterations";
  options.push_back(make_iterations_option());
  return options;
}

OptionSpec make_damping_option() {
  return {.name = "damping",
          .type = OptionType::real,
          .help = "Probability that the random walk follows an edge",
          .default_value = "0.85",
          .max = 1};
}

}  // namespace hubwire
