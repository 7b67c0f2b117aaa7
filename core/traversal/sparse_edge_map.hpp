#pragma once

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "core/traversal/propagation_context.hpp"
#include "platform/bitmap.hpp"
#include "platform/hot.hpp"

namespace hubwire {

/// Some messages, with a bit for each that would update its vertex. Most change nothing, and
/// finding that out takes no branch and no store that depends on a state, so that many cache misses
/// are in flight at once.
template <class State>
struct MessageBatch {
  static constexpr std::size_t kSize = 64;

  /// Calls `visit(message)` for those in `update_mask`.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_bit(update_mask, 0,
                 [&](std::size_t i) { visit(VertexMessage<State>(vertices[i], states[i])); });
  }

  std::array<LocalId, kSize> vertices;
  std::array<State, kSize> states;
  std::uint64_t update_mask;
};

/// One thread's push kernel. It passes messages to `deliver` as a MessageBatch, never empty.
template <Propagating Program>
class SparseEdgeMap {
  using State = typename Program::State;
  using Message = VertexMessage<State>;
  using Batch = MessageBatch<State>;

 public:
  /// With `block_shift`, it reads no state outside the sender's block of that many bits, and
  /// assumes that such messages update. Reading would move the state away from the core that writes
  /// it.
  explicit SparseEdgeMap(const PropagationContext<Program>& context, int block_shift = 32)
      : context_(context), block_mask_(~std::uint64_t{0} << block_shift & UINT32_MAX) {}

  std::uint64_t get_edges_examined() const { return edges_examined_; }

  /// Each vertex of `frontier` sends along its edges. A weighted distance need send only what is
  /// below `distance_bound`, which weight-sorted lists make cheap.
  template <class Deliver>
  void relax_edges(std::span<const Message> frontier, const Deliver& deliver,
                   State distance_bound = Program::kNothing) {
    if constexpr (Program::kTraits.distance) {
      if (context_.ell_rows != nullptr) frontier = relax_ell_rows(frontier, deliver);
    }
    if (!frontier.empty()) relax_csr_rows(frontier, deliver, distance_bound);
  }

  /// For messages from another rank.
  template <class Deliver>
  void filter_received(std::span<const Message> messages, const Deliver& deliver) const {
    const PropagationContext<Program> context = context_;
    Batch batch;
    for (std::size_t first = 0; first < messages.size(); first += Batch::kSize) {
      const std::uint64_t update_mask = make_mask(first, messages.size(), [&](std::size_t i) {
        batch.vertices[i - first] = messages[i].vertex;
        batch.states[i - first] = messages[i].state;
        return context.would_update(messages[i]);
      });
      flush_batch(batch, update_mask, deliver);
    }
  }

 private:
  static constexpr std::size_t kStep = Csr::kPadding;
  /// Repeats an id in both halves of a word.
  static constexpr std::uint64_t kBothHalves = 0x1'0000'0001;
  static constexpr bool kHasDistanceBound = Program::kTraits.distance && Program::kTraits.weighted;
  static constexpr std::array<double, kStep> kUnitWeights = {1, 1, 1, 1};

  /// Writes kStep messages from `offset` on, and returns a bit for each that would update.
  static std::uint64_t filter_messages(const PropagationContext<Program>& context,
                                       std::uint64_t block_mask, Message sender,
                                       const LocalId* neighbors, const double* weights,
                                       State distance_bound, Batch& batch, std::size_t offset) {
    std::array<std::uint64_t, kStep / 2> pairs;
    std::memcpy(pairs.data(), neighbors, sizeof pairs);
    std::memcpy(&batch.vertices[offset], neighbors, sizeof pairs);
    const auto make_message = [&](int k) {
      const State sent =
          context.program.along(sender.state, Program::kTraits.weighted ? weights[k] : 1);
      batch.states[offset + k] = sent;
      return Message(neighbors[k], sent);
    };
    const std::uint64_t sender_pair = sender.vertex * kBothHalves;
    if ((((pairs[0] ^ sender_pair) | (pairs[1] ^ sender_pair)) & block_mask) != 0) [[unlikely]] {
      for (std::size_t k = 0; k < kStep; ++k) make_message(k);
      return (1U << kStep) - 1;
    }
    std::uint64_t bits = 0;
#pragma GCC unroll 4
    for (int k = kStep - 1; k >= 0; --k) {
      const Message sent = make_message(k);
      if constexpr (kHasDistanceBound) {
        bits = 2 * bits + (sent.state < std::min(distance_bound, context.load_state(sent.vertex)));
      } else {
        bits = 2 * bits + context.would_update(sent);
      }
    }
    return bits;
  }

  template <class Deliver>
  static void flush_batch(Batch& batch, std::uint64_t update_mask, const Deliver& deliver) {
    batch.update_mask = update_mask;
    if (update_mask != 0) deliver(std::as_const(batch));
  }

  template <class Deliver>
  HUBWIRE_HOT void relax_csr_rows(std::span<const Message> frontier, Deliver deliver,
                                  State distance_bound) {
    constexpr std::size_t kPrefetchDistance = 8;
    const PropagationContext<Program> context = context_;
    const std::uint64_t* const offsets = context.edges->offsets.data();
    const LocalId* const neighbors = context.edges->neighbors.data();
    const double* const weights = context.edges->weights.data();
    const bool weighted = Program::kTraits.weighted && !context.edges->weights.empty();
    const std::uint64_t block_mask = block_mask_ * kBothHalves;
    std::uint64_t examined = 0;
    Batch batch;
    std::uint64_t update_mask = 0;
    std::size_t batch_size = 0;
    const auto prefetch_list = [&](std::size_t i) __attribute__((always_inline)) {
      const std::uint64_t arc = offsets[frontier[i].vertex];
      __builtin_prefetch(neighbors + arc);
      if (weighted) __builtin_prefetch(weights + arc);
      if (weighted) __builtin_prefetch(weights + arc + 7);
    };
    for (std::size_t i = 0; i < std::min(kPrefetchDistance, frontier.size()); ++i) prefetch_list(i);
    for (std::size_t i = 0; i < frontier.size(); ++i) {
      if (i + 2 * kPrefetchDistance < frontier.size()) {
        __builtin_prefetch(offsets + frontier[i + 2 * kPrefetchDistance].vertex);
        __builtin_prefetch(context.states + frontier[i + 2 * kPrefetchDistance].vertex);
      }
      if (i + kPrefetchDistance < frontier.size()) prefetch_list(i + kPrefetchDistance);
      const Message entry = frontier[i];
      std::uint64_t arc = offsets[entry.vertex];
      const std::uint64_t end = arc + (offsets[entry.vertex + 1] - arc) * !context.is_stale(entry);
      // Whole steps are written, and what is past the list's end is overwritten by the next.
      for (bool has_more = true; has_more; arc += kStep) {
        const std::uint64_t valid_count = std::min<std::uint64_t>(end - arc, kStep);
        const std::uint64_t bits = filter_messages(context, block_mask, entry, neighbors + arc,
                                                   weighted ? weights + arc : kUnitWeights.data(),
                                                   distance_bound, batch, batch_size);
        update_mask |= (bits & ((1U << valid_count) - 1)) << batch_size;
        has_more = arc + kStep < end;
        if constexpr (kHasDistanceBound)
          has_more &= batch.states[batch_size + kStep - 1] < distance_bound;
        batch_size += valid_count;
        examined += valid_count;
        if (batch_size > Batch::kSize - kStep) {
          flush_batch(batch, std::exchange(update_mask, 0), deliver);
          batch_size = 0;
        }
      }
    }
    flush_batch(batch, update_mask, deliver);
    edges_examined_ += examined;
  }

  /// Returns the vertices whose lists overflow an ELL row. Padding makes a message to the vertex
  /// itself, which never lowers a distance, but counts as examined.
  template <class Deliver>
  HUBWIRE_HOT std::span<const Message> relax_ell_rows(std::span<const Message> frontier,
                                                      Deliver deliver) {
    constexpr std::size_t kVerticesPerBatch = Batch::kSize / kStep;
    const PropagationContext<Program> context = context_;
    const std::uint64_t block_mask = block_mask_ * kBothHalves;
    overflow_entries_.clear();
    Batch batch;
    for (std::size_t first = 0; first < frontier.size(); first += kVerticesPerBatch) {
      std::uint64_t update_mask = 0;
      for (std::size_t i = std::min(kVerticesPerBatch, frontier.size() - first); i-- > 0;) {
        const Message& entry = frontier[first + i];
        const auto& list = context.ell_rows[entry.vertex];
        if (list.neighbors[0] == entry.vertex) [[unlikely]]
          overflow_entries_.push_back(entry);
        const double* weights = nullptr;
        if constexpr (Program::kTraits.weighted) weights = list.weights.data();
        const std::uint64_t bits =
            filter_messages(context, block_mask, entry, list.neighbors.data(), weights,
                            Program::kNothing, batch, i * kStep);
        update_mask = update_mask << kStep | (bits & -std::uint64_t{!context.is_stale(entry)});
      }
      flush_batch(batch, update_mask, deliver);
    }
    edges_examined_ += kStep * frontier.size();
    return overflow_entries_;
  }

  PropagationContext<Program> context_;
  std::uint64_t block_mask_;
  std::uint64_t edges_examined_ = 0;
  std::vector<Message> overflow_entries_;
};

}  // namespace hubwire
