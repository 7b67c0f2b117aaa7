#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/engine.hpp"
#include "core/operators/arc_chunks.hpp"
#include "core/operators/frontier.hpp"
#include "core/operators/vertex_array.hpp"
#include "platform/append_buffer.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

/// One step in which each frontier vertex sends a message along its arcs, and each vertex that
/// receives any applies their combination. All messages are made before any is applied, and no two
/// threads apply to one vertex, so an op needs no atomics. Vertices are local ids.
///
/// Optional members, which may read the target's state and any that `apply` does not write:
///   Message traverse(const Message&, LocalId source, LocalId target, double weight)
///       What arrives over one arc, or kIdentity to drop it. It must map kIdentity to itself.
///       Either endpoint may be a ghost. The weight is 1 in a view without weights.
///   bool is_complete(LocalId target, const Message& combined)
///       Whether further messages cannot alter what `apply` does, so that a pull may stop.
template <class Op>
concept EdgeMapOp = requires(const Op op, LocalId vertex, const typename Op::Message message) {
  requires std::is_trivially_copyable_v<typename Op::Message>;
  requires std::equality_comparable<typename Op::Message>;
  /// The absence of a message: combine(kIdentity, x) is x.
  { Op::kIdentity } -> std::convertible_to<typename Op::Message>;
  /// Of an owned frontier vertex. May be called more than once.
  { op.make_message(vertex) } -> std::same_as<typename Op::Message>;
  /// Associative and commutative.
  { op.combine(message, message) } -> std::same_as<typename Op::Message>;
  /// Called once for each owned vertex whose combined message is not kIdentity. Returns whether
  /// the vertex is in the next frontier.
  { op.apply(vertex, message) } -> std::same_as<bool>;
};

enum class EdgeMapStrategy : std::uint8_t { automatic, push, pull };

/// The part of an EdgeMap that does not depend on its op.
class EdgeMapPlanner {
 public:
  enum class Step : std::uint8_t { none, serial_push, parallel_push, pull };

  EdgeMapPlanner(Engine& engine, EdgeView view, EdgeMapStrategy strategy);

  /// `none` if the frontier is empty on all ranks. All ranks pull, or none does. Collective.
  Step choose_step(Frontier& frontier);
  const Csr& get_edges() const { return edges_; }
  /// Collective.
  const Csr& get_reversed_edges();

 private:
  Engine& engine_;
  EdgeView view_;
  EdgeMapStrategy strategy_;
  const Csr& edges_;
  const Csr* reversed_edges_ = nullptr;
};

/// edge_map() for many steps. It keeps its scratch arrays, so that a push costs time in proportion
/// to the frontier's arcs, and it pulls only when that costs no more.
template <EdgeMapOp Op>
class EdgeMap {
  using Message = typename Op::Message;
  using Step = EdgeMapPlanner::Step;

 public:
  /// Collective.
  EdgeMap(Engine& engine, EdgeView view, EdgeMapStrategy strategy = EdgeMapStrategy::automatic)
      : engine_(engine),
        planner_(engine, view, strategy),
        messages_(engine, Op::kIdentity),
        is_target_(engine, false) {}

  /// Replaces `frontier` by the next one. Returns false instead if it is empty on all ranks.
  /// Collective.
  bool advance(Frontier& frontier, const Op& op) {
    const Step step = planner_.choose_step(frontier);
    if (step == Step::none) return false;
    if (step == Step::pull) {
      frontier = pull(frontier, op);
      return true;
    }
    if (step == Step::serial_push) {
      push_serially(frontier.get_list(engine_), op);
    } else {
      combine_items(collect_pushed_items(frontier.get_list(engine_), op).span(), op);
    }
    if (engine_.rank_count() > 1) combine_items(exchange_ghost_messages().span(), op);
    frontier = apply_messages(op);
    return true;
  }

 private:
  struct Item {
    Message message;
    LocalId target;
  };

  static constexpr std::size_t kItemGrain = 4096;

  static Message traverse(const Op& op, const Message& message, LocalId source, LocalId target,
                          const double* weights, std::uint64_t arc) {
    if constexpr (requires { op.traverse(message, source, target, 1.0); }) {
      return op.traverse(message, source, target, weights != nullptr ? weights[arc] : 1.0);
    } else {
      return message;
    }
  }

  /// Calls `emit(item)` for the messages over arcs [first_arc, end_arc) of `source`.
  template <class Emit>
  static void push_arcs(const Op& op, const Csr& edges, LocalId source, std::uint64_t first_arc,
                        std::uint64_t end_arc, const Emit& emit) {
    const Message message = op.make_message(source);
    const LocalId* const neighbors = edges.neighbors.data();
    const double* const weights = edges.weights.data();
    for (std::uint64_t arc = first_arc; arc < end_arc; ++arc) {
      const Item item{traverse(op, message, source, neighbors[arc], weights, arc), neighbors[arc]};
      if (item.message != Op::kIdentity) emit(item);
    }
  }

  /// Returns true for the first item of its target.
  bool combine_item(const Item& item, const Op& op) {
    messages_[item.target] = op.combine(messages_[item.target], item.message);
    return !std::exchange(is_target_[item.target], true);
  }

  void push_serially(std::span<const LocalId> sources, const Op& op) {
    const Csr& edges = planner_.get_edges();
    for (const LocalId source : sources) {
      push_arcs(op, edges, source, edges.offsets[source], edges.offsets[source + 1],
                [&](const Item& item) { targets_.add(item.target, combine_item(item, op)); });
    }
  }

  Array<Item> collect_pushed_items(std::span<const LocalId> sources, const Op& op) const {
    const Csr& edges = planner_.get_edges();
    const ArcChunks chunks(engine_.pool(), edges, sources);
    const auto push_chunk = [&](std::size_t index, std::size_t, std::vector<Item>& items) {
      const ArcChunk chunk = chunks[index];
      const auto emit = [&](const Item& item) { items.push_back(item); };
      for (const LocalId source : sources.subspan(chunk.begin, chunk.end - chunk.begin)) {
        push_arcs(op, edges, source, edges.offsets[source], edges.offsets[source + 1], emit);
      }
      for (const ListSegment& segment : chunk.get_segments()) {
        push_arcs(op, edges, sources[segment.index], segment.first_arc, segment.end_arc, emit);
      }
    };
    return collect_items<Item>(engine_.pool(), chunks.size(), 1, push_chunk);
  }

  /// Partitions many items by target, so that each target has one thread.
  void combine_items(std::span<const Item> items, const Op& op) {
    ThreadPool& pool = engine_.pool();
    if (items.size() <= 2 * kItemGrain || pool.size() == 1) {
      for (const Item& item : items) targets_.add(item.target, combine_item(item, op));
      return;
    }
    const std::uint32_t bucket_count = std::min<std::size_t>(items.size() / kItemGrain, 512);
    // Interleaved, since hubs have consecutive ids.
    BucketedItems<Item> buckets = bucket_items(pool, items, bucket_count, [=](const Item& item) {
      return item.target / 64 % bucket_count;
    });
    const Array<LocalId> added = collect_items<LocalId>(
        pool, bucket_count, 1, [&](std::size_t bucket, std::size_t, std::vector<LocalId>& targets) {
          for (const Item& item : buckets[bucket]) {
            if (combine_item(item, op)) targets.push_back(item.target);
          }
        });
    LocalId* const tail = targets_.reserve_tail(added.size());
    copy_items(pool, added.span(), tail);
    targets_.set_end(tail + added.size());
  }

  Array<Item> exchange_ghost_messages() const {
    const Fragment& fragment = engine_.fragment();
    const auto emit_range = [&](std::size_t begin, std::size_t end, ShuffleWriter<Item>& writer) {
      for (const LocalId target : targets_.span().subspan(begin, end - begin)) {
        if (target < fragment.owned_count) continue;
        const GhostAddress address = fragment.ghost_addresses[target - fragment.owned_count];
        writer.emit(address.rank, {messages_[target], address.vertex});
      }
    };
    Array<Item> items =
        shuffle_items<Item>(engine_.context, targets_.size(), kItemGrain, emit_range);
    engine_.pool().parallel_for(items.size(), [&](std::size_t index) {
      validate_owned(items[index].target, fragment.owned_count);
    });
    return items;
  }

  Frontier apply_messages(const Op& op) {
    const LocalId owned_count = engine_.fragment().owned_count;
    const auto apply_range = [&](std::size_t begin, std::size_t end, std::vector<LocalId>& next) {
      next.reserve(end - begin);
      for (const LocalId target : targets_.span().subspan(begin, end - begin)) {
        const Message message = std::exchange(messages_[target], Op::kIdentity);
        is_target_[target] = false;
        if (target < owned_count && message != Op::kIdentity && op.apply(target, message)) {
          next.push_back(target);
        }
      }
    };
    Frontier next(collect_items<LocalId>(engine_.pool(), targets_.size(), kItemGrain, apply_range));
    targets_.clear();
    return next;
  }

  /// Combines the messages over arcs [first_arc, end_arc) of `target`.
  Message pull_arcs(const Op& op, const Csr& reversed, LocalId target, std::uint64_t first_arc,
                    std::uint64_t end_arc, std::uint64_t& examined_count) const {
    const LocalId* const neighbors = reversed.neighbors.data();
    const double* const weights = reversed.weights.data();
    const Message* const messages = messages_.data();
    Message combined = Op::kIdentity;
    std::uint64_t arc = first_arc;
    for (; arc < end_arc; ++arc) {
      if constexpr (requires { op.is_complete(target, combined); }) {
        if (op.is_complete(target, combined)) break;
      }
      const LocalId source = neighbors[arc];
      combined = op.combine(combined, traverse(op, messages[source], source, target, weights, arc));
    }
    examined_count += arc - first_arc;
    return combined;
  }

  Frontier pull(Frontier& frontier, const Op& op) {
    const Csr& reversed = planner_.get_reversed_edges();
    frontier.for_each(engine_,
                      [&](LocalId source) { messages_[source] = op.make_message(source); });
    const Array<LocalId> ghosts = update_ghosts(engine_, messages_, frontier);

    const ArcChunks chunks(reversed);
    std::vector<std::vector<Item>> partial_items(chunks.size());
    std::atomic<std::uint64_t> total_examined_count = 0;
    const auto pull_chunk = [&](std::size_t index, std::size_t, std::vector<LocalId>& next) {
      const ArcChunk chunk = chunks[index];
      std::uint64_t examined_count = 0;
      next.reserve(chunk.end - chunk.begin);
      for (LocalId target = chunk.begin; target < chunk.end; ++target) {
        const Message message = pull_arcs(op, reversed, target, reversed.offsets[target],
                                          reversed.offsets[target + 1], examined_count);
        if (message != Op::kIdentity && op.apply(target, message)) next.push_back(target);
      }
      for (const auto& [target, first_arc, end_arc] : chunk.get_segments()) {
        partial_items[index].push_back(
            {pull_arcs(op, reversed, target, first_arc, end_arc, examined_count),
             static_cast<LocalId>(target)});
      }
      total_examined_count += examined_count;
    };
    Array<LocalId> next = collect_items<LocalId>(engine_.pool(), chunks.size(), 1, pull_chunk);
    engine_.edges_examined += total_examined_count;
    frontier.for_each(engine_, [&](LocalId source) { messages_[source] = Op::kIdentity; });
    engine_.pool().parallel_for(ghosts.size(),
                                [&](std::size_t i) { messages_[ghosts[i]] = Op::kIdentity; });

    // The segments of split lists are combined as if they had been pushed.
    for (const std::vector<Item>& items : partial_items) combine_items(items, op);
    if (targets_.empty()) return Frontier(std::move(next));
    Frontier hubs = apply_messages(op);
    Array<LocalId> joined(hubs.size() + next.size());
    std::ranges::copy(hubs.get_list(engine_), joined.data());
    copy_items<LocalId>(engine_.pool(), next.span(), joined.data() + hubs.size());
    return Frontier(std::move(joined));
  }

  Engine& engine_;
  EdgeMapPlanner planner_;
  /// By target in a push, and by source in a pull. All kIdentity between steps.
  VertexArray<Message> messages_;
  /// The vertices that have a message to apply or forward, as flags and as a list.
  VertexArray<bool> is_target_;
  AppendBuffer<LocalId> targets_;
};

/// Runs one step of `op` over `view` from `frontier`, and returns the next frontier. The engine
/// chooses between pushing and pulling. Collective.
template <EdgeMapOp Op>
Frontier edge_map(Engine& engine, EdgeView view, Frontier frontier, const Op& op) {
  EdgeMap<Op>(engine, view).advance(frontier, op);
  return frontier;
}

}  // namespace hubwire
