#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "job/vertex_program/program_rounds.hpp"

namespace hubwire {
namespace {

/// Fixed-size values, a row of words for each vertex. Only the runners can decode them.
struct WordRows {
  std::span<std::uint64_t> words;
  std::size_t width = 0;

  std::span<std::uint64_t> operator[](LocalId vertex) const {
    return words.subspan(vertex * width, width);
  }
};

/// The rank splits each step into tasks, which its runners claim dynamically. A task is a range of
/// `runs_` or of `vertices_`. Both arrays start with all items, for dense iterations, followed by
/// capacity for the subset of a sparse iteration.
class CompiledRounds final : public ProgramRounds {
 public:
  explicit CompiledRounds(const ProgramHost& host)
      : host_(host),
        fragment_(host.engine.fragment()),
        comm_(host.engine.comm()),
        arcs_(host.graph.get_or_build_arcs(fragment_, host.traits.direction, host.engine.context)),
        arrays_(host.graph.file()),
        sparse_limit_(arcs_.size() / kSparseCost / host.runners.size()),
        is_selected_(fragment_.owned_count, 0) {
    const RunnerReply plan = host.load_graph_arrays(arcs_.get_arrays());
    host_.reduce_replies({plan});
    allocate_arrays(nlohmann::json::parse(plan.body));
    host_.reduce_replies({host.start_runners(arrays_)});
  }

  void init_vertices() override { host_.reduce_replies(call_on_vertices({Method::init_vertices})); }

  bool compute(std::uint64_t iteration, bool should_emit) override {
    const bool is_merged = std::ranges::none_of(merge_replies_, &RunnerReply::needs_fallback);
    const ReplyTotals total = host_.reduce_replies(
        is_merged ? call_on_vertices({Method::compute, iteration, should_emit}) : merge_replies_);
    const std::uint64_t active_count = total.first;
    const std::uint64_t non_sender_count = total.second;
    all_send_ = active_count == fragment_.total_vertices() && non_sender_count == 0;
    return active_count > 0;
  }

  void merge() override {
    senders_.clear();
    if (comm_.size() > 1) send_messages_to_ghosts();
    const bool is_sparse = !all_send_ && select_sparse_frontier();
    if (!is_sparse) selected_ = vertices_.first(fragment_.owned_count);
    merge_replies_ =
        call_on_runs(is_sparse ? plan_sparse_runs() : runs_.first(arcs_.get_tiles().size()));
  }

  void save(std::uint64_t iterations_done) override {
    host_.reduce_replies(merge_replies_);
    host_.checkpoints->save(iterations_done, get_checkpoint_columns());
  }
  std::optional<std::uint64_t> restore() override {
    return host_.engine.restore(get_checkpoint_columns());
  }

 private:
  /// Planning an arc for a sparse iteration costs as much as skipping this many in a dense one.
  static constexpr std::uint64_t kSparseCost = 16;
  /// The minimum work that justifies a call to another runner.
  static constexpr std::uint64_t kTaskItems = 8192;

  void allocate_arrays(const nlohmann::json& plan) {
    const auto rows = [&](const std::string& name, std::size_t count) {
      const std::size_t width = plan.at(name);
      return WordRows{arrays_.add<std::uint64_t>(name, count * width), width};
    };
    const std::size_t owned_count = fragment_.owned_count;
    values_ = rows("values", owned_count);
    incoming_messages_ = rows("inbox", owned_count);
    outgoing_messages_ = rows("outbox", fragment_.local_count());
    is_scheduled_ = arrays_.add<std::uint8_t>("is_scheduled", owned_count);
    is_sending_ = arrays_.add<std::uint8_t>("is_sending", fragment_.local_count());
    runs_ = arrays_.add<ArcRun>("arc_runs", arcs_.get_tiles().size() + sparse_limit_);
    std::ranges::copy(arcs_.get_tiles(), runs_.begin());
    vertices_ = arrays_.add<LocalId>("vertices", 2 * owned_count);
    selected_ = vertices_.first(owned_count);
    std::iota(selected_.begin(), selected_.end(), 0);
    next_task_ = arrays_.add<std::uint64_t>("next_task", 2);
    task_bounds_ = arrays_.add<std::uint64_t>("task_bounds", owned_count + 2);
    const std::vector<std::string> strings = plan.at("strings");
    arrays_.add_copy<GlobalId>(
        "string_ids", fragment_.dictionary.find(strings, fragment_.description.ids, Side::source,
                                                host_.engine.context));
  }

  std::vector<VertexColumn> get_checkpoint_columns() const {
    const auto column = [](const WordRows& rows) {
      return VertexColumn(std::as_writable_bytes(rows.words), rows.width * sizeof(std::uint64_t));
    };
    return {
        column(values_), column(incoming_messages_), {std::as_writable_bytes(is_scheduled_), 1}};
  }

  std::vector<RunnerReply> call_on_tasks(const RunnerCall& call, std::uint64_t task_count) {
    next_task_[0] = 0;
    next_task_[1] = task_count;
    return host_.runners.call(
        std::vector(std::min<std::uint64_t>(task_count, host_.runners.size()), call));
  }

  std::vector<RunnerReply> call_on_vertices(const RunnerCall& call) {
    const std::uint64_t first = selected_.data() - vertices_.data();
    const std::uint64_t task_count = (selected_.size() + kTaskItems - 1) / kTaskItems;
    for (std::uint64_t task = 0; task <= task_count; ++task) {
      task_bounds_[task] = first + std::min<std::uint64_t>(task * kTaskItems, selected_.size());
    }
    return call_on_tasks(call, task_count);
  }

  /// A task ends only where a block of targets does.
  std::vector<RunnerReply> call_on_runs(std::span<const ArcRun> runs) {
    const std::uint64_t first = runs.data() - runs_.data();
    std::uint64_t task_count = 0;
    std::uint64_t pending_arc_count = 0;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (i == 0 ||
          (pending_arc_count >= kTaskItems && runs[i].first_target != runs[i - 1].first_target)) {
        task_bounds_[task_count++] = first + i;
        pending_arc_count = 0;
      }
      pending_arc_count += runs[i].end - runs[i].begin;
      host_.engine.edges_examined += runs[i].end - runs[i].begin;
    }
    task_bounds_[task_count] = first + runs.size();
    return call_on_tasks({Method::merge, all_send_}, task_count);
  }

  /// Copies the senders' rows to their ghosts, each preceded by its index unless all send.
  void send_messages_to_ghosts() {
    const HaloExchangePlan& links = arcs_.get_source_links();
    std::vector<std::uint64_t> send_buffer;
    const auto received = all_to_all<std::uint64_t>(comm_, [&](int peer) {
      send_buffer.clear();
      const std::span<const LocalId> vertices = links.owned[peer];
      for (std::size_t index = 0; index < vertices.size(); ++index) {
        if (is_sending_[vertices[index]] == 0) continue;
        if (!all_send_) send_buffer.push_back(index);
        for (const std::uint64_t word : outgoing_messages_[vertices[index]])
          send_buffer.push_back(word);
      }
      return std::span<const std::uint64_t>(send_buffer);
    });
    std::ranges::fill(is_sending_.subspan(fragment_.owned_count), 0);
    const std::size_t stride = outgoing_messages_.width + (all_send_ ? 0 : 1);
    for (int peer = 0; peer < comm_.size(); ++peer) {
      const std::span<const LocalId> ghosts = links.ghosts[peer];
      for (std::size_t item = 0; item < received[peer].size() / stride; ++item) {
        const auto words = std::span(received[peer]).subspan(item * stride, stride);
        const std::uint64_t index = all_send_ ? item : words[0];
        if (index >= ghosts.size()) {
          throw RunError(fmt::format("rank {} sent ghost index {}, but the ghost count is {}", peer,
                                     index, ghosts.size()));
        }
        std::ranges::copy(words.last(outgoing_messages_.width),
                          outgoing_messages_[ghosts[index]].begin());
        is_sending_[ghosts[index]] = 1;
        senders_.push_back(ghosts[index]);
      }
    }
  }

  /// Lists the active vertices and the senders, unless they are too many for a sparse iteration.
  bool select_sparse_frontier() {
    std::uint64_t work = 0;
    for (const LocalId ghost : senders_) work += fragment_.degrees[ghost];
    LocalId* const subset = vertices_.data() + fragment_.owned_count;
    std::size_t active_count = 0;
    for (const LocalId vertex : selected_) {
      if (is_scheduled_[vertex] == 0) continue;
      subset[active_count++] = vertex;
      if (is_sending_[vertex] != 0) {
        senders_.push_back(vertex);
        work += fragment_.degrees[vertex];
      }
      if (work + active_count > sparse_limit_) return false;
    }
    selected_ = {subset, active_count};
    return work <= sparse_limit_;
  }

  /// Also adds the runs' targets to the selected vertices.
  std::span<const ArcRun> plan_sparse_runs() {
    const std::span<const ArcRun> runs = arcs_.find_runs(senders_, host_.engine.pool());
    LocalId* end = selected_.data() + selected_.size();
    for (const LocalId vertex : selected_) is_selected_[vertex] = 1;
    for (const ArcRun& run : runs) {
      for (std::uint64_t arc = run.begin; arc < run.end; ++arc) {
        const LocalId target = arcs_.get_target(run, arc);
        if (std::exchange(is_selected_[target], 1) == 0) *end++ = target;
      }
    }
    selected_ = {selected_.data(), end};
    for (const LocalId vertex : selected_) is_selected_[vertex] = 0;
    const std::span<ArcRun> subset = runs_.subspan(arcs_.get_tiles().size(), runs.size());
    std::ranges::copy(runs, subset.begin());
    return subset;
  }

  ProgramHost host_;
  const Fragment& fragment_;
  Communicator& comm_;
  ProgramArcs& arcs_;
  SharedArrayRegistry arrays_;
  std::uint64_t sparse_limit_;

  WordRows values_;
  /// The messages merged so far.
  WordRows incoming_messages_;
  /// A sender's message if it is the same on all its edges, and otherwise its value.
  WordRows outgoing_messages_;
  /// Active, or has a message.
  std::span<std::uint8_t> is_scheduled_;
  std::span<std::uint8_t> is_sending_;
  std::span<ArcRun> runs_;
  std::span<LocalId> vertices_;
  /// The next task to claim, and the task count.
  std::span<std::uint64_t> next_task_;
  std::span<std::uint64_t> task_bounds_;

  /// The range of `vertices_` that includes all scheduled vertices.
  std::span<LocalId> selected_;
  std::vector<LocalId> senders_;
  Array<std::uint8_t> is_selected_;
  /// All vertices of all ranks are active and send, so that no flag need be read or written.
  bool all_send_ = false;
  /// Their status is piggybacked on the next reduction.
  std::vector<RunnerReply> merge_replies_;
};

}  // namespace

std::unique_ptr<ProgramRounds> start_compiled_rounds(const ProgramHost& host) {
  return std::make_unique<CompiledRounds>(host);
}

}  // namespace hubwire
