#include "algorithms/structure/boruvka.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/operators/reductions.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

constexpr std::uint64_t kNoEdgeIndex = std::numeric_limits<std::uint64_t>::max();

template <class Predicate>
Array<LocalId> select_slots(ThreadPool& pool, const Array<LocalId>& slots,
                            const Predicate& predicate) {
  return collect_items<LocalId>(
      pool, slots.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<LocalId>& selected) {
        for (std::size_t i = begin; i < end; ++i) {
          if (predicate(slots[i])) selected.push_back(slots[i]);
        }
      });
}

}  // namespace

Boruvka::Boruvka(Engine& engine)
    : engine_(engine),
      rank_(engine.rank()),
      ids_(engine.fragment().global_ids.data()),
      live_slots_(engine.fragment().local_count()),
      slots_(live_slots_.size()),
      roots_(live_slots_.size()),
      minimum_edges_(live_slots_.size()),
      forest_(engine.fragment().owned_count) {
  const Fragment& fragment = engine.fragment();
  engine.pool().parallel_for(slots_.size(), [&](LocalId vertex) {
    live_slots_[vertex] = slots_[vertex] = vertex;
    if (vertex < fragment.owned_count) {
      roots_[vertex] = make_node_id(rank_, vertex);
      forest_[vertex] = {};
    } else {
      const GhostAddress address = fragment.ghost_addresses[vertex - fragment.owned_count];
      roots_[vertex] = make_node_id(address.rank, address.vertex);
    }
  });
}

void Boruvka::flatten_slots() {
  slots_ = tabulate_array(engine_.pool(), slots_.size(), [&](LocalId slot) {
    while (slots_[slot] != slot) slot = slots_[slot];
    return slot;
  });
}

void Boruvka::contract_edges(Array<ComponentEdge> edges) {
  while (reduce_ranks(engine_, edges.size()) > 0) {
    Round round{.edges = edges.span()};
    find_minimum_edges(round);
    hook_components(round);
    merge_slots();
    engine_.edges_examined += edges.size();
    edges = collect_items<ComponentEdge>(
        engine_.pool(), edges.size(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, std::vector<ComponentEdge>& kept) {
          kept.resize(end - begin);
          std::size_t count = 0;
          for (ComponentEdge edge : edges.span().subspan(begin, end - begin)) {
            edge.slots = {slots_[edge.slots.source], slots_[edge.slots.target]};
            kept[count] = edge;
            count += edge.slots.source != edge.slots.target;
          }
          kept.resize(count);
        });
    engine_.end_round();
  }
}

Boruvka::Candidate Boruvka::get_candidate(const Round& round, std::uint64_t index,
                                          LocalId slot) const {
  if (index >= round.edges.size()) return round.received[index - round.edges.size()];
  const ComponentEdge& edge = round.edges[index];
  return {make_forest_edge(edge.weight, edge.endpoints),
          roots_[edge.slots.source ^ edge.slots.target ^ slot], get_node_vertex(roots_[slot])};
}

inline void Boruvka::offer_edge(const Round& round, std::uint64_t index, double weight,
                                LocalId slot) {
  const std::atomic_ref weight_bound(minimum_edges_[slot].weight_bound);
  if (weight > weight_bound.load(std::memory_order_relaxed)) return;
  const auto is_less_than = [&](std::uint64_t other) {
    if (other < round.edges.size() && weight != round.edges[other].weight) {
      return weight < round.edges[other].weight;
    }
    return get_candidate(round, index, slot).edge < get_candidate(round, other, slot).edge;
  };
  const std::atomic_ref minimum(minimum_edges_[slot].index);
  std::uint64_t previous = minimum.load(std::memory_order_relaxed);
  while (previous == kNoEdgeIndex || is_less_than(previous)) {
    if (minimum.compare_exchange_weak(previous, index, std::memory_order_relaxed)) {
      weight_bound.store(weight, std::memory_order_relaxed);
      return;
    }
  }
}

void Boruvka::find_minimum_edges(Round& round) {
  ThreadPool& pool = engine_.pool();
  pool.parallel_for(live_slots_.size(), [&](std::size_t i) {
    minimum_edges_[live_slots_[i]] = {HUGE_VAL, kNoEdgeIndex};
  });
  pool.parallel_for(round.edges.size(), [&](std::size_t i) {
    const Edge<LocalId> ahead = round.edges[std::min(i + 16, round.edges.size() - 1)].slots;
    __builtin_prefetch(&minimum_edges_[ahead.source]);
    __builtin_prefetch(&minimum_edges_[ahead.target]);
    const ComponentEdge& edge = round.edges[i];
    offer_edge(round, i, edge.weight, edge.slots.source);
    offer_edge(round, i, edge.weight, edge.slots.target);
  });
  if (engine_.rank_count() == 1) return;
  round.received = shuffle_items<Candidate>(
      engine_.context, live_slots_.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<Candidate>& writer) {
        for (const LocalId slot : live_slots_.span().subspan(begin, end - begin)) {
          const std::uint64_t index = minimum_edges_[slot].index;
          if (is_root(slot) || index == kNoEdgeIndex) continue;
          writer.emit(get_node_rank(roots_[slot]), get_candidate(round, index, slot));
        }
      });
  pool.parallel_for(round.received.size(), [&](std::size_t i) {
    const Candidate& candidate = round.received[i];
    validate_owned(candidate.root, engine_.fragment().owned_count);
    offer_edge(round, round.edges.size() + i, candidate.edge.weight, candidate.root);
  });
}

void Boruvka::hook_components(const Round& round) {
  ThreadPool& pool = engine_.pool();
  const Array<LocalId> hooking = select_slots(pool, live_slots_, [&](LocalId slot) {
    return is_root(slot) && minimum_edges_[slot].index != kNoEdgeIndex;
  });
  const Array<NodeId> targets = tabulate_array(pool, hooking.size(), [&](std::size_t i) {
    const LocalId root = hooking[i];
    const Candidate candidate = get_candidate(round, minimum_edges_[root].index, root);
    forest_[root] = candidate.edge;
    return candidate.target;
  });
  pool.parallel_for(hooking.size(), [&](std::size_t i) { roots_[hooking[i]] = targets[i]; });
  // Two components that chose each other chose the same edge, and the lower stays a root.
  const Array<NodeId> next = gather_node_values<NodeId>(engine_, targets.span(), roots_.data());
  pool.parallel_for(hooking.size(), [&](std::size_t i) {
    const NodeId node = make_node_id(rank_, hooking[i]);
    const bool stays_root = next[i] == node && node < targets[i];
    if (stays_root) forest_[hooking[i]] = {};
    if (stays_root) roots_[hooking[i]] = node;
  });
  compress_paths(engine_, roots_, select_slots(pool, live_slots_, [&](LocalId slot) {
                                    return !is_root(slot);
                                  }).span());
}

void Boruvka::merge_slots() {
  struct RemoteSlot {
    NodeId root;
    LocalId slot;

    auto operator<=>(const RemoteSlot&) const = default;
  };
  ThreadPool& pool = engine_.pool();
  const Array<RemoteSlot> remote = collect_items<RemoteSlot>(
      pool, live_slots_.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<RemoteSlot>& items) {
        for (const LocalId slot : live_slots_.span().subspan(begin, end - begin)) {
          if (get_node_rank(roots_[slot]) == rank_) {
            slots_[slot] = get_node_vertex(roots_[slot]);
          } else {
            items.push_back({roots_[slot], slot});
          }
        }
      });
  const Array<RemoteSlot> sorted = sort_array(pool, remote.span());
  pool.parallel_for_ranges(
      sorted.size(), kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
        RemoteSlot first =
            *std::lower_bound(sorted.begin(), sorted.end(), RemoteSlot{sorted[begin].root, 0});
        for (const RemoteSlot item : sorted.span().subspan(begin, end - begin)) {
          if (item.root != first.root) first = item;
          slots_[item.slot] = first.slot;
        }
      });
  live_slots_ = select_slots(pool, live_slots_, [&](LocalId slot) { return slots_[slot] == slot; });
}

}  // namespace hubwire
