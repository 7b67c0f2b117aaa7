#pragma once

#include <optional>
#include <string>

#include "io/output_file.hpp"
#include "io/table_writer.hpp"
#include "job/report/report.hpp"
#include "job/run.hpp"
#include "job/stats.hpp"

namespace hubwire {

/// The files of a run. They are opened before the computation, so that a bad path fails at once,
/// and are committed together at its end. The constructor, write() and commit() are collective.
class Outputs {
 public:
  Outputs(const RunOptions& options, RankContext& context);

  /// A progress bar would garble the rows.
  bool writes_to_standard_output() const { return is_standard_output_; }

  /// Writes one batch.
  void write(const ResultRows& rows, const Fragment& fragment);
  /// After the last batch: text to append to the summary line, or "". Collective.
  std::string describe_remarks();
  void commit(const RunStats& stats, std::optional<Report>& report);

 private:
  RankContext& context_;
  bool is_standard_output_;
  /// `--top` has selected the rows, so a terminal gets those and not a summary of them.
  bool has_top_option_;
  std::optional<TableWriter> table_writer_;
  std::optional<ResultSummary> terminal_summary_;
  std::optional<OutputFile> stats_file_;
  std::optional<OutputFile> report_file_;
};

}  // namespace hubwire
