#pragma once

#include "core/operators/compute_or_restore.hpp"
#include "core/propagation.hpp"
#include "core/traversal/local_components.hpp"

namespace hubwire {

/// The body of flood(), without checkpoints.
template <Propagating Program, class Initial>
Array<typename Program::State> reduce_components(Engine& engine, const Program& program,
                                                 const Initial& initial) {
  using State = typename Program::State;
  constexpr std::size_t kGrain = 1 << 14;
  ThreadPool& pool = engine.pool();
  const LocalId owned_count = engine.fragment().owned_count;
  Array<State> states(owned_count);

  const GiantComponent giant = search_giant_component(engine);
  const LocalComponents components = find_local_components(engine, giant);

  const auto combine = [&](State a, State b) { return program.combine(a, b); };
  const auto reduce_giant = [&](std::size_t begin, std::size_t end) {
    State state = Program::kNothing;
    giant.interior.for_each<true>(begin, end,
                                  [&](LocalId v) { state = combine(state, initial(v)); });
    return state;
  };
  State giant_state = all_reduce(
      engine.comm(), pool.parallel_reduce(owned_count, Program::kNothing, reduce_giant, combine),
      combine);

  const bool is_giant_final = giant.was_searched && !giant.remaining_edges;
  pool.parallel_for_ranges(owned_count, kGrain, [&](std::size_t begin, std::size_t end, int) {
    State* const data = states.data();
    if (is_giant_final) std::fill(data + begin, data + end, giant_state);
    components.for_each(begin, end, [=](std::size_t vertex) { data[vertex] = initial(vertex); });
  });
  for (const LocalId vertex : giant.frontier) states[vertex] = combine(states[vertex], giant_state);

  const PropagationContext<Program> context{program, nullptr, states.data(), owned_count};
  pool.parallel_for_ranges(owned_count, kGrain, [&](std::size_t begin, std::size_t end, int) {
    components.for_each(begin, end, [&](LocalId vertex) {
      context.combine_atomically({components.get_root(vertex), context.load_state(vertex)});
    });
  });

  if (engine.comm().size() > 1) {
    DistributedForest forest(engine);
    forest.unite_roots(components.find_cut_edges(engine, giant));
    forest.all_reduce_trees(states.data(), combine);
  }
  if (giant.remaining_edges) {
    if (!giant.frontier.empty()) giant_state = states[components.get_root(giant.frontier[0])];
    giant_state = all_reduce(engine.comm(), giant_state, combine);
  }

  pool.parallel_for_ranges(owned_count, kGrain, [&](std::size_t begin, std::size_t end, int) {
    if (giant.remaining_edges) {
      giant.interior.for_each<true>(begin, end, [&](LocalId v) { states[v] = giant_state; });
    }
    components.for_each(begin, end, [&](LocalId vertex) {
      std::atomic_ref(states[vertex])
          .store(context.load_state(components.get_root(vertex)), std::memory_order_relaxed);
    });
  });
  return states;
}

/// The owned vertices' states once each vertex's `initial(vertex)` has flooded its component.
///
/// Since a component converges to one state, no message need follow a path. In a small world a BFS
/// finds the giant component. Union-find joins the rest inside each rank, and the local components
/// that touch another rank are joined in a DistributedForest. A single-pass computation skips the
/// BFS and runs union-find on the edge records, so that it builds no view.
template <Propagating Program, class Initial>
Array<typename Program::State> flood(Engine& engine, const Program& program,
                                     const Initial& initial) {
  static_assert(Program::kTraits.floods && Program::kTraits.idempotent &&
                Program::kTraits.follows == Direction::both);
  return compute_or_restore(engine, [&] { return reduce_components(engine, program, initial); });
}

}  // namespace hubwire
