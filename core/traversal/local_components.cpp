#include "core/traversal/local_components.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "core/operators/filter_arcs.hpp"
#include "core/traversal/concurrent_union_find.hpp"
#include "core/traversal/direction_optimizing_bfs.hpp"
#include "platform/hot.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {

LocalComponents::LocalComponents(Engine& engine, const Csr& edges, const Bitmap& excluded)
    : edges_(&edges), excluded_(excluded), parents_(edges.row_count()) {
  // Each thread joins a range of its own, without atomics; edges between ranges wait until after.
  std::vector<RangeResult> results(engine.pool().size());
  const std::size_t grain = (Bitmap::count_words(edges.row_count()) / results.size() + 1) * 64;
  engine.pool().parallel_for_ranges(edges.row_count(), grain,
                                    [&](std::size_t begin, std::size_t end, int) {
                                      unite_range(begin, end, results[begin / grain]);
                                    });

  unite_across_ranges(engine.pool(), results);
  for (const RangeResult& result : results) engine.edges_examined += result.examined;
  engine.end_round();
}

LocalComponents::LocalComponents(Engine& engine, std::span<const EdgeChunk> records,
                                 const Bitmap& excluded)
    : excluded_(excluded),
      parents_(tabulate_array(engine.pool(), engine.fragment().local_count(),
                              [](LocalId vertex) { return vertex; })) {
  const ConcurrentUnionFind forest{parents_.data()};
  engine.pool().parallel_for_tasks(records.size(), [=](std::size_t index, int) {
    const std::span<const Edge<LocalId>> edges = records[index].narrow.span();
    // Soon nearly all endpoints have the same parent, which a branch-free pass finds out.
    const auto has_different_parents = [=](std::size_t i) {
      return forest.get_parent(edges[i].source) != forest.get_parent(edges[i].target);
    };
    for (std::size_t first = 0; first < edges.size(); first += 64) {
      for_each_bit(make_mask(first, edges.size(), has_different_parents), first,
                   [=](std::size_t i) { forest.unite(edges[i].source, edges[i].target); });
    }
  });
  engine.pool().parallel_for(parents_.size(),
                             [=](LocalId vertex) { forest.compress_path(vertex); });
  for (const EdgeChunk& chunk : records) engine.edges_examined += chunk.size();
  engine.end_round();
}

/// Only the ranges' roots change, so every vertex stays at most two steps from its own.
void LocalComponents::unite_across_ranges(ThreadPool& pool, std::span<const RangeResult> results) {
  std::vector<std::span<const Edge<LocalId>>> tasks;
  std::size_t edge_count = 0;
  for (const RangeResult& result : results) {
    const std::span<const Edge<LocalId>> edges = result.cross_range_edges;
    edge_count += edges.size();
    for (std::size_t first = 0; first < edges.size(); first += kArrayGrain) {
      tasks.push_back(edges.subspan(first, std::min(kArrayGrain, edges.size() - first)));
    }
  }
  const ConcurrentUnionFind forest{parents_.data()};
  const Array<LocalId> linked_roots = collect_items<LocalId>(
      pool, tasks.size(), edge_count > kArrayGrain ? 1 : tasks.size() + 1,
      [&](std::size_t begin, std::size_t end, std::vector<LocalId>& roots) {
        for (std::size_t task = begin; task < end; ++task) {
          for (const auto [source, target] : tasks[task]) {
            const LocalId root = forest.unite(forest.get_parent(source), forest.get_parent(target));
            if (root != ConcurrentUnionFind::kAlreadyUnited) roots.push_back(root);
          }
        }
      });
  pool.parallel_for(linked_roots.size(),
                    [&](std::size_t i) { forest.compress_path(linked_roots[i]); });
}

/// Each vertex is linked to its first neighbor, which takes no search. Only its edges to further
/// earlier neighbors can join two trees; they are listed by bit masks and processed in batches.
HUBWIRE_HOT void LocalComponents::unite_range(LocalId begin, LocalId end, RangeResult& result) {
  const std::uint64_t* const offsets = edges_->offsets.data();
  const LocalId* const neighbors = edges_->neighbors.data();
  LocalId* const parents = parents_.data();
  std::array<Edge<LocalId>, 256> batch;
  std::size_t count = 0;
  std::uint64_t examined = 0;
  const auto flush = [&] {
    examined += count;
    unite_edges(std::span(batch).first(std::exchange(count, 0)));
  };
  const auto is_earlier = [=](LocalId vertex, std::uint64_t arc) -> std::uint64_t {
    return (arc < offsets[vertex + 1]) & (neighbors[arc] < vertex);
  };
  for (std::size_t word = begin / 64; word < Bitmap::count_words(end); ++word) {
    std::uint64_t has_more = 0;
    for_each_bit(~excluded_.words[word] & Bitmap::below(end, word), word * 64, [&](LocalId vertex) {
      const std::uint64_t arc = offsets[vertex];
      LocalId parent = vertex ^ ((vertex ^ neighbors[arc]) & -is_earlier(vertex, arc));
      if (parent < begin) [[unlikely]]
        result.cross_range_edges.push_back({vertex, std::exchange(parent, vertex)});
      parents[vertex] = vertex;
      parents[vertex] = parents[parent];
      examined += parent != vertex;
      has_more |= is_earlier(vertex, arc + 1) << vertex % 64;
    });
    for (std::size_t position = 1; has_more != 0; ++position) {
      for_each_bit(std::exchange(has_more, 0), word * 64, [&](LocalId vertex) {
        const std::uint64_t arc = offsets[vertex] + position;
        has_more |= is_earlier(vertex, arc + 1) << vertex % 64;
        if (neighbors[arc] < begin) [[unlikely]]
          return result.cross_range_edges.push_back({vertex, neighbors[arc]});
        batch[count++] = {vertex, neighbors[arc]};
      });
      if (count > batch.size() - 64) flush();
    }
  }
  flush();
  result.examined = examined + result.cross_range_edges.size();
  for_each(begin, end, [parents](LocalId vertex) { parents[vertex] = parents[parents[vertex]]; });
}

void LocalComponents::unite_edges(std::span<const Edge<LocalId>> edges) {
  for (std::size_t first = 0; first < edges.size(); first += 64) {
    const std::uint64_t disjoint_mask = make_mask(first, edges.size(), [&](std::size_t i) {
      return get_root(edges[i].source) != get_root(edges[i].target);
    });
    for_each_bit(disjoint_mask, first, [&](std::size_t i) {
      link_roots(find_root(parents_[edges[i].source]), find_root(parents_[edges[i].target]));
    });
  }
}

inline LocalId LocalComponents::find_root(LocalId vertex) {
  // Two steps nearly always suffice, and taking them unconditionally saves a branch.
  for (LocalId ancestor = get_root(vertex);; ancestor = get_root(vertex)) {
    parents_[vertex] = ancestor;
    if (parents_[ancestor] == ancestor) return ancestor;
    vertex = ancestor;
  }
}

inline void LocalComponents::link_roots(LocalId a, LocalId b) {
  parents_[std::max(a, b)] = std::min(a, b);
}

/// Sends the root of each cut arc's source to the owner of its target.
Array<VertexMessage<NodeId>> LocalComponents::exchange_cut_arcs(Engine& engine) const {
  using Link = VertexMessage<NodeId>;
  const Fragment& fragment = engine.fragment();
  const LocalId owned_count = fragment.owned_count;
  const int own_rank = engine.rank();
  const auto emit_links = [&](std::size_t begin, std::size_t end, ShuffleWriter<Link>& writer) {
    for_each(begin, end, [&, &edges = *edges_](LocalId vertex) {
      const std::span<const LocalId> neighbors = edges[vertex];
      for (auto ghost = neighbors.rbegin(); ghost != neighbors.rend() && *ghost >= owned_count;
           ++ghost) {
        // Both ranks have the edge, and this lets each send about half.
        const GlobalId own_id = fragment.global_ids[vertex];
        const GlobalId other_id = fragment.global_ids[*ghost];
        if ((own_id < other_id) == (std::popcount(own_id + other_id) % 2 == 0)) continue;
        const GhostAddress address = fragment.ghost_addresses[*ghost - owned_count];
        writer.emit(address.rank, {address.vertex, make_node_id(own_rank, get_root(vertex))});
      }
    });
  };
  return shuffle_items<Link>(engine.context, owned_count, kArrayGrain, emit_links);
}

/// Sends each ghost's local root to its owner. Both ranks of a pair have all edges between them,
/// so only one sends.
Array<VertexMessage<NodeId>> LocalComponents::exchange_ghost_roots(Engine& engine) const {
  using Link = VertexMessage<NodeId>;
  const Fragment& fragment = engine.fragment();
  const int own_rank = engine.rank();
  const auto emit_links = [&](std::size_t begin, std::size_t end, ShuffleWriter<Link>& writer) {
    for (std::size_t index = begin; index < end; ++index) {
      const GhostAddress address = fragment.ghost_addresses[index];
      const LocalId root = parents_[fragment.owned_count + index];
      const bool is_sender = (own_rank < address.rank) == ((own_rank + address.rank) % 2 == 0);
      if (is_sender && root < fragment.owned_count) {
        writer.emit(address.rank, {address.vertex, make_node_id(own_rank, root)});
      }
    }
  };
  return shuffle_items<Link>(engine.context, fragment.ghost_addresses.size(), kArrayGrain,
                             emit_links);
}

Array<Edge<NodeId>> LocalComponents::find_cut_edges(Engine& engine,
                                                    const GiantComponent& giant) const {
  using Link = VertexMessage<NodeId>;
  const LocalId owned_count = engine.fragment().owned_count;
  const int own_rank = engine.rank();
  const Array<Link> links =
      edges_ != nullptr ? exchange_cut_arcs(engine) : exchange_ghost_roots(engine);
  NodeId anchor = std::numeric_limits<NodeId>::max();
  if (!giant.frontier.empty()) anchor = make_node_id(own_rank, get_root(giant.frontier[0]));
  if (giant.remaining_edges) anchor = all_min(engine.comm(), anchor);
  return collect_items<Edge<NodeId>>(
      engine.pool(), links.size() + giant.frontier.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<Edge<NodeId>>& edges) {
        for (std::size_t i = begin; i < end; ++i) {
          const Link link =
              i < links.size() ? links[i] : Link(giant.frontier[i - links.size()], anchor);
          validate_owned(link.vertex, owned_count);
          if (excluded_.test(link.vertex)) continue;
          const Edge<NodeId> edge{make_node_id(own_rank, get_root(link.vertex)), link.state};
          const bool is_repeat = !edges.empty() && edges.back().source == edge.source &&
                                 edges.back().target == edge.target;
          if (!is_repeat && edge.source != edge.target) edges.push_back(edge);
        }
      });
}

LocalComponents find_local_components(Engine& engine, const GiantComponent& giant) {
  if (engine.graph.is_single_pass()) {
    engine.ran_async = engine.ran_async || engine.mode == Mode::async;
    return {engine, engine.graph.get_records(engine.context), giant.interior};
  }
  const Csr& edges = engine.graph.get_csr(Direction::both, engine.context);
  return {engine, giant.remaining_edges ? *giant.remaining_edges : edges, giant.interior};
}

GiantComponent search_giant_component(Engine& engine) {
  constexpr int kMaxDistributedDepth = 48;
  const auto is_small_world = [&] {
    const Csr& edges = engine.graph.get_csr(Direction::both, engine.context);
    return !engine.choose_async(edges) && !engine.graph.has_high_diameter(edges, engine.context);
  };
  if (engine.graph.is_single_pass() || !is_small_world()) {
    return {.was_searched = false, .interior = Bitmap(engine.fragment().owned_count)};
  }
  // In degree order a rank's first vertex has its highest degree. Otherwise degrees are similar,
  // and the best of a few vertices suffices.
  const Fragment& fragment = engine.fragment();
  const auto candidates =
      fragment.degrees.span().first(std::min<LocalId>(fragment.owned_count, 1024));
  const auto highest = std::max_element(candidates.begin(), candidates.end());
  const std::uint64_t score =
      candidates.empty() ? 0 : (std::uint64_t{*highest} << 32 | (engine.comm().rank() + 1));
  std::vector<LocalId> seeds;
  if (all_max(engine.comm(), score) == score && score != 0)
    seeds.push_back(highest - candidates.begin());
  DirectionOptimizingBfs search(engine, Direction::both, seeds);
  for (int depth = 0; engine.comm().size() == 1 || depth < kMaxDistributedDepth; ++depth) {
    if (!search.advance()) return {.interior = std::move(search).take_visited()};
  }

  Array<std::uint32_t> is_frontier(fragment.owned_count);
  engine.pool().parallel_for(fragment.owned_count,
                             [&](std::size_t vertex) { is_frontier[vertex] = 0; });
  search.assign(is_frontier.data(), 1U);
  GiantComponent giant{.interior = std::move(search).take_visited()};
  giant.frontier = collect_items<LocalId>(
      engine.pool(), fragment.owned_count, 1 << 14,
      [&](std::size_t begin, std::size_t end, std::vector<LocalId>& frontier) {
        for (LocalId vertex = begin; vertex < end; ++vertex) {
          if (is_frontier[vertex] == 0) continue;
          frontier.push_back(vertex);
          giant.interior.words[vertex / 64] &= ~Bitmap::bit(vertex);
        }
      });
  const auto remains = [&](LocalId v) {
    return v >= fragment.owned_count || !giant.interior.test(v);
  };
  giant.remaining_edges =
      filter_arcs(engine.graph.get_csr(Direction::both, engine.context), engine.pool(), remains,
                  [&](LocalId, LocalId neighbor) { return remains(neighbor); });
  return giant;
}

}  // namespace hubwire
