#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "core/engine.hpp"
#include "core/program.hpp"
#include "core/traversal/bucket_queue.hpp"

namespace hubwire {

/// A propagating program bound to its edges and states, shared by both schedulers. It is small, and
/// hot loops copy it so that its fields stay in registers.
///
/// A ghost's state combines this rank's messages for that vertex. An idempotent program keeps it
/// after sending, which filters out later messages that are no better.
template <Propagating Program>
struct PropagationContext {
  using State = typename Program::State;
  using Message = VertexMessage<State>;
  static constexpr Traits kTraits = Program::kTraits;
  /// Buckets are ranges of distance, whose width adapts.
  static constexpr bool kHasBucketWidth = kTraits.distance && kTraits.weighted;
  static constexpr bool kHasPriority =
      requires(const Program program, State state) { program.priority(state); };
  /// All vertices that one bucket activates fall into the same bucket.
  static constexpr bool kHasUniformBucket = kTraits.distance ? !kTraits.weighted : !kHasPriority;
  using Row = std::conditional_t<kTraits.weighted, WeightedEllRow, EllRow>;

  Program program;
  const Csr* edges;
  /// Indexed by local id.
  State* states;
  LocalId owned_count;
  /// Buckets per unit of distance.
  double resolution = 1;
  /// Owned vertices from this one on have a single neighbor, whose distance they cannot lower.
  LocalId first_leaf = owned_count;
  /// Null, or the lists of `edges` again, indexed by owned vertex.
  const Row* ell_rows = nullptr;
  /// Neighbors tend to have consecutive ids.
  bool has_id_locality = false;

  /// Safe while other threads deliver.
  State load_state(LocalId vertex) const {
    return std::atomic_ref(states[vertex]).load(std::memory_order_relaxed);
  }

  /// Whether `message` can change its vertex. Safe while other threads deliver.
  bool would_update(Message message) const {
    if constexpr (!kTraits.idempotent) return true;
    const State state = load_state(message.vertex);
    return kTraits.distance ? message.state < state
                            : program.combine(state, message.state) != state;
  }

  /// Whether `message` activated its vertex, whose state was `before`.
  bool activates(Message message, State before) const {
    const State after = program.combine(before, message.state);
    if constexpr (requires { program.wakes(before, after); }) {
      return (message.vertex >= owned_count) | program.wakes(before, after);
    } else if constexpr (kTraits.distance) {
      return (message.state < before) & (message.vertex - first_leaf >= owned_count - first_leaf);
    } else {
      return after != before;
    }
  }

  /// Prefetches what expanding `vertex` reads first. Inlined by force, since GCC drops a call to a
  /// function that only prefetches.
  [[gnu::always_inline]] void prefetch_vertex(LocalId vertex) const {
    if (ell_rows == nullptr) {
      __builtin_prefetch(edges->offsets.data() + vertex);
    } else {
      __builtin_prefetch(ell_rows + vertex);
      if constexpr (kTraits.weighted) __builtin_prefetch(&ell_rows[vertex].weights.back());
    }
    if (!has_id_locality) return;
    __builtin_prefetch(states + vertex + 32 / sizeof(State));
    __builtin_prefetch(states + vertex - 32 / sizeof(State));
  }

  /// Brings the states of `count` vertices into the cache of the thread that alone writes them.
  /// Streaming them costs far less than missing them one by one, perhaps in another core's cache.
  void prefetch_states(LocalId first, LocalId count) const {
    for (std::size_t i = 0; i < count; i += 64 / sizeof(State)) {
      std::atomic_ref(states[first + i]).store(states[first + i], std::memory_order_relaxed);
    }
  }

  /// Whether the vertex of a queued `entry` has since been activated with a better state.
  bool is_stale(Message entry) const {
    return kTraits.distance ? load_state(entry.vertex) < entry.state
                            : kTraits.idempotent && load_state(entry.vertex) != entry.state;
  }

  std::uint64_t get_bucket(State state) const {
    if constexpr (kHasBucketWidth) {
      return static_cast<std::int64_t>(std::min(state * resolution, 0x1p62));
    } else if constexpr (kTraits.distance) {
      return state;
    } else if constexpr (kHasPriority) {
      return program.priority(state);
    } else {
      return 0;
    }
  }

  /// The lower bound of the distances in `bucket`.
  double get_distance(std::uint64_t bucket) const {
    return bucket == kNoBucket ? HUGE_VAL : static_cast<double>(bucket) / resolution;
  }

  /// Inserts the `entries` that are not stale into `queue`.
  void requeue(std::span<const Message> entries, BucketQueue<Message>& queue) const {
    for (const Message entry : entries) {
      if (!is_stale(entry)) queue[get_bucket(entry.state)].add(entry);
    }
  }

  /// Delivers `message`, and returns its vertex's queue entry with whether it was activated. With
  /// `kAtomic`, other threads deliver to it too.
  template <bool kAtomic>
  std::pair<Message, bool> deliver(Message message) const {
    const State before = kAtomic ? combine_atomically(message) : combine_into(message);
    prefetch_vertex(message.vertex);
    // An idempotent program's vertex is activated with just the state that it was sent.
    const State state = kTraits.idempotent ? message.state : program.combine(before, message.state);
    return {{message.vertex, state}, activates(message, before)};
  }

  /// Combines a message into a state that no other thread writes, without a branch. Returns the
  /// previous state.
  State combine_into(Message message) const {
    const State before = states[message.vertex];
    std::atomic_ref(states[message.vertex])
        .store(program.combine(before, message.state), std::memory_order_relaxed);
    return before;
  }

  /// The same while other threads write the state too.
  State combine_atomically(Message message) const {
    const std::atomic_ref state(states[message.vertex]);
    State before = state.load(std::memory_order_relaxed);
    State after = program.combine(before, message.state);
    while (after != before &&
           !state.compare_exchange_weak(before, after, std::memory_order_relaxed)) {
      after = program.combine(before, message.state);
    }
    return before;
  }
};

}  // namespace hubwire
