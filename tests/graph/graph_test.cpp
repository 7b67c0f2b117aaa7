#include "graph/graph.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "graph/record_ranges.hpp"
#include "tests/graph/random_fragment.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

Graph make_random_graph(bool is_directed, RankContext& context) {
  return Graph(make_random_fragment(500, 3000, is_directed, false, context));
}

TEST(Graph, CachesOneCsrForAllDirectionsOfUndirectedGraph) {
  SingleRank rank(1);
  Graph graph = make_random_graph(false, rank.context);
  EXPECT_FALSE(graph.has_csr({Direction::in}));
  const Csr& csr = graph.get_csr(Direction::out, rank.context);
  EXPECT_TRUE(graph.has_csr({Direction::in}));
  EXPECT_EQ(&graph.get_csr(Direction::in, rank.context), &csr);
  EXPECT_NE(&graph.get_csr({Direction::in, WeightMerge::sum}, rank.context), &csr);
}

TEST(Graph, EvictsLeastRecentlyUsedViewFirst) {
  struct SizedView {
    static std::uint64_t count_bytes() { return 100; }
  };
  SingleRank rank(1);
  Graph graph = make_random_graph(true, rank.context);
  std::string built;
  const auto use_view = [&](const char* name) {
    graph.get_or_build_view<SizedView>(name, rank.context, [&] {
      built += name;
      return SizedView{};
    });
  };
  for (const char* name : {"a", "b", "c", "a"}) use_view(name);
  graph.evict_views(200, rank.context);
  for (const char* name : {"a", "c", "b"}) use_view(name);
  EXPECT_EQ(built, "abcb");
  EXPECT_THROW(graph.views().find<int>("a"), std::logic_error);
}

TEST(Graph, UpgradesToSortedViewsInSecondSinglePass) {
  SingleRank rank(1);
  Graph graph = make_random_graph(true, rank.context);
  graph.begin_computation(true, rank.context);
  const std::uint64_t unsorted_arc_count = graph.get_csr(Direction::out, rank.context).arc_count();
  EXPECT_FALSE(graph.has_csr({Direction::out}));
  EXPECT_FALSE(graph.statistics().counts);
  graph.end_computation();
  graph.begin_computation(true, rank.context);
  EXPECT_LT(graph.get_csr(Direction::out, rank.context).arc_count(), unsorted_arc_count);
  EXPECT_TRUE(graph.has_csr({Direction::out}));
}

TEST(Graph, RestoresReleasedRecordsForLaterViews) {
  SingleRank rank(2);
  const EdgeView record_counts{Direction::out, WeightMerge::sum, true};
  for (const bool is_directed : {false, true}) {
    Graph intact = make_random_graph(is_directed, rank.context);
    const Csr& expected = intact.get_csr(record_counts, rank.context);
    Graph graph = make_random_graph(is_directed, rank.context);
    graph.allow_record_release();
    graph.begin_computation(true, rank.context);
    graph.get_csr(Direction::in, rank.context);
    graph.get_csr(Direction::out, rank.context);
    graph.end_computation();
    EXPECT_EQ(graph.get_edge_counts(rank.context).edges, expected.counts.edges);
    EXPECT_EQ(count_records(graph.fragment().records), 0U);
    const Csr& actual = graph.get_csr(record_counts, rank.context);
    EXPECT_TRUE(std::ranges::equal(actual.offsets, expected.offsets));
    EXPECT_TRUE(std::ranges::equal(actual.neighbors, expected.neighbors));
    EXPECT_TRUE(std::ranges::equal(actual.weights, expected.weights));
  }
}

TEST(ViewCache, DiscardsViewsThatOnlySomeRanksHave) {
  run_job_in_threads({.ranks = 2, .threads = 1, .provider = "tcp"}, [](RankContext& context) {
    ViewCache cache;
    const std::string own_name = "only on " + std::to_string(context.comm.rank());
    cache.insert("common", 1, 0);
    cache.insert(own_name, 2, 0);
    cache.discard_partial(context.comm);
    EXPECT_NE(cache.find<int>("common"), nullptr);
    EXPECT_EQ(cache.find<int>(own_name), nullptr);
  });
}

}  // namespace
}  // namespace hubwire
