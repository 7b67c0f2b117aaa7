#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "job/session/session.hpp"
#include "job/session/task_options.hpp"

namespace hubwire {

/// Receives a task's rows. With a directory, each rank writes its shard of each batch there as an
/// Arrow IPC file, and the names sort in row order. Otherwise the rows stay in memory.
class RowSink {
 public:
  RowSink(std::string directory, RankContext& context)
      : directory_(std::move(directory)), context_(context) {}

  /// Collective.
  void add_table(ResultTable table);
  /// In a directory they become the GraphBuffer values.gb. Collective.
  void set_program_values(EdgeShard values);

  /// The reply's "row_count" and "roles", which maps column names to ResultRole. Collective.
  TaskJson describe_rows() const;
  TaskRows take_rows() { return std::move(rows_); }

 private:
  std::string directory_;
  RankContext& context_;
  TaskRows rows_;
  TaskJson roles_ = TaskJson::object();
  std::uint64_t batch_count_ = 0;
  std::uint64_t row_count_ = 0;
};

}  // namespace hubwire
