#include "job/vertex_program/run_program.hpp"

#include <fmt/format.h>

#include <cstring>

#include "io/graphbuffer/record.hpp"
#include "job/vertex_program/program_rounds.hpp"

namespace hubwire {
namespace {

/// Collective. Concatenates the bodies of this rank's replies.
std::string join_reply_bodies(const ProgramHost& host, const std::vector<RunnerReply>& replies) {
  host.reduce_replies(replies);
  std::string joined;
  for (const RunnerReply& reply : replies) joined += reply.body;
  return joined;
}

/// Gives every runner the aggregate of all values. It depends only on the values, so a checkpoint
/// need not store it.
void update_aggregate(const ProgramHost& host) {
  if (!host.traits.has_aggregator) return;
  Runners& runners = host.runners;
  std::string partials = join_reply_bodies(host, runners.call_all({Method::aggregate_values}));
  if (host.engine.comm().size() > 1) {
    const std::string rank_partial =
        join_reply_bodies(host, runners.call({{Method::merge_aggregates, 0, 0, partials}}));
    const std::vector<char> gathered = all_gather<char>(host.engine.comm(), rank_partial);
    partials.assign(gathered.begin(), gathered.end());
  }
  host.reduce_replies(runners.call_all({Method::merge_aggregates, 0, 0, partials}));
}

/// Collective. Only one runner of the job calls should_stop.
bool evaluate_stop_condition(const ProgramHost& host, std::uint64_t iteration) {
  if (!host.traits.has_stop_condition) return false;
  std::vector<RunnerCall> calls;
  if (host.engine.comm().rank() == 0) calls.push_back({Method::should_stop, iteration});
  return host.reduce_replies(host.runners.call(calls)).first > 0;
}

/// Returns whether the program converged.
bool run_program_iterations(const ProgramHost& host, ProgramRounds& rounds,
                            std::uint64_t max_iterations) {
  Engine& engine = host.engine;
  const std::optional<std::uint64_t> restored_iteration = rounds.restore();
  if (!restored_iteration) rounds.init_vertices();
  engine.rounds = restored_iteration.value_or(0);
  update_aggregate(host);
  while (true) {
    const bool is_last = engine.rounds + 1 >= max_iterations;
    const bool has_active_vertices = rounds.compute(engine.rounds + 1, /*should_emit=*/!is_last);
    engine.end_round();
    if (!has_active_vertices) return true;
    update_aggregate(host);
    if (evaluate_stop_condition(host, engine.rounds)) return true;
    if (is_last) return false;
    rounds.merge();
    if (engine.is_checkpoint_due()) rounds.save(engine.rounds);
  }
}

/// Compiled code holds a vertex's name as its global id. Returns the names that occur in the
/// values, as their end offsets followed by their bytes.
std::string resolve_label_names(const ProgramHost& host) {
  const std::string requested = host.runners.call({{Method::list_labels}})[0].body;
  std::vector<GlobalId> vertices(requested.size() / sizeof(GlobalId));
  std::ranges::copy(requested, reinterpret_cast<char*>(vertices.data()));
  const auto names = std::get<StringTable>(
      host.engine.fragment().dictionary.gather_keys(vertices, host.engine.context));
  std::string reply(reinterpret_cast<const char*>(names.ends.data()), requested.size());
  return reply.append(names.bytes.begin(), names.bytes.end());
}

/// The runners of all ranks agree on columns that fit every value, and then encode theirs.
void collect_values(const ProgramHost& host, bool is_compiled, ProgramOutcome& outcome) {
  Communicator& comm = host.engine.comm();
  const Fragment& fragment = host.engine.fragment();
  const std::string names =
      is_compiled && fragment.description.ids.has_string_keys() ? resolve_label_names(host) : "";
  std::string local_summaries;
  for (const RunnerReply& reply : host.runners.call_all({Method::summarize_values, 0, 0, names})) {
    local_summaries += reply.body;
  }
  const std::vector<char> summaries = all_gather<char>(comm, local_summaries);
  const std::vector<RunnerReply> replies =
      host.runners.call_all({Method::encode_values, 0, 0, {summaries.data(), summaries.size()}});

  outcome.schema = replies[0].body.substr(0, replies[0].first);
  const Schema schema = Schema::decode(outcome.schema);
  std::vector<std::string_view> records;
  records.reserve(fragment.owned_count);
  for (const RunnerReply& reply : replies) {
    for (auto remaining = std::string_view(reply.body).substr(reply.first); !remaining.empty();) {
      const std::optional<std::string_view> record = schema.take_record(remaining);
      if (!record) throw RunError("a runner sent a malformed record");
      records.push_back(*record);
    }
  }
  if (records.size() != fragment.owned_count) {
    throw RunError(fmt::format("the runners sent {} values for {} vertices", records.size(),
                               fragment.owned_count));
  }
  outcome.records = scatter_strings(fragment.dictionary.distribution, fragment.owned_ids(), records,
                                    host.engine.context);
}

void attempt_program(const ProgramOptions& options, bool is_compiled, Engine& engine,
                     SharedGraph& graph, const Stopwatch& since_start, ProgramOutcome& outcome) {
  std::vector<std::string> command = options.runner_command;
  command.emplace_back(is_compiled ? "compiled" : "interpreted");
  Runners runners(std::move(command), graph.file(), engine.pool());
  const ProgramHost host{engine, graph, runners, options.checkpoints, describe_program(runners)};
  const auto rounds = is_compiled ? start_compiled_rounds(host) : start_interpreted_rounds(host);
  outcome.prepare_seconds = since_start.seconds();
  engine.edges_examined = 0;
  outcome.converged = run_program_iterations(host, *rounds, options.max_iterations);
  outcome.compute_seconds = since_start.seconds() - outcome.prepare_seconds;
  collect_values(host, is_compiled, outcome);
}

}  // namespace

ProgramOutcome run_program(const ProgramOptions& options, Engine& engine, SharedGraph& graph) {
  const Stopwatch since_start;
  ProgramOutcome outcome;
  if (options.checkpoints != nullptr && options.checkpoints->holds_strings()) {
    outcome.not_compiled = "it was resumed from the checkpoint of an interpreted run";
  } else if (options.compile) {
    try {
      attempt_program(options, /*is_compiled=*/true, engine, graph, since_start, outcome);
      return outcome;
    } catch (const CompilationFallback& reason) {
      outcome.not_compiled = reason.what();
    }
  }
  attempt_program(options, /*is_compiled=*/false, engine, graph, since_start, outcome);
  return outcome;
}

}  // namespace hubwire
