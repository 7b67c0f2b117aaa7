#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

/// Appends the unvisited vertices that are reachable from `root`, in DFS postorder.
void append_postorder(std::uint32_t root, TestNeighborLists& unused_arcs,
                      std::vector<bool>& is_visited, std::vector<std::uint32_t>& postorder) {
  if (is_visited[root]) return;
  is_visited[root] = true;
  for (std::vector<std::uint32_t> path = {root}; !path.empty();) {
    std::vector<std::uint32_t>& arcs = unused_arcs[path.back()];
    if (arcs.empty()) {
      postorder.push_back(path.back());
      path.pop_back();
      continue;
    }
    if (!is_visited[arcs.back()]) path.push_back(arcs.back());
    is_visited[arcs.back()] = true;
    arcs.pop_back();
  }
}

/// Kosaraju's algorithm.
std::optional<Expectation> compute_reference_scc(const TestGraph& graph, std::mt19937_64&) {
  TestNeighborLists out = make_test_neighbor_lists(graph, true, false);
  TestNeighborLists in = make_test_neighbor_lists(graph, false, true);
  std::vector<bool> is_visited(graph.vertices);
  std::vector<std::uint32_t> order;
  for (std::uint32_t v = 0; v < graph.vertices; ++v) append_postorder(v, out, is_visited, order);
  is_visited.assign(graph.vertices, false);
  Expectation expected{.values = TestValues(graph.vertices)};
  for (; !order.empty(); order.pop_back()) {
    std::vector<std::uint32_t> component;
    append_postorder(order.back(), in, is_visited, component);
    std::sort(component.begin(), component.end());
    for (const std::uint32_t v : component) expected.values[v] = component[0];
  }
  return expected;
}

TEST(Scc, AgreesWithKosaraju) { expect_agreement("scc", compute_reference_scc); }

}  // namespace
}  // namespace hubwire
