#pragma once

#include "job/load.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

struct InfoOptions {
  GraphOptions graph;
  LaunchOptions launch;
  bool json = false;
  bool quiet = false;
};

/// Runs `hubwire info`, which prints a graph's size, degrees and placement.
void print_info(InfoOptions options);

}  // namespace hubwire
