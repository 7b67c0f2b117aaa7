#pragma once

#include <span>
#include <vector>

#include "core/operators/propagate_messages.hpp"
#include "core/operators/vertex_array.hpp"
#include "core/traversal/direction_optimizing_bfs.hpp"

namespace hubwire {

/// A state for every local vertex, each `Program::kNothing`.
template <Propagating Program>
Array<typename Program::State> blank_states(Engine& engine) {
  return VertexArray<typename Program::State>(engine, Program::kNothing);
}

/// propagate_messages() for an algorithm with phases, which changes the states or its program
/// between runs.
template <Propagating Program>
class Propagation {
  using State = typename Program::State;

 public:
  /// `states` has an item for every local vertex, and the ghosts' must be `Program::kNothing`.
  Propagation(Engine& engine, Array<State>& states)
      : engine_(engine), states_(states), edges_(get_program_edges<Program>(engine)) {}

  /// Runs one phase, in which the owned vertices `awake` send first. Collective.
  void run(const Program& program, std::span<const LocalId> awake) {
    propagate_messages(engine_, edges_, program, states_, awake);
  }

 private:
  Engine& engine_;
  Array<State>& states_;
  const Csr& edges_;
};

/// The owned vertices' states once `start` has spread from the owned, distinct `sources`. A
/// checkpoint holds only the states, since an idempotent program can activate every vertex again.
template <Propagating Program>
Array<typename Program::State> propagate_from(Engine& engine, const Program& program,
                                              std::span<const LocalId> sources,
                                              typename Program::State start) {
  static_assert(Program::kTraits.idempotent);
  using State = typename Program::State;
  const LocalId owned_count = engine.fragment().owned_count;
  const Csr& edges = get_program_edges<Program>(engine);
  Array<State> states = blank_states<Program>(engine);
  const bool is_resumed = engine.restore({states}).has_value();
  for (const LocalId source : sources) states[source] = program.combine(states[source], start);
  const auto make_backends = [&] {
    return PropagationBackends<Program>(engine, edges, program, states, engine.checkpoints);
  };

  std::vector<VertexMessage<State>> pending;
  if (is_resumed) {
    Frontier reached = filter_vertices(
        engine, [&](LocalId vertex) { return states[vertex] != Program::kNothing; });
    make_backends().run(reached.get_list(engine));
  } else if (!Program::kTraits.distance || !edges.weights.empty()) {
    make_backends().run(sources);
  } else if (!engine.choose_async(edges) || !make_backends().run_async(sources, pending)) {
    // An asynchronous start that became dense has done little, and its states are overwritten.
    DirectionOptimizingBfs search(engine, Program::kTraits.follows, sources);
    State state = start;
    do {
      search.assign(states.data(), state);
      state = program.along(state, 1);
      if (engine.is_checkpoint_due()) engine.checkpoints->save(0, {states});
    } while (state != Program::kNothing && search.advance());
  }
  states.truncate(owned_count);
  return states;
}

}  // namespace hubwire
