#include "job/commands/command.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "job/commands/vertex_lists.hpp"

namespace hubwire {
namespace {

/// Runs the parts of one computation, and adds their time and counters to the stats.
class ComputationTimer {
 public:
  ComputationTimer(Engine& engine, RunStats& stats, Report* report)
      : engine_(engine), stats_(stats), report_(report) {}

  void measure(absl::FunctionRef<void()> compute) {
    barrier(engine_.comm());
    Profiler profiler(engine_.graph, engine_.comm());
    engine_.profiler = report_ != nullptr ? &profiler : nullptr;
    compute();
    const double seconds = profiler.measure_time().total;
    const Traffic traffic = profiler.measure_traffic();
    engine_.update_timeline();
    engine_.profiler = nullptr;
    bytes_sent_ += traffic.total();
    const double max_seconds = all_max(engine_.comm(), seconds);
    stats_.compute_seconds.back() += max_seconds;
    stats_.record_computation(engine_, bytes_sent_);
    // The report has one timeline, which is that of the longest part.
    if (report_ != nullptr && report_->seconds <= max_seconds) {
      report_->record(profiler.timeline(), traffic, engine_.comm());
    }
  }

 private:
  Engine& engine_;
  RunStats& stats_;
  Report* report_;
  std::uint64_t bytes_sent_ = 0;
};

/// Joins the vertex rows of several algorithms. "value" becomes the algorithm's name, and another
/// column gets that name as a prefix if it would be ambiguous.
ResultRows join_vertex_rows(std::vector<ResultRows> parts, const Command& command) {
  std::map<std::string, int> name_counts;
  for (const ResultRows& part : parts) {
    for (const RowColumn& column : part.columns) ++name_counts[column.name];
  }
  ResultRows joined{.is_dictionary_order = true};
  joined.columns.push_back(std::move(parts.front().columns.front()));
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const std::string_view name = command.invocations[index].algorithm.name;
    for (RowColumn& column : std::span(parts[index].columns).subspan(1)) {
      if (column.name == "value") {
        column.name = name;
      } else if (name_counts[column.name] > 1) {
        column.name = fmt::format("{}_{}", name, column.name);
      }
      joined.columns.push_back(std::move(column));
    }
  }
  return joined;
}

/// With several algorithms, a remark starts with its algorithm's name, and a scalar whose key is
/// taken gets that name as a prefix.
void record_answers(const std::vector<Answer>& answers, const Command& command,
                    CommandOutcome& outcome) {
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const std::string name(command.invocations[index].algorithm.name);
    const Answer& answer = answers[index];
    if (!answer.remark.empty()) {
      outcome.remarks.push_back((answers.size() > 1 ? name + ": " : "") + answer.remark);
    }
    for (const auto& [key, value] : answer.scalars) {
      outcome.stats
          .scalars[outcome.stats.scalars.contains(key) ? fmt::format("{}_{}", name, key) : key] =
          value;
    }
  }
}

void validate_weights_present(const Invocation& invocation, const Fragment& fragment) {
  if (invocation.algorithm.weights != Use::always && invocation.parameters.weighted &&
      !fragment.description.weighted && fragment.total_record_count > 0) {
    throw InputError(
        "--weighted needs edge weights, but the graph has none; name them with --columns");
  }
}

}  // namespace

Command::Command(std::vector<AlgorithmSpec> algorithms, Parameters given,
                 bool is_weight_column_named) {
  const AlgorithmSpec& first = algorithms.front();
  if (const auto top = given.options.find("top");
      top != given.options.end() && first.find_option("top") == nullptr &&
      first.row_key != RowKey::step && first.row_key != RowKey::position) {
    top_count = std::get<std::uint64_t>(make_top_option().parse(top->second));
    given.options.erase(top);
  }
  validate_parameters(algorithms, given);
  for (AlgorithmSpec& algorithm : algorithms) {
    if (algorithms.size() > 1 && algorithm.row_key != RowKey::vertex) {
      throw InputError(
          fmt::format("{} has no row per vertex, so it cannot share a table with other algorithms",
                      algorithm.name));
    }
    Parameters parameters = bind_parameters(algorithm, given, is_weight_column_named);
    invocations.push_back({std::move(algorithm), std::move(parameters)});
  }
  // The default does not apply to listed pairs.
  const Parameters& bound = invocations.front().parameters;
  if (bound.has_value("top") && (bound.pairs.empty() || bound.options.contains("top"))) {
    top_count = bound.get_count("top");
  }
}

CommandCheckpoints open_checkpoints(const Command& command, const CheckpointOptions& options,
                                    RankContext& context) {
  CommandCheckpoints checkpoints;
  if (options.directory.empty()) return checkpoints;
  if (command.repeat_count > 1) {
    throw InputError("--repeat computes from scratch, so it cannot be used with --checkpoint");
  }
  for (const Invocation& invocation : command.invocations) {
    CheckpointOptions own_options = options;
    if (command.invocations.size() > 1) {
      own_options.directory = std::filesystem::path(options.directory) / invocation.algorithm.name;
    }
    checkpoints.push_back(std::make_unique<CheckpointDirectory>(
        own_options, make_checkpoint_key(invocation.algorithm, invocation.parameters), context));
  }
  return checkpoints;
}

CommandOutcome execute_command(LoadedGraph& loaded, const Command& command,
                               const CommandCheckpoints& checkpoints,
                               absl::FunctionRef<void(const ResultRows&)> write_rows,
                               Report* report, RankContext& context) {
  const Fragment& fragment = loaded.graph.fragment();
  const std::vector<Invocation>& invocations = command.invocations;
  CommandOutcome outcome;
  RunStats& stats = outcome.stats;
  std::vector<Sources> sources;
  for (std::size_t index = 0; index < invocations.size(); ++index) {
    const Invocation& invocation = invocations[index];
    validate_weights_present(invocation, fragment);
    sources.push_back(resolve_vertex_lists(invocation.parameters, fragment, context));
    if (!checkpoints.empty())
      checkpoints[index]->attach(fragment, {invocation.uses_weights(), false});
    stats.algorithm += fmt::format("{}{}", index > 0 ? "," : "", invocation.algorithm.name);
    stats.is_weighted |= invocation.uses_weights() && fragment.description.weighted;
  }

  for (int repeat = 1; repeat <= command.repeat_count; ++repeat) {
    const bool is_last_repeat = repeat == command.repeat_count;
    loaded.graph.begin_computation(command.is_single_pass(), context);
    Engine engine{loaded.graph, context, command.mode};
    ComputationTimer timer(engine, stats, is_last_repeat ? report : nullptr);
    stats.compute_seconds.push_back(0);
    const auto emit_batch = [&](absl::FunctionRef<ResultRows()> make_rows) {
      if (!is_last_repeat) return;
      const Stopwatch watch;
      ResultRows rows = make_rows();
      if (command.top_count) rows = select_top_rows(std::move(rows), *command.top_count, engine);
      write_rows(rows);
      stats.write_seconds += watch.seconds();
    };

    std::vector<Answer> answers(invocations.size());
    for (std::size_t index = 0; index < answers.size(); ++index) {
      const AlgorithmSpec& algorithm = invocations[index].algorithm;
      const Parameters& parameters = invocations[index].parameters;
      context.progress.begin("computing", parameters.find_count("iterations").value_or(0));
      engine.checkpoints = checkpoints.empty() ? nullptr : checkpoints[index].get();
      timer.measure(
          [&] { answers[index] = algorithm.compute(engine, parameters, sources[index]); });
    }
    emit_batch([&] {
      std::vector<ResultRows> parts;
      for (std::size_t index = 0; index < answers.size(); ++index) {
        parts.push_back(make_result_rows(invocations[index].algorithm,
                                         std::move(answers[index].columns), engine));
      }
      return parts.size() == 1 ? std::move(parts.front())
                               : join_vertex_rows(std::move(parts), command);
    });
    for (const auto& next_batch = answers.front().next_batch; next_batch;) {
      std::optional<AnswerColumns> batch;
      timer.measure([&] { batch = next_batch(); });
      if (!batch) break;
      emit_batch(
          [&] { return make_result_rows(invocations[0].algorithm, std::move(*batch), engine); });
    }
    loaded.graph.end_computation();
    if (is_last_repeat) record_answers(answers, command, outcome);
  }
  if (std::ranges::any_of(checkpoints, &CheckpointDirectory::is_resumed)) {
    stats.is_resumed = true;
    outcome.remarks.insert(outcome.remarks.begin(), "resumed from a checkpoint");
  }
  if (command.should_count_edges) loaded.graph.get_edge_counts(context);
  stats.record_job(loaded, context);
  return outcome;
}

}  // namespace hubwire
