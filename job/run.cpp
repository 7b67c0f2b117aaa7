#include "job/run.hpp"

#include <fmt/format.h>

#include "job/commands/command.hpp"
#include "job/commands/vertex_lists.hpp"
#include "job/input_size.hpp"
#include "job/outputs.hpp"
#include "job/progress_bar.hpp"

namespace hubwire {
namespace {

Command make_command(const std::vector<AlgorithmSpec>& algorithms, const RunOptions& options,
                     RankContext& context) {
  Parameters parameters = options.parameters;
  const auto append_listed_vertices = [&](std::vector<std::string>& ids, const std::string& path,
                                          std::string_view option_name) {
    if (path.empty()) return;
    std::ranges::move(read_listed_vertices(path, option_name, options.graph.read, context),
                      std::back_inserter(ids));
  };
  append_listed_vertices(parameters.sources, options.sources_file, "--sources");
  append_listed_vertices(parameters.targets, options.targets_file, "--targets");
  if (!options.pairs_file.empty())
    parameters.pairs = read_listed_pairs(options.pairs_file, options.graph.read, context);
  Command command(algorithms, std::move(parameters), options.graph.read.columns.size() > 2);
  command.mode = options.mode;
  command.repeat_count = options.repeat;
  command.should_count_edges = !options.stats_file.empty() || !options.report_file.empty();
  return command;
}

/// Adds what `command` implies for reading and placement.
GraphOptions make_graph_options(const Command& command, const RunOptions& options) {
  GraphOptions graph = options.graph;
  graph.defers_record_validation = options.checkpoint.directory.empty();
  graph.placement.is_single_pass = command.is_single_pass();
  graph.placement.uses_mirrors = false;
  graph.read.weights = WeightUse::ignore;
  for (const Invocation& invocation : command.invocations) {
    const auto& [algorithm, parameters] = invocation;
    if (invocation.uses_weights() && graph.read.weights != WeightUse::non_negative) {
      graph.read.weights =
          algorithm.allows_negative_weights ? WeightUse::keep : WeightUse::non_negative;
    }
    graph.placement.has_moving_frontier |= algorithm.sources == Use::always;
    graph.placement.uses_mirrors |= algorithm.uses_mirrors;
    graph.placement.expected_rounds +=
        algorithm.expected_rounds > 0 && parameters.options.contains("iterations")
            ? parameters.get_count("iterations")
            : algorithm.expected_rounds;
  }
  return graph;
}

void run_on_rank(const std::vector<AlgorithmSpec>& algorithms, const RunOptions& options,
                 const Stopwatch& total_stopwatch, RankContext& context) {
  const Command command = make_command(algorithms, options, context);
  Outputs outputs(options, context);
  const bool is_verbose = context.comm.rank() == 0 && !options.quiet;
  ProgressBar progress_bar(context.progress, is_verbose);
  const CommandCheckpoints checkpoints = open_checkpoints(command, options.checkpoint, context);
  LoadedGraph loaded = load_graph(make_graph_options(command, options), context);

  // A checkpoint hashes the records as they were read.
  if (checkpoints.empty()) loaded.graph.allow_record_release();
  std::optional<Report> report;
  if (!options.report_file.empty()) report = Report{.graph = options.graph.read.address};
  const auto write_rows = [&](const ResultRows& rows) {
    if (outputs.writes_to_standard_output()) progress_bar.stop();
    outputs.write(rows, loaded.graph.fragment());
    if (report) report->record(rows, loaded.graph.fragment(), context);
  };
  auto [stats, remarks] = execute_command(loaded, command, checkpoints, write_rows,
                                          report ? &*report : nullptr, context);

  std::string summary = describe_assumptions(loaded.graph, context);
  for (const std::string& remark : remarks) summary += "; " + remark;
  summary += outputs.describe_remarks();
  if (report) report->summary = summary;
  stats.total_seconds = total_stopwatch.seconds();
  outputs.commit(stats, report);
  for (const auto& directory : checkpoints) directory->remove();
  progress_bar.stop();
  if (is_verbose) fmt::print(stderr, "hubwire: {}\n", summary);
}

}  // namespace

void run_algorithms(const std::vector<AlgorithmSpec>& algorithms, RunOptions options) {
  const Stopwatch total_stopwatch;
  options.launch.defer_sigterm = !options.checkpoint.directory.empty();
  run_job(adapt_launch_to_input(options.launch, options.graph), [&](RankContext& context) {
    run_on_rank(algorithms, options, total_stopwatch, context);
  });
}

}  // namespace hubwire
