#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/result_table.hpp"
#include "io/table/arrow_abi.hpp"
#include "job/load.hpp"
#include "job/vertex_program/shared_graph.hpp"

// A task is a request of the Python package, as JSON: to load, derive, query or store a graph, or
// to run algorithms or a vertex program on it. One rank executes tasks inside the Python process,
// and several as `hubwire task`.

namespace hubwire {

struct ResidentGraph {
  LoadedGraph loaded;
  /// Created for the first vertex program.
  std::unique_ptr<SharedGraph> shared;
};

/// What a load task reads from the caller's memory. Without edges, it reads the task's file.
struct MemoryInput {
  ArrowHandle<ArrowArrayStream> edge_stream;
  ArrowHandle<ArrowArrayStream> vertex_stream;
  std::optional<EdgeShard> edge_shard;
};

/// Empty if the task has a "result_directory", to which the ranks write the rows instead.
struct TaskRows {
  std::vector<ResultTable> tables;
  /// A vertex program's values, as the vertex records of a shard without edges.
  std::optional<EdgeShard> program_values;
};

struct TaskOutput {
  /// JSON, on one line.
  std::string reply;
  TaskRows rows;
};

/// One rank's graphs, by the ids that the driver chose.
class Session {
 public:
  /// Call it on every rank before the task's text is distributed, which can be cancelled.
  void begin_task() { active_graph_id_ = 0; }
  /// Collective.
  TaskOutput execute_task(std::string_view text, MemoryInput input, RankContext& context);
  /// After a task failed, discards what it built on only some of the ranks. Collective.
  void discard_partial_state(RankContext& context);
  /// Ignores an unknown id.
  void release_graph(std::uint64_t graph_id) { graphs_.erase(graph_id); }

 private:
  std::map<std::uint64_t, ResidentGraph> graphs_;
  /// The graph of the current task, or 0.
  std::uint64_t active_graph_id_ = 0;
};

/// The indices of the source and target columns that a load task would select from `stream`.
std::array<std::size_t, 2> resolve_endpoint_columns(std::string_view task_text,
                                                    ArrowArrayStream* stream);

}  // namespace hubwire
