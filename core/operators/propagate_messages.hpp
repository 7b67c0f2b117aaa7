#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "core/async/async_scheduler.hpp"
#include "core/traversal/bsp_scheduler.hpp"
#include "core/traversal/push_pull_delta_stepping.hpp"

namespace hubwire {

/// The view along which `Program` sends. Only for a distance is it known which of several parallel
/// edges gives the best message, so other weighted programs get them all. Collective.
template <Propagating Program>
const Csr& get_program_edges(Engine& engine) {
  constexpr Traits kTraits = Program::kTraits;
  if (!kTraits.weighted || !engine.fragment().description.weighted) {
    return engine.graph.get_csr(kTraits.follows, engine.context);
  }
  return kTraits.distance ? engine.graph.get_weight_sorted_csr(kTraits.follows, engine.context)
                          : engine.graph.get_csr({kTraits.follows, WeightMerge::keep_all, false,
                                                  NeighborOrder::by_weight},
                                                 engine.context);
}

/// The backends of propagate_messages(), bound to a program and its states. All is collective.
template <Propagating Program>
class PropagationBackends {
  using Context = PropagationContext<Program>;
  using State = typename Program::State;
  using Message = VertexMessage<State>;

 public:
  /// With `checkpoints`, the states are saved whenever that is due.
  PropagationBackends(Engine& engine, const Csr& edges, const Program& program,
                      Array<State>& states, Checkpoints* checkpoints)
      : engine_(engine),
        states_(states),
        checkpoints_(checkpoints),
        context_{program, &edges, states.data(), engine.fragment().owned_count} {
    if constexpr (Program::kTraits.distance) specialize_for_distance(edges);
  }

  void run(std::span<const LocalId> active) {
    if (!engine_.choose_async(*context_.edges)) {
      BspScheduler<Program> scheduler(engine_, context_);
      scheduler.activate(active.size(),
                         [&](std::size_t i) { return Message(active[i], states_[active[i]]); });
      return run_rounds(scheduler);
    }
    std::vector<Message> pending;
    if (run_async(active, pending)) return;
    BspScheduler<Program> scheduler(engine_, context_);
    scheduler.activate(pending);
    run_rounds(scheduler);
  }

  /// Returns false if the frontier became dense first, with the active vertices in `pending`.
  bool run_async(std::span<const LocalId> active, std::vector<Message>& pending) {
    Context context = context_;
    context.has_id_locality = true;
    AsyncScheduler<Program> scheduler(engine_, context, active);
    AsyncOutcome outcome = scheduler.run_epoch(checkpoints_);
    for (; outcome == AsyncOutcome::paused; outcome = scheduler.run_epoch(checkpoints_)) {
      checkpoints_->save(0, {states_});
    }
    if (outcome == AsyncOutcome::dense) pending = scheduler.take_entries();
    return outcome == AsyncOutcome::converged;
  }

 private:
  void specialize_for_distance(const Csr& edges) {
    const Fragment& fragment = engine_.fragment();
    const bool is_weighted = !edges.weights.empty();
    if (is_weighted) scale_ = engine_.graph.get_weight_scale(edges, engine_.context);
    context_.resolution = 1 / scale_.step;
    if (fragment.is_degree_ordered && !fragment.description.directed) {
      const auto degrees = fragment.degrees.span().first(fragment.owned_count);
      context_.first_leaf =
          std::lower_bound(degrees.begin(), degrees.end(), 1U, std::greater()) - degrees.begin();
    }
    if (!engine_.graph.has_high_diameter(edges, engine_.context) ||
        &edges != &get_program_edges<Program>(engine_)) {
      return;
    }
    const EllAdjacency& ell =
        engine_.graph.get_ell_adjacency(Program::kTraits.follows, is_weighted, engine_.context);
    if constexpr (Program::kTraits.weighted) {
      context_.ell_rows = ell.weighted.empty() ? nullptr : ell.weighted.data();
    } else {
      context_.ell_rows = ell.plain.empty() ? nullptr : ell.plain.data();
    }
  }

  /// A small graph stays in cache, where deferring heavy edges repays its extra rounds only if it
  /// cuts long lists short. Pulling needs the reverse of the edges, which only a whole view has.
  bool should_defer_heavy_edges() const {
    constexpr std::uint64_t kMaxCachedArcs = 1 << 18;
    constexpr double kLongListLength = 64;
    const Csr& edges = *context_.edges;
    const bool has_long_lists =
        scale_.list_length > kLongListLength ||
        edges.total_arc_count > std::max(8 * engine_.fragment().total_vertices(), kMaxCachedArcs);
    return !edges.weights.empty() && has_long_lists &&
           !engine_.graph.has_high_diameter(edges, engine_.context) &&
           &edges == &get_program_edges<Program>(engine_);
  }

  void run_rounds(BspScheduler<Program>& scheduler) {
    const auto repeat = [&](const auto& step) {
      for (std::uint64_t bucket = scheduler.agree_on_bucket(); bucket != kNoBucket;) {
        bucket = step(bucket);
        if (checkpoints_ != nullptr && engine_.is_checkpoint_due()) {
          checkpoints_->save(0, {states_});
        }
      }
    };
    if constexpr (Context::kHasBucketWidth) {
      if (should_defer_heavy_edges()) {
        PushPullDeltaStepping<Program> stepping(engine_, context_, scheduler, scale_);
        return repeat([&](std::uint64_t bucket) { return stepping.settle_window(bucket); });
      }
    }
    repeat([&](std::uint64_t bucket) { return scheduler.run_round(bucket); });
  }

  Engine& engine_;
  Array<State>& states_;
  Checkpoints* checkpoints_;
  Context context_;
  WeightScale scale_;
};

/// Passes the messages of `program` along `edges` until no vertex is active, synchronously or
/// asynchronously as Engine::choose_async() selects. The owned vertices `active` send first.
///
/// `states` has an item for every local vertex, and the ghosts' start as `Program::kNothing`.
/// Unless the program is idempotent or weighted, each list of `edges` must ascend. Collective.
template <Propagating Program>
void propagate_messages(Engine& engine, const Csr& edges, const Program& program,
                        Array<typename Program::State>& states, std::span<const LocalId> active) {
  PropagationBackends<Program>(engine, edges, program, states, nullptr).run(active);
}

}  // namespace hubwire
