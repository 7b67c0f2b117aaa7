#pragma once

#include <absl/cleanup/cleanup.h>

#include <cstdint>
#include <utility>

#include "core/engine.hpp"

namespace hubwire {

/// Checkpoints a computation that is short relative to loading the graph. Returns `compute()`, an
/// Array indexed by owned vertex, and saves it if a checkpoint is due by then, so that SIGTERM
/// stops the job. A resumed job restores it instead. Collective.
template <class Compute>
auto compute_or_restore(Engine& engine, const Compute& compute) {
  using Result = decltype(compute());
  // A checkpoint of another step holds partial states, which are cheaper to compute again.
  constexpr std::uint64_t kFinalStep = 1;
  Checkpoints* const checkpoints = std::exchange(engine.checkpoints, nullptr);
  const absl::Cleanup restore_engine = [&] { engine.checkpoints = checkpoints; };
  if (checkpoints == nullptr) return compute();
  Result result(engine.fragment().owned_count);
  if (checkpoints->restore({result}) == kFinalStep) return result;
  result = compute();
  if (all_max(engine.comm(), checkpoints->is_due())) checkpoints->save(kFinalStep, {result});
  return result;
}

}  // namespace hubwire
