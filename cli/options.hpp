#pragma once

#include <CLI/App.hpp>
#include <charconv>
#include <map>
#include <string>

#include "job/load.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

/// Adds an option that takes a decimal number from `min_value` to `max_value`. CLI11's own
/// conversion would read 010 as eight and -1 as a huge count.
template <class Target>
CLI::Option* add_count_option(CLI::App& command, const std::string& name, Target& target,
                              std::uint64_t min_value, std::uint64_t max_value,
                              const std::string& help) {
  const auto store_value = [=, &target](const std::string& text) {
    std::uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || *end != '\0' || count < min_value || count > max_value) {
      throw CLI::ValidationError(name, "'" + text + "' is not a whole number from " +
                                           std::to_string(min_value) + " to " +
                                           std::to_string(max_value));
    }
    target = count;
  };
  return command.add_option_function<std::string>(name, store_value, help)->type_name("N");
}

/// Adds an option that takes one of the names in `choices`.
template <class T>
CLI::Option* add_choice_option(CLI::App& command, const std::string& name, T& target,
                               const std::vector<std::pair<std::string, T>>& choices,
                               const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto store_value = [=, &target](const std::string& text) {
    const auto match = std::find_if(choices.begin(), choices.end(),
                                    [&](const auto& choice) { return choice.first == text; });
    if (match == choices.end()) throw CLI::ValidationError(name, "'" + text + "' is not " + names);
    target = match->second;
  };
  return command.add_option_function<std::string>(name, store_value, help)->type_name(names);
}

/// The GRAPH argument, and how to read it.
void add_read_options(CLI::App& command, ReadOptions& options);
void add_placement_options(CLI::App& command, PlacementOptions& options);
void add_launch_options(CLI::App& command, LaunchOptions& options);

}  // namespace hubwire
