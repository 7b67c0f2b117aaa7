#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "core/engine.hpp"

namespace hubwire {

/// What an iterative algorithm needs in order to resume.
struct CheckpointState {
  /// The arrays that hold the state. Called before each save and before a restore, and only then,
  /// so it may convert the state. Empty if the algorithm saves nothing.
  std::function<std::vector<VertexColumn>()> get_columns;
  /// Optional. Called after the columns have been filled from a checkpoint.
  std::function<void()> on_restore;
};

/// Calls `step(iteration)`, with the number of iterations completed, until it returns false, which
/// it must do on all ranks at once. Resumes from a checkpoint if there is one, and between
/// iterations saves when that is due and handles cancellation and SIGTERM. Operators that `step`
/// calls save nothing themselves. Returns the argument of the last call. Collective.
std::uint64_t run_iterations(Engine& engine, const CheckpointState& state,
                             absl::FunctionRef<bool(std::uint64_t iteration)> step);

}  // namespace hubwire
