#pragma once

#include <concepts>
#include <cstdint>

#include "graph/views/csr.hpp"

namespace hubwire {

/// The properties that a program declares, from which the engine selects its strategy.
struct Traits {
  /// The edges along which messages travel.
  Direction follows = Direction::out;
  /// `along` uses its weight, which is 1 in a graph without weights.
  bool weighted = false;
  /// combine(a, b) is always a or b, so a message may be duplicated, or dropped if superseded.
  /// Otherwise every message is delivered exactly once.
  bool idempotent = false;
  /// The state is a distance: `combine` is the minimum, and `along` never lowers it and grows with
  /// the weight. Nearest vertices are expanded first. Without weights, a vertex's first message is
  /// final.
  bool distance = false;
  /// `along` changes nothing and edges count both ways, so a component converges to one state.
  bool floods = false;
};

/// An algorithm in which vertices pass messages along edges until none is active. A vertex's state
/// is the combination of its messages so far, in any order and grouping.
///
/// Optional members:
///   bool wakes(State before, State after)   whether the vertex now sends; by default, any change
///   std::uint64_t priority(State)           the smallest is expanded first
template <class P>
concept Propagating = requires(const P program, typename P::State state, double weight) {
  { P::kTraits } -> std::convertible_to<Traits>;
  /// The state of a vertex that has had no message: combine(kNothing, x) is x.
  { P::kNothing } -> std::convertible_to<typename P::State>;
  /// What an active vertex sends over one edge.
  { program.along(state, weight) } -> std::same_as<typename P::State>;
  { program.combine(state, state) } -> std::same_as<typename P::State>;
};

/// An algorithm in which, each round, every vertex splits its value among its out-edges.
///
/// Optional member:
///   double get_contraction_factor()   If below 1, `apply` is affine, a round shrinks the error by
///                                     this factor, and only the fixed point matters
template <class P>
concept Diffusing = requires(const P program, LocalId vertex, double amount, std::uint64_t rounds) {
  { program.initial(vertex) } -> std::same_as<double>;
  /// The new value, given what the vertex received and the total value of dangling vertices.
  { program.apply(vertex, amount, amount) } -> std::same_as<double>;
  /// Given the round count and the last round's summed change, which is infinite at first.
  { program.finished(rounds, amount) } -> std::same_as<bool>;
};

// Unpadded, since messages fill the queues and cross the network.
#pragma pack(push, 4)
/// A message to a vertex, or the queue entry of a vertex that was activated with this state.
template <class State>
struct VertexMessage {
  VertexMessage() = default;
  VertexMessage(LocalId vertex, State state) : state(state), vertex(vertex) {}

  /// First, so that a word-wise copy does not split it and stall the next load.
  State state;
  LocalId vertex;
};
#pragma pack(pop)

}  // namespace hubwire
