#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/engine.hpp"
#include "job/checkpoint/checkpoint_directory.hpp"
#include "job/vertex_program/runners.hpp"
#include "job/vertex_program/shared_graph.hpp"

namespace hubwire {

/// Thrown on every rank, with the reason, if compiled code cannot preserve Python's semantics.
class CompilationFallback : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The optional members that a program defines.
struct ProgramTraits {
  MessageDirection direction = MessageDirection::out;
  bool has_aggregator = false;
  bool has_stop_condition = false;
};

/// Has the first runner load the program file.
ProgramTraits describe_program(Runners& runners);

/// The sums of the numbers in the replies of all ranks' runners.
struct ReplyTotals {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::uint64_t fallback_count = 0;

  ReplyTotals operator+(const ReplyTotals& other) const {
    return {first + other.first, second + other.second, fallback_count + other.fallback_count};
  }
};

/// One rank's context for one attempt to run a program.
struct ProgramHost {
  Engine& engine;
  SharedGraph& graph;
  Runners& runners;
  CheckpointDirectory* checkpoints;
  ProgramTraits traits;

  /// Has the first runner map the graph and `arrays`, and compile the program.
  RunnerReply load_graph_arrays(const SharedArrayRegistry& arrays) const;
  /// Has that runner map `arrays`, and fork into one runner for each thread.
  RunnerReply start_runners(const SharedArrayRegistry& arrays) const;
  /// Collective. Throws Unfaithful if any runner of any rank requested it.
  ReplyTotals reduce_replies(const std::vector<RunnerReply>& replies) const;
};

/// The steps of a vertex program's synchronous rounds. All are collective.
class ProgramRounds {
 public:
  virtual ~ProgramRounds() = default;

  virtual void init_vertices() = 0;
  /// Runs the vertices that are active or have a message. Returns whether any is active now.
  virtual bool compute(std::uint64_t iteration, bool should_emit) = 0;
  /// Delivers the emitted messages, and merges them at their targets.
  virtual void merge() = 0;

  /// Between merge() and compute().
  virtual void save(std::uint64_t iterations_done) = 0;
  /// Replaces init_vertices(). Returns the iterations done, if there is a checkpoint.
  virtual std::optional<std::uint64_t> restore() = 0;
};

/// The targets' owners pull from values that are plain words in shared memory.
std::unique_ptr<ProgramRounds> start_compiled_rounds(const ProgramHost& host);

/// The sources' runners push batches of pickled messages.
std::unique_ptr<ProgramRounds> start_interpreted_rounds(const ProgramHost& host);

}  // namespace hubwire
