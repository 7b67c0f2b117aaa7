#include "cli/algorithm_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "algorithms/registry.hpp"
#include "job/commands/command.hpp"

namespace hubwire {
namespace {

constexpr const char* kAlgorithmGroup = "Algorithm";

/// Values are stored as text, since their type and range depend on the algorithm.
void add_declared_option(CLI::App& command, const OptionSpec& option, Parameters& parameters) {
  const std::string name(option.name);
  if (command.get_option_no_throw("--" + name) != nullptr) return;
  const auto store = [name, &parameters](const std::string& text) {
    parameters.options[name] = text;
  };
  CLI::Option* added = nullptr;
  if (option.type == OptionType::flag) {
    added = command.add_flag_callback("--" + name, [store] { store("true"); });
  } else {
    added = command.add_option_function<std::string>("--" + name, store);
    added->type_name(option.type == OptionType::choice
                         ? fmt::to_string(fmt::join(option.choices, "|"))
                         : (option.type == OptionType::count ? "N" : "X"));
  }
  added->description(std::string(option.help))->group(kAlgorithmGroup);
}

}  // namespace

void add_algorithm_options(CLI::App& command, RunOptions& options) {
  Parameters& parameters = options.parameters;
  const auto add_vertex_list = [&](const std::string& name, std::vector<std::string>& ids,
                                   std::string& path) {
    command.add_option("--" + name, ids, "A " + name + " vertex; may be repeated")
        ->allow_extra_args(false)
        ->type_name("V")
        ->group(kAlgorithmGroup);
    command.add_option("--" + name + "s", path, "A file of " + name + " vertices, one per line")
        ->type_name("FILE")
        ->group(kAlgorithmGroup);
  };
  add_vertex_list("source", parameters.sources, options.sources_file);
  add_vertex_list("target", parameters.targets, options.targets_file);
  command.add_option("--pairs", options.pairs_file, "A table of vertex pairs")
      ->type_name("FILE")
      ->group(kAlgorithmGroup);
  command.add_flag("--weighted", parameters.weighted, "Use the edge weights")
      ->group(kAlgorithmGroup);
  add_declared_option(command, make_top_option(), parameters);
  for (const AlgorithmSpec& algorithm : get_algorithms()) {
    for (const OptionSpec& option : algorithm.options)
      add_declared_option(command, option, parameters);
  }
}

std::string format_algorithm_list() {
  std::string text = "Algorithms, with their options and defaults:\n";
  for (const AlgorithmSpec& algorithm : get_algorithms()) {
    std::vector<std::string> flags;
    if (algorithm.sources != Use::never) flags.emplace_back("--source");
    if (algorithm.targets != Use::never) flags.emplace_back("--target");
    if (algorithm.pairs != Use::never) flags.emplace_back("--pairs");
    if (algorithm.weights == Use::if_given || algorithm.weights == Use::if_named) {
      flags.emplace_back("--weighted");
    }
    for (const OptionSpec& option : algorithm.options) {
      flags.push_back(fmt::format("--{}{}{}", option.name, option.default_value.empty() ? "" : "=",
                                  option.default_value));
    }
    text += fmt::format("  {:<13}{}\n", algorithm.name, algorithm.summary);
    if (!flags.empty()) text += fmt::format("{:17}{}\n", "", fmt::join(flags, " "));
  }
  return text;
}

}  // namespace hubwire
