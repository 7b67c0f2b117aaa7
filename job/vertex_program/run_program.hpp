#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/engine.hpp"
#include "job/checkpoint/checkpoint_directory.hpp"
#include "job/vertex_program/shared_graph.hpp"

namespace hubwire {

struct ProgramOptions {
  /// Starts a Python process that loads the program file.
  std::vector<std::string> runner_command;
  std::uint64_t max_iterations = 0;
  /// Try compiled code first.
  bool compile = true;
  /// The engine's, or null.
  CheckpointDirectory* checkpoints = nullptr;
};

struct ProgramOutcome {
  /// The encoded schema of `records`, which are the values of this rank's dictionary shard.
  std::string schema;
  StringTable records;
  bool converged = false;
  /// The reason for falling back to the interpreter, if any.
  std::string not_compiled;
  /// Starting the runners, laying out the graph, compiling, and any abandoned attempt.
  double prepare_seconds = 0;
  double compute_seconds = 0;
};

/// Runs a Python vertex program on this rank's runners. Collective.
ProgramOutcome run_program(const ProgramOptions& options, Engine& engine, SharedGraph& graph);

}  // namespace hubwire
