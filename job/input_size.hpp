#pragma once

#include <string>

#include "job/load.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

/// Whether the graph at `path`, a file, directory or glob, is faster on one rank than on one per
/// NUMA node. False if its size is unknown. A prepared graph is small if it is placed for one rank.
bool is_small_input(const std::string& path);

/// `launch`, changed so that a small input stays on one rank by default.
LaunchOptions adapt_launch_to_input(LaunchOptions launch, const GraphOptions& graph);

}  // namespace hubwire
