#pragma once

#include <cstdint>

#include "core/checkpoints.hpp"
#include "core/profiler.hpp"
#include "graph/graph.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

enum class Mode : std::uint8_t { automatic, sync, async };

/// One computation on one rank: its graph, its settings and its counters.
struct Engine {
  Graph& graph;
  RankContext& context;
  Mode mode = Mode::automatic;
  /// Null if progress is not saved.
  Checkpoints* checkpoints = nullptr;
  /// Null if no timeline is kept.
  Profiler* profiler = nullptr;

  bool ran_async = false;
  std::uint64_t rounds = 0;
  std::uint64_t edges_examined = 0;

  const Fragment& fragment() const { return graph.fragment(); }
  ThreadPool& pool() const { return context.pool; }
  /// For operators. Algorithms communicate only through those.
  Communicator& comm() const { return context.comm; }
  int rank() const { return context.comm.rank(); }
  int rank_count() const { return context.comm.size(); }

  /// Whether to run an order-free algorithm over `edges` asynchronously. That is faster where
  /// rounds would be many and small, and most messages stay in their block. Collective.
  bool choose_async(const Csr& edges) {
    const bool is_async = mode == Mode::automatic
                              ? graph.get_diameter_class(edges, context) == DiameterClass::high
                              : mode == Mode::async;
    ran_async = ran_async || is_async;
    return is_async;
  }

  /// Call it between phases, so that the timeline does not average over both.
  void update_timeline() const {
    if (profiler != nullptr) profiler->update_timeline();
  }

  void end_round() {
    ++rounds;
    update_timeline();
    context.progress.advance(1);
    context.pool.check_cancelled();
  }

  /// Whether a save is due on any rank. Collective.
  bool is_checkpoint_due() const {
    return checkpoints != nullptr && all_max(comm(), checkpoints->is_due());
  }
  std::optional<std::uint64_t> restore(std::vector<VertexColumn> columns) const {
    return checkpoints != nullptr ? checkpoints->restore(std::move(columns)) : std::nullopt;
  }
};

}  // namespace hubwire
