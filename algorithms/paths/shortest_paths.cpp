#include "algorithms/paths/shortest_paths.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "core/multi_source/search_graph.hpp"
#include "core/operators/edge_map.hpp"
#include "core/operators/reductions.hpp"

namespace hubwire {
namespace {

/// Gives each vertex without a parent the smallest frontier vertex to which a tight arc joins it.
template <class Distance, Direction kDirection>
struct AdoptByTightArc {
  using Message = GlobalId;
  static constexpr Message kIdentity = kNoVertex;

  const Distance* distances;
  const GlobalId* global_ids;
  GlobalId* parents;
  bool allows_equal_distances;

  Message make_message(LocalId source) const { return global_ids[source]; }
  Message traverse(const Message& parent, LocalId source, LocalId target, double weight) const {
    const Distance nearer = distances[kDirection == Direction::out ? source : target];
    const Distance farther = distances[kDirection == Direction::out ? target : source];
    const bool is_tight = static_cast<double>(nearer) + weight == static_cast<double>(farther);
    return is_tight && (allows_equal_distances || nearer < farther) ? parent : kNoVertex;
  }
  static Message combine(Message a, Message b) { return std::min(a, b); }
  bool is_complete(LocalId target, Message) const { return !lacks_parent(target); }
  bool apply(LocalId target, Message parent) const {
    if (!lacks_parent(target)) return false;
    parents[target] = parent;
    return true;
  }

  bool lacks_parent(LocalId vertex) const {
    return parents[vertex] == kNoVertex && convert_to_length(distances[vertex]) != HUGE_VAL;
  }
};

template <class Distance>
EdgeView get_tight_arc_view(const Engine& engine, Direction direction) {
  return make_distance_view(
      direction, std::is_floating_point_v<Distance> && engine.fragment().description.weighted);
}

/// Each root is its own parent, and no other vertex has one.
Array<GlobalId> make_root_parents(const Engine& engine, std::span<const LocalId> roots) {
  const Fragment& fragment = engine.fragment();
  Array<GlobalId> parents = make_filled_array(engine.pool(), fragment.owned_count, kNoVertex);
  engine.pool().parallel_for(
      roots.size(), [&](std::size_t i) { parents[roots[i]] = fragment.global_ids[roots[i]]; });
  return parents;
}

}  // namespace

std::vector<OptionSpec> make_shortest_path_options() {
  return {{.name = "predecessors", .help = "Add each vertex's predecessor on a shortest path"},
          {.name = "max-distance",
           .type = OptionType::real,
           .help = "Stop at this distance, and leave farther vertices unreached"}};
}

template <class Distance>
Array<GlobalId> find_predecessors(Engine& engine, const Array<Distance>& owned_distances,
                                  std::span<const LocalId> sources) {
  using Op = AdoptByTightArc<Distance, Direction::out>;
  VertexArray<Distance> distances(engine);
  copy_items(engine.pool(), owned_distances.span(), distances.data());
  update_ghosts(engine, distances);
  Array<GlobalId> parents = make_root_parents(engine, sources);
  Op op{distances.data(), engine.fragment().global_ids.data(), parents.data(), false};

  EdgeMap<Op> edge_map(engine, get_tight_arc_view<Distance>(engine, Direction::out));
  Frontier frontier = filter_vertices(
      engine, [&](LocalId vertex) { return convert_to_length(distances[vertex]) != HUGE_VAL; });
  edge_map.advance(frontier, op);
  engine.end_round();
  if (reduce_vertices(
          engine, [&](LocalId vertex) { return op.lacks_parent(vertex); }, std::logical_or())) {
    op.allows_equal_distances = true;
    frontier =
        filter_vertices(engine, [&](LocalId vertex) { return parents[vertex] != kNoVertex; });
    while (edge_map.advance(frontier, op)) engine.end_round();
  }
  engine.pool().parallel_for(sources.size(),
                             [&](std::size_t i) { parents[sources[i]] = kNoVertex; });
  return parents;
}

template <class Distance>
Array<GlobalId> find_successors(Engine& engine, Array<Distance>& distances,
                                std::span<const LocalId> targets) {
  using Op = AdoptByTightArc<Distance, Direction::in>;
  update_ghosts(engine, distances);
  Array<GlobalId> parents = make_root_parents(engine, targets);
  const Op op{distances.data(), engine.fragment().global_ids.data(), parents.data(), true};
  EdgeMap<Op> edge_map(engine, get_tight_arc_view<Distance>(engine, Direction::in));
  Frontier frontier(Array<LocalId>::copy_of(targets));
  while (edge_map.advance(frontier, op)) engine.end_round();
  return parents;
}

template Array<GlobalId> find_predecessors(Engine&, const Array<std::uint32_t>&,
                                           std::span<const LocalId>);
template Array<GlobalId> find_predecessors(Engine&, const Array<double>&, std::span<const LocalId>);
template Array<GlobalId> find_successors(Engine&, Array<std::uint32_t>&, std::span<const LocalId>);
template Array<GlobalId> find_successors(Engine&, Array<double>&, std::span<const LocalId>);

}  // namespace hubwire
