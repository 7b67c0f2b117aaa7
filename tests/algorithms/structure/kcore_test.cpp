#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

std::optional<Expectation> compute_reference_kcore(const TestGraph& graph, std::mt19937_64&) {
  const TestNeighborLists neighbors = make_test_neighbor_lists(graph, true, true);
  std::vector<std::size_t> degrees;
  std::set<std::pair<std::size_t, std::uint32_t>> remaining;
  for (std::uint32_t v = 0; v < graph.vertices; ++v) {
    remaining.emplace(degrees.emplace_back(neighbors[v].size()), v);
  }
  Expectation expected{.values = TestValues(graph.vertices)};
  for (std::size_t core = 0; !remaining.empty();) {
    const auto [degree, vertex] = remaining.extract(remaining.begin()).value();
    core = std::max(core, degree);
    expected.values[vertex] = static_cast<double>(core);
    for (const std::uint32_t neighbor : neighbors[vertex]) {
      if (remaining.erase({degrees[neighbor], neighbor}) > 0) {
        remaining.emplace(--degrees[neighbor], neighbor);
      }
    }
  }
  return expected;
}

TEST(KCore, AgreesWithSerialPeeling) { expect_agreement("kcore", compute_reference_kcore); }

}  // namespace
}  // namespace hubwire
