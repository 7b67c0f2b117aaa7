#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

std::optional<Expectation> compute_reference_cdlp(const TestGraph& graph, std::mt19937_64& rng) {
  const TestNeighborLists out = make_test_neighbor_lists(graph, true, false);
  const TestNeighborLists in = make_test_neighbor_lists(graph, false, true);
  Expectation expected{.values = TestValues(graph.vertices)};
  const std::uint64_t iteration_count = rng() % 4 != 0 ? rng() % 14 : 10;
  if (iteration_count != 10)
    expected.parameters.options["iterations"] = std::to_string(iteration_count);
  std::iota(expected.values.begin(), expected.values.end(), 0);
  for (std::uint64_t round = 0; round < iteration_count; ++round) {
    const TestValues previous = expected.values;
    for (std::uint32_t v = 0; v < graph.vertices; ++v) {
      std::map<double, int> label_counts;
      for (const std::uint32_t neighbor : out[v]) ++label_counts[previous[neighbor]];
      for (const std::uint32_t neighbor : in[v]) ++label_counts[previous[neighbor]];
      int max_count = 0;
      for (const auto& [label, count] : label_counts) {
        if (count > max_count) expected.values[v] = label;
        max_count = std::max(max_count, count);
      }
    }
  }
  return expected;
}

TEST(Cdlp, AgreesWithSerialLabelPropagation) { expect_agreement("cdlp", compute_reference_cdlp); }

}  // namespace
}  // namespace hubwire
