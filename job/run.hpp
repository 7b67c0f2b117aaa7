#pragma once

#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "job/checkpoint/checkpoint_directory.hpp"
#include "job/load.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

struct RunOptions {
  GraphOptions graph;
  LaunchOptions launch;
  Parameters parameters;
  /// Files that list further sources, targets and pairs.
  std::string sources_file;
  std::string targets_file;
  std::string pairs_file;
  Mode mode = Mode::automatic;
  /// A path, "none", or empty for standard output.
  std::string output;
  std::string stats_file;
  std::string report_file;
  CheckpointOptions checkpoint;
  int repeat = 1;
  bool quiet = false;
};

/// `hubwire run`: starts the ranks, loads the graph once, and writes one table for `algorithms`.
void run_algorithms(const std::vector<AlgorithmSpec>& algorithms, RunOptions options);

inline void run_algorithm(const AlgorithmSpec& algorithm, RunOptions options) {
  run_algorithms({algorithm}, std::move(options));
}

}  // namespace hubwire
