#include "core/operators/run_iterations.hpp"

#include <absl/cleanup/cleanup.h>

#include <utility>

namespace hubwire {

std::uint64_t run_iterations(Engine& engine, const CheckpointState& state,
                             absl::FunctionRef<bool(std::uint64_t)> step) {
  Checkpoints* const checkpoints = std::exchange(engine.checkpoints, nullptr);
  const absl::Cleanup restore_engine = [&] { engine.checkpoints = checkpoints; };
  const auto get_columns = [&] {
    return state.get_columns ? state.get_columns() : std::vector<VertexColumn>();
  };
  std::uint64_t iteration = 0;
  if (checkpoints != nullptr && state.get_columns) {
    if (const std::optional<std::uint64_t> saved = checkpoints->restore(get_columns())) {
      iteration = *saved;
      if (state.on_restore) state.on_restore();
    }
  }
  for (; step(iteration); ++iteration) {
    engine.pool().check_cancelled();
    if (checkpoints != nullptr && all_max(engine.comm(), checkpoints->is_due())) {
      checkpoints->save(state.get_columns ? iteration + 1 : 0, get_columns());
    }
  }
  return iteration;
}

}  // namespace hubwire
