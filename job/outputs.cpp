#include "job/outputs.hpp"

#include "job/path_conflicts.hpp"
#include "job/results/external_ids.hpp"

namespace hubwire {
namespace {

void validate_run_paths(const RunOptions& options, const std::string& result_path) {
  const ReadOptions& read = options.graph.read;
  validate_output_paths({{"GRAPH", read.address},
                         {"--vertices", read.vertices_file},
                         {"--sources", options.sources_file},
                         {"--targets", options.targets_file},
                         {"--pairs", options.pairs_file}},
                        {{"--output", result_path},
                         {"--stats", options.stats_file},
                         {"--report", options.report_file}},
                        options.checkpoint.directory);
}

}  // namespace

Outputs::Outputs(const RunOptions& options, RankContext& context)
    : context_(context),
      is_standard_output_(options.output.empty() || options.output == "-"),
      has_top_option_(options.parameters.options.contains("top")) {
  const bool is_rank_0 = context.comm.rank() == 0;
  std::string path = is_standard_output_ ? "-" : options.output;
  if (path == "none") path.clear();
  const FileFormat format = select_table_format("--output", path);
  select_output_format("--stats", options.stats_file, {FileFormat::json});
  select_output_format("--report", options.report_file, {FileFormat::html});
  if (is_rank_0) validate_run_paths(options, path);
  // Also a barrier: no rank may create the checkpoint directory before its path is validated.
  if (all_max(context.comm, is_rank_0 && options.output.empty() && is_output_terminal())) {
    constexpr std::size_t kMaxTopRowCount = 1000;
    constexpr std::size_t kMaxSequenceRowCount = 50;
    terminal_summary_.emplace(has_top_option_ ? kMaxTopRowCount : kMaxSequenceRowCount);
  } else if (!path.empty()) {
    table_writer_.emplace(path, format, context);
  }
  if (is_rank_0 && !options.stats_file.empty()) stats_file_.emplace(options.stats_file);
  if (is_rank_0 && !options.report_file.empty()) report_file_.emplace(options.report_file);
}

void Outputs::write(const ResultRows& rows, const Fragment& fragment) {
  if (table_writer_) table_writer_->write(make_result_table(rows, fragment, context_));
  if (terminal_summary_)
    terminal_summary_->add_batch(make_result_table(rows, fragment, context_), {}, context_);
}

std::string Outputs::describe_remarks() {
  if (!table_writer_) return "";
  table_writer_->finish();
  const std::string remark = table_writer_->describe_formula_guards();
  return remark.empty() ? "" : "; " + remark;
}

void Outputs::commit(const RunStats& stats, std::optional<Report>& report) {
  if (report) report->result.finish(context_);
  if (report_file_) report_file_->write(report->to_html(stats));
  if (stats_file_) stats_file_->write(stats.to_json());
  if (table_writer_) table_writer_->commit();
  if (terminal_summary_) terminal_summary_->finish(context_);
  if (terminal_summary_ && context_.comm.rank() == 0) {
    OutputFile("-").write(has_top_option_ ? terminal_summary_->format_leading_rows()
                                          : terminal_summary_->format_text());
  }
  if (stats_file_) stats_file_->commit();
  if (report_file_) report_file_->commit();
}

}  // namespace hubwire
