#include <gtest/gtest.h>

#include <vector>

#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

/// For each vertex, the arcs of `arcs` between its neighbors.
TestValues count_arcs_among_neighbors(const TestNeighborLists& neighbors,
                                      const TestNeighborLists& arcs) {
  TestValues counts(neighbors.size());
  std::vector<std::size_t> adjacent_to(neighbors.size(), neighbors.size());
  for (std::size_t v = 0; v < neighbors.size(); ++v) {
    for (const std::uint32_t neighbor : neighbors[v]) adjacent_to[neighbor] = v;
    for (const std::uint32_t neighbor : neighbors[v]) {
      for (const std::uint32_t target : arcs[neighbor]) counts[v] += adjacent_to[target] == v;
    }
  }
  return counts;
}

std::optional<Expectation> compute_reference_triangles(const TestGraph& graph, std::mt19937_64&) {
  const TestNeighborLists neighbors = make_test_neighbor_lists(graph, true, true);
  Expectation expected{.values = count_arcs_among_neighbors(neighbors, neighbors)};
  for (double& count : expected.values) count /= 2;
  return expected;
}

std::optional<Expectation> compute_reference_lcc(const TestGraph& graph, std::mt19937_64&) {
  const TestNeighborLists neighbors = make_test_neighbor_lists(graph, true, true);
  Expectation expected{.values = count_arcs_among_neighbors(
                           neighbors, make_test_neighbor_lists(graph, true, false))};
  for (std::uint32_t v = 0; v < graph.vertices; ++v) {
    const std::size_t size = neighbors[v].size();
    if (size > 1) expected.values[v] /= static_cast<double>(size * (size - 1));
  }
  return expected;
}

TEST(Triangles, AgreesWithBruteForce) {
  expect_agreement("triangles", compute_reference_triangles);
}

TEST(Lcc, AgreesWithBruteForce) { expect_agreement("lcc", compute_reference_lcc); }

}  // namespace
}  // namespace hubwire
