#pragma once

#include "job/session/row_sink.hpp"
#include "job/session/session.hpp"
#include "job/session/task_options.hpp"

// The tasks that compute. Each returns its reply, and is collective.

namespace hubwire {

TaskJson run_task_algorithms(const TaskJson& task, LoadedGraph& loaded, RowSink& sink,
                             RankContext& context);

/// Gives `sink` a table of the vertex ids, and the program's values in the same order.
TaskJson run_task_program(const TaskJson& task, ResidentGraph& resident, RowSink& sink,
                          RankContext& context);

}  // namespace hubwire
