#pragma once

#include <absl/functional/function_ref.h>
#include <nanobind/nanobind.h>

#include "transport/rank_context.hpp"

namespace hubwire {

/// Runs `work` as a job of one rank, on its own threads and without the GIL. The calling thread
/// runs Python's signal handlers and `on_progress(stage, done, total)`, which may be None; an
/// exception from either cancels the work. A `thread_count` of 0 means one per core.
void run_in_process_rank(int thread_count, nanobind::handle on_progress,
                         absl::FunctionRef<void(RankContext&)> work);

}  // namespace hubwire
