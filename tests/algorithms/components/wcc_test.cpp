#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

std::optional<Expectation> compute_reference_wcc(const TestGraph& graph, std::mt19937_64&) {
  std::vector<std::uint32_t> parent(graph.vertices);
  std::iota(parent.begin(), parent.end(), 0);
  const auto find_root = [&](std::uint32_t vertex) {
    while (parent[vertex] != vertex) vertex = parent[vertex] = parent[parent[vertex]];
    return vertex;
  };
  for (const TestEdge& edge : graph.edges) {
    const auto [smaller, larger] = std::minmax({find_root(edge.source), find_root(edge.target)});
    parent[larger] = smaller;
  }
  Expectation expected;
  for (std::uint32_t v = 0; v < graph.vertices; ++v) expected.values.push_back(find_root(v));
  return expected;
}

TEST(Wcc, AgreesWithUnionFind) { expect_agreement("wcc", compute_reference_wcc); }

}  // namespace
}  // namespace hubwire
