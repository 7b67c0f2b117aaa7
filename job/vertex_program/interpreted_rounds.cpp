#include <fmt/format.h>

#include <cstring>
#include <numeric>

#include "graph/string_exchange.hpp"
#include "job/vertex_program/program_rounds.hpp"

namespace hubwire {
namespace {

/// Precedes a payload that only runners can decode.
struct RunnerFrameHeader {
  /// Numbered across all ranks.
  std::uint64_t runner;
  std::uint64_t bytes;
};

RunnerFrameHeader read_frame_header(std::string_view data) {
  RunnerFrameHeader header{};
  if (data.size() >= sizeof header) std::memcpy(&header, data.data(), sizeof header);
  if (data.size() < sizeof header || header.bytes > data.size() - sizeof header) {
    throw RunError(fmt::format("a runner sent a truncated frame of {} bytes", data.size()));
  }
  return header;
}

/// Each includes its header.
std::vector<std::string_view> split_runner_frames(const std::vector<RunnerReply>& replies) {
  std::vector<std::string_view> frames;
  for (const RunnerReply& reply : replies) {
    for (std::string_view remaining = reply.body; !remaining.empty();) {
      frames.push_back(
          remaining.substr(0, sizeof(RunnerFrameHeader) + read_frame_header(remaining).bytes));
      remaining.remove_prefix(frames.back().size());
    }
  }
  return frames;
}

/// Each runner owns a range of the rank's vertices, and the rank routes their message batches.
class InterpretedRounds final : public ProgramRounds {
 public:
  explicit InterpretedRounds(const ProgramHost& host)
      : host_(host),
        comm_(host.engine.comm()),
        all_runners_(host.runners.size(), comm_),
        arrays_(host.graph.file()) {
    const Fragment& fragment = host.engine.fragment();
    copy_chunks_to_shared_memory<Edge<LocalId>>(
        arrays_, "edges", fragment, [](const EdgeChunk& chunk) { return chunk.narrow.span(); });
    assign_runner_ranges(fragment);
    host.load_graph_arrays(arrays_);
    host.start_runners(SharedArrayRegistry(host.graph.file()));
  }

  void init_vertices() override { host_.runners.call_all({Method::init_vertices}); }

  bool compute(std::uint64_t iteration, bool should_emit) override {
    outgoing_ = host_.runners.call_all({Method::compute, iteration, should_emit});
    std::uint64_t active_count = 0;
    for (const RunnerReply& reply : outgoing_) {
      active_count += reply.first;
      host_.engine.edges_examined += reply.second;
    }
    return all_reduce(comm_, active_count) > 0;
  }

  void merge() override {
    std::vector<std::string> incoming = exchange_batches();
    std::vector<RunnerCall> calls;
    calls.reserve(incoming.size());
    for (const std::string& data : incoming) calls.push_back({Method::merge, 0, 0, data});
    host_.runners.call(calls);
  }

  /// Each vertex's state is one frame.
  void save(std::uint64_t iterations_done) override {
    const std::vector<RunnerReply> replies = host_.runners.call_all({Method::save});
    host_.checkpoints->save_strings(iterations_done, split_runner_frames(replies));
  }

  std::optional<std::uint64_t> restore() override {
    StringTable states;
    const auto step = host_.checkpoints ? host_.checkpoints->restore_strings(states) : std::nullopt;
    if (!step) return std::nullopt;
    std::vector<RunnerCall> calls;
    for (std::size_t runner = 0; runner + 1 < bounds_.size(); ++runner) {
      const char* const bytes = states.bytes.data();
      calls.push_back({.method = Method::restore,
                       .body = {bytes + states.start(bounds_[runner]),
                                bytes + states.start(bounds_[runner + 1])}});
    }
    host_.runners.call(calls);
    return step;
  }

 private:
  /// Splits the owned vertices into ranges of equal work, and maps each local vertex to its runner.
  void assign_runner_ranges(const Fragment& fragment) {
    const auto degrees = fragment.degrees.span().first(fragment.owned_count);
    const std::uint64_t work = std::accumulate(degrees.begin(), degrees.end(), degrees.size());
    const std::size_t runner_count = host_.runners.size();
    bounds_ = arrays_.add<LocalId>("runner_bounds", runner_count + 1);
    const auto vertex_runners =
        arrays_.add<std::uint32_t>("vertex_runners", fragment.local_count());
    const auto owner_local_ids = arrays_.add<LocalId>("owner_local_ids", fragment.local_count());
    std::uint64_t assigned_work = 0;
    for (LocalId vertex = 0; vertex < fragment.owned_count; ++vertex) {
      const std::size_t runner = assigned_work * runner_count / work;
      ++bounds_[runner + 1];
      vertex_runners[vertex] = all_runners_.start(comm_.rank()) + runner;
      owner_local_ids[vertex] = vertex;
      assigned_work += degrees[vertex] + std::uint64_t{1};
    }
    std::inclusive_scan(bounds_.begin(), bounds_.end(), bounds_.begin());
    update_ghosts(host_.engine.context, fragment.links, vertex_runners.data());
    update_ghosts(host_.engine.context, fragment.links, owner_local_ids.data());
  }

  /// Returns the frames for each local runner, in sender order.
  std::vector<std::string> exchange_batches() {
    std::vector<std::vector<std::string_view>> by_rank(comm_.size());
    for (const std::string_view batch : split_runner_frames(outgoing_)) {
      by_rank[all_runners_.find_rank(read_frame_header(batch).runner)].push_back(batch);
    }
    const StringTable received = exchange_strings(comm_, [&](int peer) { return by_rank[peer]; });
    outgoing_.clear();
    std::vector<std::string> incoming(host_.runners.size());
    for (std::size_t i = 0; i < received.size(); ++i) {
      incoming.at(read_frame_header(received[i]).runner - all_runners_.start(comm_.rank())) +=
          received[i];
    }
    return incoming;
  }

  ProgramHost host_;
  Communicator& comm_;
  BlockDistribution all_runners_;
  SharedArrayRegistry arrays_;
  /// Where each runner's vertices begin and end.
  std::span<LocalId> bounds_;
  std::vector<RunnerReply> outgoing_;
};

}  // namespace

std::unique_ptr<ProgramRounds> start_interpreted_rounds(const ProgramHost& host) {
  return std::make_unique<InterpretedRounds>(host);
}

}  // namespace hubwire
