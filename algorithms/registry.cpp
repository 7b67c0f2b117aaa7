#include "algorithms/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/printable.hpp"

namespace hubwire {

#define HUBWIRE_ALGORITHM(name) AlgorithmSpec make_##name##_spec();
#include "algorithms/registry.def"
#undef HUBWIRE_ALGORITHM

std::span<const AlgorithmSpec> get_algorithms() {
  static const std::vector<AlgorithmSpec> algorithms = {
#define HUBWIRE_ALGORITHM(name) make_##name##_spec(),
#include "algorithms/registry.def"  // NOLINT(readability-duplicate-include)
#undef HUBWIRE_ALGORITHM
  };
  return algorithms;
}

const AlgorithmSpec& find_algorithm(std::string_view name) {
  std::string names;
  for (const AlgorithmSpec& algorithm : get_algorithms()) {
    if (algorithm.name == name) return algorithm;
    names += (names.empty() ? "" : ", ") + std::string(algorithm.name);
  }
  throw InputError(fmt::format("unknown algorithm {}; choose one of {}", quote_text(name), names));
}

std::vector<AlgorithmSpec> find_algorithms(std::string_view names) {
  std::vector<AlgorithmSpec> algorithms;
  for (std::size_t begin = 0; begin <= names.size();) {
    const std::size_t end = std::min(names.find(',', begin), names.size());
    const std::string_view name = names.substr(begin, end - begin);
    if (std::ranges::find(algorithms, name, &AlgorithmSpec::name) != algorithms.end()) {
      throw InputError(fmt::format("algorithm {} is listed twice", quote_text(name)));
    }
    algorithms.push_back(find_algorithm(name));
    begin = end + 1;
  }
  return algorithms;
}

}  // namespace hubwire
