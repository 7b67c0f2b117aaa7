#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "algorithms/algorithm.hpp"

namespace hubwire {

/// The built-in algorithms of registry.def.
std::span<const AlgorithmSpec> get_algorithms();

/// Throws InputError, listing the valid names, if no algorithm has this `name`.
const AlgorithmSpec& find_algorithm(std::string_view name);

/// The algorithms of a comma-separated list of distinct `names`.
std::vector<AlgorithmSpec> find_algorithms(std::string_view names);

}  // namespace hubwire
