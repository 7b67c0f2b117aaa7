#include "algorithms/algorithm.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace hubwire {
namespace {

/// A member of Parameters that lists vertices.
struct VertexListOption {
  std::string_view name;
  std::string_view flags;
  Use AlgorithmSpec::*use;
  std::vector<std::string> Parameters::*external_ids;
};

constexpr std::array kVertexListOptions = {
    VertexListOption{"source", "--source or --sources", &AlgorithmSpec::sources,
                     &Parameters::sources},
    VertexListOption{"target", "--target or --targets", &AlgorithmSpec::targets,
                     &Parameters::targets},
    VertexListOption{"pair", "--pairs", &AlgorithmSpec::pairs, &Parameters::pairs}};

}  // namespace

const OptionSpec* AlgorithmSpec::find_option(std::string_view option_name) const {
  const auto found = std::ranges::find(options, option_name, &OptionSpec::name);
  return found == options.end() ? nullptr : &*found;
}

void validate_parameters(std::span<const AlgorithmSpec> algorithms, const Parameters& given) {
  const auto require_taken = [&](std::string_view name, std::string_view flags, const auto& takes) {
    if (std::ranges::any_of(algorithms, takes)) return;
    std::vector<std::string_view> names(algorithms.size());
    std::ranges::transform(algorithms, names.begin(), &AlgorithmSpec::name);
    throw InputError(fmt::format("{} takes no {}; remove {}", fmt::join(names, ","), name, flags));
  };
  for (const VertexListOption& list : kVertexListOptions) {
    if ((given.*list.external_ids).empty()) continue;
    require_taken(list.name, list.flags, [&](const AlgorithmSpec& algorithm) {
      return algorithm.*list.use != Use::never;
    });
  }
  if (given.weighted) {
    require_taken("weights", "--weighted",
                  [](const AlgorithmSpec& algorithm) { return algorithm.weights != Use::never; });
  }
  for (const auto& option : given.options) {
    require_taken(option.first, "--" + option.first, [&](const AlgorithmSpec& algorithm) {
      return algorithm.find_option(option.first) != nullptr;
    });
  }
}

Parameters bind_parameters(const AlgorithmSpec& algorithm, const Parameters& given,
                           bool is_weight_column_named) {
  Parameters bound;
  bound.weighted = (given.weighted && algorithm.weights != Use::never) ||
                   (is_weight_column_named && algorithm.weights == Use::if_named);
  for (const VertexListOption& list : kVertexListOptions) {
    if (algorithm.*list.use != Use::never) bound.*list.external_ids = given.*list.external_ids;
    if (algorithm.*list.use == Use::always && (given.*list.external_ids).empty()) {
      throw InputError(
          fmt::format("{} needs a {}: give {}", algorithm.name, list.name, list.flags));
    }
  }
  for (const OptionSpec& option : algorithm.options) {
    const std::string name(option.name);
    if (const auto text = given.options.find(name); text != given.options.end()) {
      if (given.options.contains(option.excludes)) {
        throw InputError(fmt::format("--{} and --{} exclude each other; give one of them",
                                     option.excludes, name));
      }
      bound.values[name] = option.parse(text->second);
      bound.options[name] = format_option_value(bound.values[name]);
    } else if (option.is_required) {
      throw InputError(fmt::format("{} needs --{}", algorithm.name, name));
    } else if (!option.default_value.empty()) {
      bound.values[name] = option.parse(option.default_value);
    }
  }
  return bound;
}

}  // namespace hubwire
