#pragma once

#include <map>
#include <optional>
#include <string>

#include "algorithms/algorithm.hpp"

namespace hubwire {

/// Everything that determines a result, by name. A missing entry has the value "default".
using CheckpointKey = std::map<std::string, std::string>;

/// The key of `algorithm` with bound `parameters`, without the graph's fingerprint.
CheckpointKey make_checkpoint_key(const AlgorithmSpec& algorithm, const Parameters& parameters);

/// Version 1 has a second spelling of a built-in algorithm's key, with the options as one JSON
/// entry. Returns `saved` in make_checkpoint_key()'s spelling if it has that one.
std::optional<CheckpointKey> migrate_checkpoint_key(const CheckpointKey& saved);

}  // namespace hubwire
