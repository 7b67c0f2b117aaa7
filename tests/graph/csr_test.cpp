#include "graph/views/csr.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "graph/views/edge_counts.hpp"
#include "tests/graph/random_fragment.hpp"

namespace hubwire {
namespace {

struct TestArc {
  LocalId row;
  LocalId neighbor;
  double weight;

  bool operator==(const TestArc&) const = default;
  bool operator<(const TestArc& other) const {
    return row != other.row             ? row < other.row
           : neighbor != other.neighbor ? neighbor < other.neighbor
                                        : weight < other.weight;
  }
};

std::vector<TestArc> list_expected_arcs(const Fragment& fragment, EdgeView view) {
  const Direction direction = fragment.description.directed ? view.direction : Direction::both;
  std::vector<TestArc> arcs;
  for (const EdgeChunk& chunk : fragment.records) {
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      const auto [source, target] = chunk.narrow[i];
      const double weight = view.merge == WeightMerge::none ? 0
                            : chunk.weights.empty()         ? 1
                                                            : chunk.weights[i];
      if (source == target && !view.has_self_loops) continue;
      if (direction != Direction::in || source == target) arcs.push_back({source, target, weight});
      if (direction != Direction::out && source != target) arcs.push_back({target, source, weight});
    }
  }
  std::sort(arcs.data(), arcs.data() + arcs.size());
  if (view.merge == WeightMerge::keep_all || view.order == NeighborOrder::unsorted) return arcs;
  std::vector<TestArc> merged;
  for (const TestArc& arc : arcs) {
    if (merged.empty() || merged.back().row != arc.row || merged.back().neighbor != arc.neighbor) {
      merged.push_back(arc);
    } else if (view.merge != WeightMerge::min) {
      merged.back().weight =
          arc.weight + (view.merge == WeightMerge::sum ? merged.back().weight : 0);
    }
  }
  return merged;
}

void expect_csr(const Csr& csr, EdgeView view, const std::vector<TestArc>& expected) {
  std::vector<TestArc> arcs;
  std::size_t misordered_count = 0;
  for (LocalId row = 0; row < csr.row_count(); ++row) {
    for (std::uint64_t arc = csr.offsets[row]; arc < csr.offsets[row + 1]; ++arc) {
      arcs.push_back({row, csr.neighbors[arc], csr.weights.empty() ? 0 : csr.weights[arc]});
      if (arc == csr.offsets[row]) continue;
      const std::uint64_t earlier =
          view.order == NeighborOrder::unsorted ? csr.offsets[row] : arc - 1;
      misordered_count += view.order == NeighborOrder::by_weight
                              ? csr.weights[earlier] > csr.weights[arc]
                              : csr.neighbors[earlier] > csr.neighbors[arc];
    }
  }
  EXPECT_EQ(misordered_count, 0U);
  EXPECT_EQ(csr.total_arc_count, expected.size());
  std::sort(arcs.data(), arcs.data() + arcs.size());
  EXPECT_TRUE(arcs == expected);
}

TEST(BuildCsr, MatchesSerialReferenceForEveryView) {
  const std::vector<EdgeView> views = {
      {Direction::out},
      {Direction::both},
      {Direction::in, WeightMerge::max, true},
      {Direction::both, WeightMerge::sum, true},
      {Direction::out, WeightMerge::min, false, NeighborOrder::by_weight},
      {Direction::both, WeightMerge::keep_all, false, NeighborOrder::by_weight},
      {Direction::in, WeightMerge::none, false, NeighborOrder::unsorted}};
  SingleRank rank(4);
  for (const auto& [vertex_count, record_count] :
       {std::pair(1U, 0U), {5U, 30U}, {70'000U, 40'000U}}) {
    for (const bool is_directed : {false, true}) {
      const Fragment fragment =
          make_random_fragment(vertex_count, record_count, is_directed, is_directed, rank.context);
      for (std::size_t index = 0; index < views.size(); ++index) {
        SCOPED_TRACE(testing::Message() << vertex_count << " vertices, view " << index);
        CsrInput input = make_csr_input(fragment);
        // A release callback makes the builder work in batches.
        if (index % 2 == std::size_t{is_directed})
          input.release_records = [](std::size_t, std::size_t) {};
        expect_csr(build_csr(input, views[index], rank.context), views[index],
                   list_expected_arcs(fragment, views[index]));
      }
    }
  }
}

TEST(BuildCsr, MarksEdgesThatExistInBothDirections) {
  SingleRank rank(1);
  std::vector<EdgeChunk> records(1);
  records[0].narrow =
      Array<Edge<LocalId>>::copy_of(std::vector<Edge<LocalId>>{{0, 1}, {1, 0}, {0, 2}, {0, 2}});
  const Csr csr = build_csr({.records = records, .row_count = 3, .column_count = 3},
                            {Direction::both}, rank.context);
  EXPECT_TRUE(
      std::ranges::equal(csr.multiplicity.span().first(csr.arc_count()), std::vector{2, 1, 2, 1}));
  EXPECT_EQ(csr.counts.edges, 3U);
}

TEST(BuildCsr, RejectsNegativeWeightOnlyIfSortedByWeight) {
  SingleRank rank(4);
  Fragment fragment = make_random_fragment(70'000, 40'000, true, true, rank.context);
  fragment.records[3].weights[0] = -1;
  const CsrInput input = make_csr_input(fragment);
  const EdgeView summed{Direction::out, WeightMerge::sum};
  expect_csr(build_csr(input, summed, rank.context), summed, list_expected_arcs(fragment, summed));
  EXPECT_THROW(build_csr(input, {Direction::out, WeightMerge::min, false, NeighborOrder::by_weight},
                         rank.context),
               InputError);
}

TEST(CountEdges, AgreesWithSortedCsr) {
  SingleRank rank(4);
  for (const bool is_directed : {false, true}) {
    const Fragment fragment = make_random_fragment(2000, 20'000, is_directed, false, rank.context);
    CsrInput input = make_csr_input(fragment);
    const EdgeCounts expected = build_csr(input, {Direction::both}, rank.context).counts;
    EXPECT_GT(expected.self_loops, 0U);
    std::vector<LocalId> self_loops;
    input.omitted_self_loops = &self_loops;
    const Csr unsorted = build_csr(input, {.order = NeighborOrder::unsorted}, rank.context);
    for (const EdgeCounts counts : {count_edges(fragment, rank.context),
                                    count_edges(unsorted, self_loops, is_directed, rank.context)}) {
      EXPECT_EQ(std::tie(counts.edges, counts.self_loops),
                std::tie(expected.edges, expected.self_loops));
    }
  }
}

}  // namespace
}  // namespace hubwire
