#include "job/checkpoint/checkpoint_key.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "algorithms/registry.hpp"
#include "job/checkpoint/fingerprint.hpp"

namespace hubwire {

CheckpointKey make_checkpoint_key(const AlgorithmSpec& algorithm, const Parameters& parameters) {
  const auto format_set = [](const std::vector<std::string>& texts) {
    return fmt::format("{:016x}", compute_fingerprint(texts));
  };
  CheckpointKey key{{"algorithm", std::string(algorithm.name)},
                    {"set of sources", format_set(parameters.sources)},
                    {"--weighted", fmt::to_string(parameters.weighted)}};
  if (!parameters.targets.empty()) key["set of targets"] = format_set(parameters.targets);
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i + 1 < parameters.pairs.size(); i += 2) {
    pairs.push_back(parameters.pairs[i] + '\0' + parameters.pairs[i + 1]);
  }
  if (!pairs.empty()) key["set of pairs"] = format_set(pairs);
  for (const auto& [name, text] : parameters.options) key["--" + name] = text;
  return key;
}

std::optional<CheckpointKey> migrate_checkpoint_key(const CheckpointKey& saved) {
  const auto entry = saved.find("set of parameters");
  if (entry == saved.end() || !saved.contains("graph")) return std::nullopt;
  const auto options = nlohmann::json::parse(entry->second, nullptr, false);
  if (!options.is_object()) return std::nullopt;
  Parameters parameters;
  for (const auto& option : options.items()) {
    if (option.key() == "sources") {
      option.value().get_to(parameters.sources);
    } else if (option.key() == "weighted") {
      option.value().get_to(parameters.weighted);
    } else {
      parameters.options[option.key()] = option.value().dump();
    }
  }
  // That spelling may hold both, and the tolerance had no effect then.
  if (parameters.options.contains("iterations")) parameters.options.erase("tolerance");
  const AlgorithmSpec& algorithm = find_algorithm(saved.at("algorithm"));
  CheckpointKey key = make_checkpoint_key(algorithm, bind_parameters(algorithm, parameters));
  key["graph"] = saved.at("graph");
  return key;
}

}  // namespace hubwire
