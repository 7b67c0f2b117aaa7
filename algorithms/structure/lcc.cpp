// The local clustering coefficient: the fraction of the possible edges between a vertex's neighbors
// that exist.

#include <algorithm>

#include "algorithms/algorithm.hpp"
#include "core/operators/intersect_neighbors.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

Answer compute_lcc(Engine& engine, const Parameters&, const Sources&) {
  const Csr& edges = engine.graph.get_csr(Direction::both, engine.context);
  const Array<std::uint64_t> edge_counts =
      intersect_neighbors(engine, IntersectionSum::by_vertex_with_multiplicity);
  const double arcs_per_edge = engine.fragment().description.directed ? 1 : 2;
  return {tabulate_array(engine.pool(), edge_counts.size(), [&](LocalId vertex) {
    const auto degree = static_cast<double>(edges.degree(vertex));
    const double max_arc_count = std::max(degree * (degree - 1), 1.0);
    return arcs_per_edge * static_cast<double>(edge_counts[vertex]) / max_arc_count;
  })};
}

}  // namespace

AlgorithmSpec make_lcc_spec() {
  return {.name = "lcc", .compute = compute_lcc, .summary = "Local clustering coefficient"};
}

}  // namespace hubwire
