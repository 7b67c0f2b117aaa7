#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

std::optional<Expectation> compute_reference_pagerank(const TestGraph& graph,
                                                      std::mt19937_64& rng) {
  const bool weighted = graph.weighted && rng() % 2 == 0;
  const std::uint64_t iteration_count = rng() % 6;
  Expectation expected{.parameters = {.weighted = weighted,
                                      .options = {{"iterations", std::to_string(iteration_count)},
                                                  {"damping", "0.7"}}},
                       .values = TestValues(graph.vertices, 1.0 / std::max(graph.vertices, 1U)),
                       .relative_error = 1e-10};
  TestValues teleport = expected.values;
  if (graph.vertices > 0 && rng() % 3 == 0) {
    expected.sources = sample_test_sources(graph, rng);
    const std::set distinct(expected.sources.begin(), expected.sources.end());
    teleport.assign(graph.vertices, 0);
    for (const std::uint32_t source : distinct) teleport[source] = 1.0 / distinct.size();
  }

  std::map<std::pair<std::uint32_t, std::uint32_t>, double> merged;
  for (const TestEdge& arc : graph.arcs()) {
    double& weight = merged[{arc.source, arc.target}];
    weight = weighted ? weight + arc.weight : 1;
  }
  TestValues out_weight(graph.vertices);
  for (const auto& [endpoints, weight] : merged) out_weight[endpoints.first] += weight;

  for (std::uint64_t round = 0; round < iteration_count; ++round) {
    const TestValues previous = expected.values;
    double teleport_mass = 0.3;
    for (std::uint32_t v = 0; v < graph.vertices; ++v) {
      if (out_weight[v] == 0) teleport_mass += 0.7 * previous[v];
    }
    for (std::uint32_t v = 0; v < graph.vertices; ++v)
      expected.values[v] = teleport_mass * teleport[v];
    for (const auto& [endpoints, weight] : merged) {
      if (weight == 0) continue;
      expected.values[endpoints.second] +=
          0.7 * previous[endpoints.first] * weight / out_weight[endpoints.first];
    }
  }
  return expected;
}

TEST(PageRank, AgreesWithPowerIteration) {
  expect_agreement("pagerank", compute_reference_pagerank);
}

}  // namespace
}  // namespace hubwire
