// For each vertex of a directed acyclic graph, the number of edges on the longest path that ends
// there. Sorting by it gives a topological order. This is Kahn's algorithm: a vertex sends once all
// its in-neighbors have.

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "core/operators/compute_or_restore.hpp"
#include "core/operators/gather_deduplicated.hpp"
#include "core/operators/propagate_messages.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/vertex_array.hpp"
#include "io/printable.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

struct LongestPath {
  /// The depth in the upper half, and the in-neighbors yet to send, modulo 2^32, in the lower.
  using State = std::uint64_t;
  static constexpr Traits kTraits{};
  static constexpr State kNothing = 0;
  static constexpr State kCountMask = UINT32_MAX;

  /// One deeper, with a count of -1.
  static State along(State state, double) { return (state | kCountMask) + kCountMask + 1; }
  static State combine(State a, State b) {
    return (std::max(a, b) & ~kCountMask) | ((a + b) & kCountMask);
  }
  static bool wakes(State, State after) { return (after & kCountMask) == 0; }
};

/// `path` lists vertices of a cycle in order, and ends with its first if it is the whole cycle.
[[noreturn]] void throw_cycle_error(Engine& engine, const std::vector<GlobalId>& path) {
  const Fragment& fragment = engine.fragment();
  const VertexIds keys = fragment.dictionary.gather_keys(path, engine.context);
  std::string text;
  for (std::size_t i = 0; i < path.size(); ++i) {
    text +=
        (i == 0 ? "" : " -> ") + printable(format_external_id(keys, i, fragment.description.ids));
  }
  throw InputError(fmt::format("toposort needs an acyclic graph, but it has the cycle {}{}", text,
                               path.front() == path.back() ? "" : " -> ..."));
}

void reject_self_loops(Engine& engine) {
  const std::span<const EdgeChunk> chunks = engine.graph.get_records(engine.context);
  const auto find_min_loop = [&](std::size_t index, std::size_t) {
    GlobalId vertex = kNoVertex;
    for (const Edge<LocalId> edge : chunks[index].narrow) {
      if (edge.source == edge.target)
        vertex = std::min(vertex, engine.fragment().global_ids[edge.source]);
    }
    return vertex;
  };
  const GlobalId vertex = reduce_ranks(
      engine, engine.pool().parallel_reduce(chunks.size(), kNoVertex, find_min_loop, Minimum(), 1),
      Minimum());
  if (vertex != kNoVertex) throw_cycle_error(engine, {vertex, vertex});
}

/// Every blocked vertex has a blocked in-neighbor, so following the smallest leads into a cycle.
/// Pointer doubling gets there, and finds the cycle's smallest id, in logarithmically many steps.
[[noreturn]] void reject_cycle(Engine& engine, const Csr& in, Array<LongestPath::State>& states) {
  constexpr std::size_t kMaxShownEdges = 100;
  struct Jump {
    GlobalId target;
    GlobalId min_visited;
  };
  const Fragment& fragment = engine.fragment();
  const BlockDistribution& distribution = fragment.dictionary.distribution;
  update_ghosts(engine, states);
  const auto is_blocked = [&](LocalId v) { return (states[v] & LongestPath::kCountMask) != 0; };
  const Array<Jump> steps = tabulate_array(engine.pool(), in.row_count(), [&](LocalId vertex) {
    GlobalId predecessor = is_blocked(vertex) ? kNoVertex : fragment.global_ids[vertex];
    for (const LocalId source : in[vertex]) {
      if (is_blocked(source)) predecessor = std::min(predecessor, fragment.global_ids[source]);
    }
    return Jump{predecessor, predecessor};
  });
  const Array<Jump> step_table =
      distribution.scatter<Jump>(fragment.owned_ids(), steps.span(), engine.context);
  const auto look_up = [&](const Array<Jump>& table, GlobalId vertex) {
    return distribution.gather<Jump>({&vertex, 1}, table.span(), engine.context)[0];
  };

  Array<Jump> jumps = Array<Jump>::copy_of(step_table.span());
  for (std::uint64_t length = 1; length < fragment.total_vertices(); length *= 2) {
    const Array<GlobalId> targets =
        tabulate_array(engine.pool(), jumps.size(), [&](std::size_t i) { return jumps[i].target; });
    const Array<Jump> next = gather_deduplicated(engine.pool(), targets.span(), [&](auto keys) {
      return distribution.gather<Jump>(keys, jumps.span(), engine.context);
    });
    engine.pool().parallel_for(jumps.size(), [&](std::size_t i) {
      jumps[i] = {next[i].target, std::min(jumps[i].min_visited, next[i].min_visited)};
    });
  }
  const GlobalId start = reduce_vertices(
      engine, [&](LocalId v) { return is_blocked(v) ? fragment.global_ids[v] : kNoVertex; },
      Minimum(), kNoVertex);
  std::vector<GlobalId> path = {look_up(jumps, look_up(jumps, start).target).min_visited};
  do {
    path.push_back(look_up(step_table, path.back()).target);
  } while (path.back() != path.front() && path.size() <= kMaxShownEdges);
  std::ranges::reverse(path);
  throw_cycle_error(engine, path);
}

Array<std::uint32_t> compute_depths(Engine& engine) {
  const Csr& out = engine.graph.get_csr(Direction::out, engine.context);
  const Csr& in = engine.graph.get_csr(Direction::in, engine.context);
  if (out.counts.self_loops > 0) reject_self_loops(engine);
  const LocalId owned_count = in.row_count();
  Array<LongestPath::State> states =
      tabulate_array(engine.pool(), engine.fragment().local_count(), [&](LocalId vertex) {
        return vertex < owned_count ? in.degree(vertex) : LongestPath::kNothing;
      });
  Frontier sources = filter_vertices(engine, [&](LocalId vertex) { return states[vertex] == 0; });
  propagate_messages(engine, out, LongestPath{}, states, sources.get_list(engine));
  if (reduce_vertices(
          engine, [&](LocalId v) { return states[v] & LongestPath::kCountMask; }, Maximum()) > 0) {
    reject_cycle(engine, in, states);
  }
  return tabulate_array(engine.pool(), owned_count, [&](LocalId vertex) {
    return static_cast<std::uint32_t>(states[vertex] >> 32);
  });
}

Answer compute_toposort(Engine& engine, const Parameters&, const Sources&) {
  if (!engine.fragment().description.directed && engine.fragment().total_record_count > 0) {
    throw InputError("toposort needs a directed graph, but this one is undirected");
  }
  return {compute_or_restore(engine, [&] { return compute_depths(engine); })};
}

}  // namespace

AlgorithmSpec make_toposort_spec() {
  return {.name = "toposort",
          .compute = compute_toposort,
          .summary = "Topological order: the length of the longest path that ends at each vertex"};
}

}  // namespace hubwire
