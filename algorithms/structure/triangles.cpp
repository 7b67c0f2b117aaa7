// The number of triangles at each vertex, ignoring direction.

#include "algorithms/algorithm.hpp"
#include "core/operators/intersect_neighbors.hpp"

namespace hubwire {
namespace {

Answer compute_triangles(Engine& engine, const Parameters&, const Sources&) {
  return {intersect_neighbors(engine, IntersectionSum::by_vertex)};
}

}  // namespace

AlgorithmSpec make_triangles_spec() {
  return {.name = "triangles",
          .compute = compute_triangles,
          .summary = "Number of triangles at each vertex"};
}

}  // namespace hubwire
