#include "job/session/computations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "algorithms/registry.hpp"
#include "job/commands/command.hpp"
#include "job/outputs.hpp"
#include "job/results/external_ids.hpp"
#include "job/session/deferred_report.hpp"
#include "job/session/graph_queries.hpp"
#include "job/vertex_program/record_shards.hpp"
#include "job/vertex_program/run_program.hpp"
#include "platform/stopwatch.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

Command parse_task_command(const TaskJson& task) {
  Parameters parameters;
  read_task_option(task, "sources", parameters.sources);
  read_task_option(task, "targets", parameters.targets);
  read_task_option(task, "pairs", parameters.pairs);
  read_task_option(task, "weighted", parameters.weighted);
  read_task_option(task, "options", parameters.options);
  Command command(find_algorithms(task.at("algorithms").get<std::string>()), std::move(parameters),
                  task.value("is_weight_column_named", false));
  command.mode = parse_mode(task);
  read_task_option(task, "repeat", command.repeat_count);
  command.should_count_edges = task.contains("stats") || task.contains("report");
  return command;
}

/// The paths that Outputs opens, and those that it must not replace.
RunOptions parse_output_options(const TaskJson& task) {
  RunOptions options{.output = task.value("output", "none"),
                     .stats_file = task.value("stats", ""),
                     .report_file = task.value("report", ""),
                     .checkpoint = parse_checkpoint_options(task)};
  options.graph.read = parse_read_options(task.at("input_paths"));
  return options;
}

}  // namespace

TaskJson run_task_algorithms(const TaskJson& task, LoadedGraph& loaded, RowSink& sink,
                             RankContext& context) {
  const Stopwatch total;
  const Fragment& fragment = loaded.graph.fragment();
  const Command command = parse_task_command(task);
  const RunOptions options = parse_output_options(task);
  Outputs outputs(options, context);
  const CommandCheckpoints checkpoints = open_checkpoints(command, options.checkpoint, context);

  // The timeline is always recorded, because Result.write_report() may need it later.
  std::optional<Report> report = Report{.graph = options.graph.read.address};
  TaskJson reply{{"id_columns", TaskJson::array()}};
  const auto write_rows = [&](const ResultRows& rows) {
    outputs.write(rows, fragment);
    if (!options.report_file.empty()) report->record(rows, fragment, context);
    sink.add_table(make_result_table(rows, fragment, context));
    reply["is_sorted"] = rows.is_dictionary_order;
    reply["id_columns"].clear();
    for (const RowColumn& column : rows.columns) {
      if (column.has_vertices()) reply["id_columns"].push_back(column.name);
    }
  };
  const double layout_seconds_before = loaded.graph.layout_seconds();
  auto [stats, remarks] =
      execute_command(loaded, command, checkpoints, write_rows, &*report, context);
  stats.total_seconds = total.seconds();
  if (const std::string remark = outputs.describe_remarks(); !remark.empty()) {
    remarks.push_back(remark.substr(remark.find_first_not_of("; ")));
  }
  std::vector<std::string> phrases = fragment.description.assumptions;
  phrases.insert(phrases.end(), remarks.begin(), remarks.end());
  report->summary = fmt::to_string(fmt::join(phrases, "; "));
  if (context.comm.rank() == 0) reply["report"] = encode_deferred_report(*report, stats);
  if (options.report_file.empty()) report.reset();
  outputs.commit(stats, report);
  for (const auto& directory : checkpoints) directory->remove();

  TaskJson& reply_stats = reply["stats"] = TaskJson::parse(stats.to_json());
  if (stats.edges == 0 && fragment.total_record_count > 0) reply_stats.erase("edges");
  reply_stats["edge_records"] = fragment.total_record_count;
  reply_stats["remark"] = fmt::to_string(fmt::join(remarks, "; "));
  reply_stats["seconds"] = {{"prepare", loaded.graph.layout_seconds() - layout_seconds_before},
                            {"compute", std::ranges::min(stats.compute_seconds)},
                            {"write", stats.write_seconds},
                            {"total", total.seconds()}};
  return reply;
}

TaskJson run_task_program(const TaskJson& task, ResidentGraph& resident, RowSink& sink,
                          RankContext& context) {
  Engine engine{resident.loaded.graph, context, parse_mode(task)};
  const Fragment& fragment = engine.fragment();
  // A forked child must not write to its parent's shared memory.
  if (!resident.shared || !resident.shared->file().is_created_by_this_process()) {
    resident.shared = std::make_unique<SharedGraph>(fragment, context);
  }
  std::optional<CheckpointDirectory> checkpoints;
  if (task.contains("checkpoint")) {
    checkpoints.emplace(parse_checkpoint_options(task), task.at("checkpoint_key"), context);
    checkpoints->attach(fragment);
  }
  ProgramOptions options{.checkpoints = checkpoints ? &*checkpoints : nullptr};
  engine.checkpoints = options.checkpoints;
  read_task_option(task, "runner", options.runner_command);
  read_task_option(task, "max_iterations", options.max_iterations);
  read_task_option(task, "compile", options.compile);
  context.progress.begin("computing");
  const ProgramOutcome outcome = run_program(options, engine, *resident.shared);
  sink.add_table(list_vertex_ids(fragment, context));
  sink.set_program_values(make_value_shard(fragment, outcome.schema, outcome.records));
  const TaskJson stats{
      {"vertices", fragment.total_vertices()},
      {"edge_records", fragment.total_record_count},
      {"ranks", context.comm.size()},
      {"threads", context.pool.size()},
      {"provider", context.comm.provider()},
      {"mode", "sync"},
      {"placement", get_placement_name(resident.loaded.placement)},
      {"resumed", checkpoints && checkpoints->is_resumed()},
      {"rounds", all_max(context.comm, engine.rounds)},
      {"edges_examined", all_reduce(context.comm, engine.edges_examined)},
      {"converged", outcome.converged},
      {"not_compiled", outcome.not_compiled},
      {"seconds", {{"prepare", outcome.prepare_seconds}, {"compute", outcome.compute_seconds}}}};
  if (checkpoints) checkpoints->remove();
  return {{"stats", stats}};
}

}  // namespace hubwire
