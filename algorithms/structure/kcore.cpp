// Core numbers, ignoring direction. For each k in turn, vertices with at most k remaining neighbors
// are removed until there are none, and get the core number k. A vertex is scanned once for each k,
// so no more often than it has neighbors.

#include <cstdint>
#include <optional>

#include "algorithms/algorithm.hpp"
#include "algorithms/degree_countdown.hpp"
#include "algorithms/structure/remaining_vertices.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {
namespace {

/// Whether the vertices that stay should count their neighbors (pull), rather than the removed ones
/// decrement theirs (push). Where degrees are uniform, vertex counts stand for arc counts.
bool should_recount_degrees(const Engine& engine, std::size_t removed_count,
                            std::size_t remaining_count) {
  struct Counts {
    std::uint64_t removed;
    std::uint64_t kept;

    Counts operator+(Counts other) const { return {removed + other.removed, kept + other.kept}; }
  };
  const Counts total = reduce_ranks(engine, Counts{removed_count, remaining_count - removed_count});
  // A recount also passes over all vertices, at a small fraction of the cost of removing one.
  return 3 * total.removed > 2 * total.kept + engine.fragment().total_vertices() / 16;
}

Answer compute_kcore(Engine& engine, const Parameters&, const Sources&) {
  const Csr& edges = engine.graph.get_csr(Direction::both, engine.context);
  const bool has_uniform_degrees = engine.graph.has_high_diameter(edges, engine.context);
  Array<std::int32_t> degrees = tabulate_degrees(engine, edges);
  Array<std::uint32_t> core_numbers(edges.row_count());
  // The step is the last finished k, and the degrees tell which vertices were removed by then.
  const std::optional<std::uint64_t> finished = engine.restore({degrees, core_numbers});
  RemainingVertices remaining(engine.pool(), degrees.data(), core_numbers.span(),
                              finished ? static_cast<std::int32_t>(*finished) : -1);
  while (true) {
    const std::int32_t k = reduce_ranks(engine, remaining.get_min_degree(), Minimum());
    if (k == RemainingVertices::kNoDegree) return {std::move(core_numbers)};
    Array<LocalId> removed = remaining.select_up_to(k);
    while (has_uniform_degrees &&
           should_recount_degrees(engine, removed.size(), remaining.size())) {
      remaining.remove_up_to(k);
      Array<std::uint8_t> is_remaining = tabulate_array(
          engine.pool(), degrees.size(),
          [k, data = degrees.data()](std::size_t v) -> std::uint8_t { return data[v] > k; });
      update_ghosts(engine, is_remaining);
      engine.edges_examined += remaining.recount_degrees(edges, is_remaining.data());
      engine.end_round();
      removed = remaining.select_up_to(k);
    }
    count_down_degrees(engine, edges, k, degrees, removed.span());
    remaining.remove_up_to(k);
    if (engine.is_checkpoint_due()) engine.checkpoints->save(k, {degrees, core_numbers});
  }
}

}  // namespace

AlgorithmSpec make_kcore_spec() {
  return {.name = "kcore", .compute = compute_kcore, .summary = "Core number of each vertex"};
}

}  // namespace hubwire
