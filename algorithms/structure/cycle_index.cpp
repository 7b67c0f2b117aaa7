#include "algorithms/structure/cycle_index.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <compare>
#include <utility>
#include <variant>
#include <vector>

#include "algorithms/registry.hpp"
#include "core/operators/distributed_array.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/sort_items.hpp"
#include "core/operators/vertex_array.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/concatenate_arrays.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// Sets the ids of `graph`, and returns the number of each local vertex.
Array<std::uint64_t> number_by_degree(const Engine& engine, CycleGraph& graph) {
  struct Priority {
    std::uint64_t word;
    GlobalId id;
    auto operator<=>(const Priority&) const = default;
  };
  const Fragment& fragment = engine.fragment();
  // A hash breaks ties, because id order would make the searches on a path quadratic.
  const Array<Priority> sorted = sort_items(
      engine.context, tabulate_array(engine.pool(), fragment.owned_count, [&](LocalId vertex) {
        const GlobalId id = fragment.global_ids[vertex];
        return Priority{std::uint64_t{~fragment.degrees[vertex]} << 32 | mix_hash(id) >> 32, id};
      }));
  graph.id_distribution = scan_ranks(engine, sorted.size());
  graph.global_ids =
      tabulate_array(engine.pool(), sorted.size(), [&](std::size_t i) { return sorted[i].id; });
  const Array<std::uint64_t> numbers = tabulate_array(
      engine.pool(), sorted.size(),
      [first = graph.id_distribution.start(engine.rank())](std::size_t i) { return first + i; });
  const BlockDistribution& dictionary = fragment.dictionary.distribution;
  const Array<std::uint64_t> shard =
      dictionary.scatter<std::uint64_t>(graph.global_ids.span(), numbers.span(), engine.context);
  return dictionary.gather<std::uint64_t>(fragment.global_ids.span(), shard.span(), engine.context);
}

/// Simultaneous breadth-first searches, whose frontier is of SearchArcs keys.
class RootedSearch {
 public:
  using Arc = SearchArcs::Arc;

  RootedSearch(Engine& engine, const BlockCsr& edges, std::span<const VertexNumber> roots)
      : engine_(engine), edges_(edges) {
    const auto begin = std::ranges::lower_bound(roots, edges.first_vertex);
    const auto end = std::ranges::lower_bound(roots, edges.first_vertex + edges.rows.row_count());
    frontier_ = tabulate_array(engine.pool(), end - begin, [&](std::ptrdiff_t i) {
      return SearchArcs::make_key(begin[i], begin[i]);
    });
    visited_count_ = frontier_.size();
    visited_.reserve(engine.pool(), visited_count_);
    engine.pool().parallel_for(frontier_.size(),
                               [&](std::size_t i) { visited_.insert(frontier_[i], {}); });
  }

  bool is_finished() const { return reduce_ranks(engine_, frontier_.size()) == 0; }

  /// The neighbors of the key's vertex from its root plus `min_offset` on.
  std::span<const VertexNumber> get_neighbors(std::uint64_t key, VertexNumber min_offset) const {
    const std::span<const VertexNumber> all = edges_.get_neighbors(static_cast<VertexNumber>(key));
    return {std::ranges::lower_bound(all, (key >> 32) + min_offset), all.end()};
  }

  /// Follows `get_list(key)`, a span of vertices or of Arcs, from each key of the frontier, and
  /// keeps the arcs whose new key passes `should_keep`. Subtracts the cost from `budget`, or
  /// returns false if that is too small.
  template <class GetList, class ShouldKeep>
  bool advance(const GetList& get_list, const ShouldKeep& should_keep, std::uint64_t& budget) {
    ThreadPool& pool = engine_.pool();
    const auto lists = tabulate_array(pool, frontier_.size(),
                                      [&](std::size_t i) { return get_list(frontier_[i]); });
    const Array<std::uint64_t> offsets =
        tabulate_offsets(pool, lists.size(), [&](std::size_t i) { return lists[i].size(); });
    const std::uint64_t arc_count = offsets[lists.size()];
    const std::uint64_t cost = reduce_ranks(engine_, arc_count + lists.size());
    if (cost > budget) return false;
    budget -= cost;
    engine_.edges_examined += arc_count;
    const auto distance = static_cast<std::uint32_t>(levels_.size());
    const Array<Arc> received = shuffle_items<Arc>(
        engine_.context, arc_count, kArrayGrain,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<Arc>& writer) {
          for_each_row_item(offsets.span(), begin, end, [&](std::size_t row, std::size_t i) {
            const VertexNumber vertex = get_vertex(lists[row][i]);
            writer.emit(edges_.get_rank(vertex),
                        {SearchArcs::make_key(frontier_[row] >> 32, vertex),
                         static_cast<VertexNumber>(frontier_[row]), distance});
          });
        });
    levels_.push_back(
        collect_items<Arc>(pool, received.size(), kArrayGrain,
                           [&](std::size_t begin, std::size_t end, std::vector<Arc>& kept) {
                             for (const Arc& arc : received.span().subspan(begin, end - begin)) {
                               if (should_keep(arc.key)) kept.push_back(arc);
                             }
                           }));
    return true;
  }

  /// Makes the frontier the new keys of the last advance().
  void update_frontier() {
    const Array<Arc>& arcs = levels_.back();
    visited_.reserve(engine_.pool(), visited_count_ + arcs.size());
    frontier_ = collect_items<std::uint64_t>(
        engine_.pool(), arcs.size(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, std::vector<std::uint64_t>& keys) {
          for (std::size_t i = begin; i < end; ++i) {
            if (visited_.insert(arcs[i].key, {})) keys.push_back(arcs[i].key);
          }
        });
    visited_count_ += frontier_.size();
    // The next arcs then arrive in the order of their neighbors, on any ranks and threads.
    radix_sort_array(engine_.pool(), frontier_, [](std::uint64_t key) { return key; });
  }

  SearchArcs take_arcs() {
    ThreadPool& pool = engine_.pool();
    visited_ = {};
    SearchArcs result{.arcs = concatenate_arrays(pool, std::move(levels_))};
    const Array<Arc>& arcs = result.arcs;
    radix_sort_array(pool, result.arcs, [](const Arc& arc) { return arc.key; });
    const auto size = checked_cast<std::uint32_t>(arcs.size(), "arcs near one vertex");
    const Array<std::uint32_t> starts = select_indices<std::uint32_t>(
        pool, size, [&](std::size_t i) { return i == 0 || arcs[i].key != arcs[i - 1].key; });
    result.ranges.reserve(pool, starts.size());
    pool.parallel_for(starts.size(), [&](std::size_t i) {
      const std::uint32_t end = i + 1 < starts.size() ? starts[i + 1] : size;
      result.ranges.insert(arcs[starts[i]].key, {starts[i], end - starts[i]});
    });
    return result;
  }

 private:
  static VertexNumber get_vertex(VertexNumber vertex) { return vertex; }
  static VertexNumber get_vertex(const Arc& arc) { return arc.neighbor; }

  Engine& engine_;
  const BlockCsr& edges_;
  Array<std::uint64_t> frontier_;
  RootedVertexTable visited_;
  std::size_t visited_count_ = 0;
  /// Indexed by distance.
  std::vector<Array<Arc>> levels_;
};

}  // namespace

CycleGraph build_cycle_graph(Engine& engine) {
  const Fragment& fragment = engine.fragment();
  VertexArray<GlobalId> components;
  if (fragment.description.directed) {
    const AlgorithmSpec& scc = find_algorithm("scc");
    const Answer answer = scc.compute(engine, bind_parameters(scc, {}), {});
    const Array<GlobalId>& labels = std::get<VertexLabels>(answer.columns.front()).vertices;
    components = VertexArray<GlobalId>(engine);
    copy_items(engine.pool(), labels.span().first(fragment.owned_count), components.data());
    update_ghosts(engine, components);
  }
  std::optional<CycleGraph> slot;
  engine.graph.get_or_build_view(slot, engine.context, [&] {
    CycleGraph graph{.is_directed = fragment.description.directed};
    const Array<std::uint64_t> numbers = number_by_degree(engine, graph);
    BlockCsrInput input{.numbers = numbers.span(), .labels = components.span()};
    graph.out_edges = build_block_csr(fragment, input, engine.context);
    input.direction = Direction::in;
    if (graph.is_directed) graph.in_edges = build_block_csr(fragment, input, engine.context);
    return graph;
  });
  return std::move(*slot);
}

void RootedVertexTable::reserve(ThreadPool& pool, std::size_t count) {
  const std::size_t capacity = std::bit_ceil(count + count / 2 + 2);
  if (capacity <= slots_.size()) return;
  const Array<Slot> old_slots = std::exchange(slots_, make_filled_array(pool, capacity, Slot{}));
  hash_shift_ = std::countl_zero(capacity - 1);
  pool.parallel_for(old_slots.size(), [&](std::size_t i) {
    if (old_slots[i].key != kNoKey) insert(old_slots[i].key, old_slots[i].range);
  });
}

bool RootedVertexTable::insert(std::uint64_t key, Range range) {
  for (std::size_t index = mix_hash(key) >> hash_shift_;; ++index) {
    Slot& slot = slots_[index & (slots_.size() - 1)];
    const std::atomic_ref slot_key(slot.key);
    std::uint64_t found = slot_key.load(std::memory_order_relaxed);
    if (found == kNoKey &&
        slot_key.compare_exchange_strong(found, key, std::memory_order_relaxed)) {
      slot.range = range;
      return true;
    }
    if (found == key) return false;
  }
}

RootedVertexTable::Range RootedVertexTable::find(std::uint64_t key) const {
  for (std::size_t index = mix_hash(key) >> hash_shift_;; ++index) {
    const Slot& slot = slots_[index & (slots_.size() - 1)];
    if (slot.key == key || slot.key == kNoKey) return slot.range;
  }
}

RootedVertexTable::Range SearchArcs::find_arcs(std::uint64_t key,
                                               std::uint32_t max_distance) const {
  const RootedVertexTable::Range range = ranges.find(key);
  const std::span<const Arc> all = arcs.span().subspan(range.first, range.count);
  const auto end = std::ranges::upper_bound(all, max_distance, {}, &Arc::distance);
  return {range.first, static_cast<std::uint32_t>(end - all.begin())};
}

std::optional<CycleIndex> build_cycle_index(Engine& engine, const CycleGraph& graph,
                                            std::span<const VertexNumber> roots,
                                            std::uint32_t max_length, std::uint64_t max_cost) {
  const auto keep_all = [](std::uint64_t) { return true; };
  const std::uint32_t radius = max_length / 2;
  std::uint64_t budget = max_cost;
  // A lower bound for the distance from a root to a vertex that the forward search did not reach.
  std::uint64_t unreached_distance = radius + 1;
  RootedSearch forward(engine, graph.out_edges, roots);
  for (std::uint32_t distance = 0; distance < radius; ++distance) {
    if (distance > 0) forward.update_frontier();
    if (forward.is_finished()) {
      unreached_distance = max_length;
      break;
    }
    const auto get_list = [&](std::uint64_t key) { return forward.get_neighbors(key, 1); };
    if (!forward.advance(get_list, keep_all, budget)) return std::nullopt;
  }
  const SearchArcs predecessors = forward.take_arcs();

  RootedSearch backward(engine, graph.is_directed ? graph.in_edges : graph.out_edges, roots);
  for (std::uint32_t distance = 0; distance < max_length; ++distance) {
    if (distance > 0) backward.update_frontier();
    if (backward.is_finished()) break;
    // An arc is in a short enough closed walk only if its source is this close to the root.
    const std::uint32_t max_distance = max_length - 1 - distance;
    const auto get_list = [&](std::uint64_t key) { return backward.get_neighbors(key, 0); };
    const auto is_close = [&](std::uint64_t key) {
      // Here max_distance >= radius, so every vertex that the forward search reached is close.
      return unreached_distance <= max_distance || key >> 32 == static_cast<VertexNumber>(key) ||
             predecessors.ranges.find(key).count > 0;
    };
    const auto get_forward_arcs = [&](std::uint64_t key) {
      const RootedVertexTable::Range range = predecessors.find_arcs(key, max_distance);
      return predecessors.arcs.span().subspan(range.first, range.count);
    };
    if (!(max_distance < radius ? backward.advance(get_forward_arcs, keep_all, budget)
                                : backward.advance(get_list, is_close, budget))) {
      return std::nullopt;
    }
  }
  return CycleIndex{backward.take_arcs(), max_cost - budget};
}

}  // namespace hubwire
