#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "job/checkpoint/checkpoint_directory.hpp"
#include "job/load.hpp"
#include "job/report/report.hpp"
#include "job/results/result_rows.hpp"
#include "job/stats.hpp"

namespace hubwire {

/// An algorithm with the parameters that it takes.
struct Invocation {
  AlgorithmSpec algorithm;
  Parameters parameters;

  bool uses_weights() const { return algorithm.weights == Use::always || parameters.weighted; }
};

/// A validated request for one result table, from the command line, Python or C++.
struct Command {
  /// `given` may have "top" among its options. Throws InputError for invalid parameters, or for
  /// several algorithms whose rows are not vertices. Not collective.
  Command(std::vector<AlgorithmSpec> algorithms, Parameters given, bool is_weight_column_named);

  std::vector<Invocation> invocations;
  /// `--top`, or the algorithm's default for it.
  std::optional<std::uint64_t> top_count;
  Mode mode = Mode::automatic;
  int repeat_count = 1;
  /// Whether RunStats::edges is needed. Counting sorts the edges if the algorithm did not.
  bool should_count_edges = true;

  bool is_single_pass() const {
    return repeat_count == 1 && invocations.size() == 1 && invocations[0].algorithm.is_single_pass;
  }
};

/// Parallel to Command::invocations, or empty.
using CommandCheckpoints = std::vector<std::unique_ptr<CheckpointDirectory>>;

/// Rejects a checkpoint of another command, before the graph is loaded. Several algorithms get a
/// subdirectory each. Collective.
CommandCheckpoints open_checkpoints(const Command& command, const CheckpointOptions& options,
                                    RankContext& context);

struct CommandOutcome {
  RunStats stats;
  /// Phrases for the summary line.
  std::vector<std::string> remarks;
};

/// Computes, and calls `write_rows` collectively for each batch of the result; there is at least
/// one. `report` may be null. The caller removes the checkpoints once the result is safe.
/// Collective.
CommandOutcome execute_command(LoadedGraph& loaded, const Command& command,
                               const CommandCheckpoints& checkpoints,
                               absl::FunctionRef<void(const ResultRows&)> write_rows,
                               Report* report, RankContext& context);

}  // namespace hubwire
