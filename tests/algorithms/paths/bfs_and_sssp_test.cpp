#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

std::optional<Expectation> compute_reference_distances(const TestGraph& graph, std::mt19937_64& rng,
                                                       bool use_weights) {
  if (graph.vertices == 0) return std::nullopt;
  Expectation expected{.sources = sample_test_sources(graph, rng),
                       .values = TestValues(graph.vertices, INFINITY)};
  std::vector<std::vector<TestEdge>> out(graph.vertices);
  for (const TestEdge& arc : graph.arcs()) out[arc.source].push_back(arc);
  std::set<std::pair<double, std::uint32_t>> queue;
  for (const std::uint32_t source : expected.sources) queue.emplace(0, source);
  while (!queue.empty()) {
    const auto [distance, vertex] = queue.extract(queue.begin()).value();
    if (std::isfinite(expected.values[vertex])) continue;
    expected.values[vertex] = distance;
    for (const TestEdge& arc : out[vertex]) {
      queue.emplace(distance + (use_weights ? arc.weight : 1), arc.target);
    }
  }
  return expected;
}

TEST(Bfs, AgreesWithDijkstraOnUnitWeights) {
  expect_agreement(
      "bfs", [](auto& graph, auto& rng) { return compute_reference_distances(graph, rng, false); });
}

TEST(Sssp, AgreesWithDijkstra) {
  expect_agreement(
      "sssp", [](auto& graph, auto& rng) { return compute_reference_distances(graph, rng, true); });
}

}  // namespace
}  // namespace hubwire
