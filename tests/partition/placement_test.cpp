#include "partition/placement.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "graph/views/edge_counts.hpp"
#include "graph/views/tiles.hpp"
#include "partition/hubs/budget.hpp"
#include "partition/hubs/hub_placer.hpp"
#include "tests/partition/graphs.hpp"

namespace hubwire {
namespace {

TestEdges shuffle_ids(TestEdges edges, std::uint32_t vertex_count) {
  std::vector<std::uint32_t> ids(vertex_count);
  std::iota(ids.begin(), ids.end(), 0);
  std::shuffle(ids.begin(), ids.end(), std::mt19937(1));
  for (auto& edge : edges) edge = {ids[edge.source], ids[edge.target]};
  return edges;
}

TestEdges make_grid(std::uint32_t width, std::uint32_t height) {
  TestEdges edges;
  for (std::uint32_t vertex = 0; vertex < width * height; ++vertex) {
    if (vertex % width > 0) edges.push_back({vertex - 1, vertex});
    if (vertex >= width) edges.push_back({vertex - width, vertex});
  }
  return edges;
}

/// Twelve communities with their own hubs; one edge in fifty joins two of them.
TestEdges make_communities(std::uint32_t community_size) {
  std::mt19937 rng(2);
  TestEdges edges;
  for (std::uint32_t vertex = 0; vertex < 12 * community_size; ++vertex) {
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t community = rng() % 50 == 0 ? rng() % 12 : vertex / community_size;
      const std::uint32_t offset = rng() % community_size >> rng() % 7;
      edges.push_back({vertex, community * community_size + offset});
    }
  }
  return shuffle_ids(edges, 12 * community_size);
}

struct PlacementResult {
  Placement placement;
  PlacementRecord record;
  /// The global ids of each rank in turn, in local order.
  std::vector<GlobalId> vertex_order;
  /// Indexed by global id.
  std::vector<std::int32_t> owners;
  std::vector<std::uint64_t> arc_counts;
  std::uint64_t sent_value_count;
  std::uint64_t max_mirror_count;

  double get_imbalance() const {
    return static_cast<double>(std::ranges::max(arc_counts) * arc_counts.size()) /
           static_cast<double>(std::reduce(arc_counts.begin(), arc_counts.end()));
  }
};

/// Also checks the predicted traffic and the edge count against the tiles, and that every allocated
/// hub is on the rank of its space.
PlacementResult run_placement(const TestEdges& edges, const PlacementOptions& options,
                              int rank_count, int thread_count = 1) {
  PlacementResult result;
  run_on_ranks(rank_count, thread_count, [&](RankContext& context) {
    Communicator& comm = context.comm;
    const PlacedFragment placed = place_graph(make_test_shard(edges, comm), options, context);
    const Fragment& fragment = placed.fragment;
    const Tiles tiles = build_tiles(fragment, {}, context);
    const std::size_t mirror_count = tiles.row_links.ghosts.vertices.size();

    const NumberedGraph graph = number_vertices(make_test_shard(edges, comm), context);
    const Owners own_rank(fragment.owned_count, comm.rank());
    const Owners owners =
        graph.dictionary.distribution.scatter(fragment.owned_ids(), own_rank.span(), context);
    const PlacementResult own{
        placed.placement,
        placed.record,
        all_gather<GlobalId>(comm, fragment.owned_ids()),
        all_gather<std::int32_t>(comm, owners.span()),
        all_gather_one(comm, tiles.arc_count),
        all_reduce(comm, mirror_count + tiles.source_links.ghosts.vertices.size()),
        all_max(comm, mirror_count)};
    EXPECT_EQ(EdgeScanner(graph, fragment.mirror_degree, context).count_traffic(owners),
              own.sent_value_count);
    EXPECT_EQ(count_edges(fragment, context).edges, tiles.counts.edges);
    if (comm.rank() == 0) result = own;
  });
  for (const Hub& hub : result.record.allocation.hubs) {
    EXPECT_TRUE(hub.space == Hub::kNoSpace || hub.space == result.owners[hub.id])
        << "hub " << hub.id;
  }
  return result;
}

TEST(HubPlacement, FindsCommunitiesAtAnyThreadCount) {
  const TestEdges edges = make_communities(1500);
  const PlacementResult hashed = run_placement(edges, {Placement::hash}, 4);
  const PlacementResult refined = run_placement(edges, {Placement::hub}, 4);
  EXPECT_EQ(hashed.max_mirror_count, 0U);
  EXPECT_GT(refined.max_mirror_count, 0U);
  EXPECT_LT(refined.sent_value_count, hashed.sent_value_count / 8);
  EXPECT_LT(refined.get_imbalance(), 1.1);
  EXPECT_GT(refined.record.allocation.hubs.size(), 100U);
  EXPECT_EQ(std::ranges::count(refined.record.allocation.hubs, Hub::kNoSpace, &Hub::space), 0);
  EXPECT_EQ(run_placement(edges, {Placement::hub}, 4, 4).vertex_order, refined.vertex_order);
}

TEST(HubPlacement, AnotherAllocationTableGivesAnotherPlacement) {
  constexpr int kRankCount = 3;
  const TestEdges edges = make_communities(200);
  run_on_ranks(kRankCount, 1, [&](RankContext& context) {
    const NumberedGraph graph = number_vertices(make_test_shard(edges, context.comm), context);
    const GlobalId first_id = graph.dictionary.distribution.start(context.comm.rank());
    // Allocates each hub to the space that is `shift` after its cluster's.
    const auto place_with_shift = [&](std::uint64_t shift) {
      HubPlacer placer(graph, sum_degrees(graph.shard_degrees, context), 32, 1, {1, 1, 1}, context);
      Allocation allocation{.spaces = {{1}, {1}, {1}}, .cluster_spaces = {0, 1, 2}};
      for (auto [hub, cluster] : placer.hub_table().rows) {
        hub.space = static_cast<std::int64_t>((cluster + shift) % kRankCount);
        allocation.hubs.push_back(hub);
      }
      Owners owners = placer.place_vertices(allocation);
      for (const Hub& hub : allocation.hubs) EXPECT_EQ(owners[hub.id - first_id], hub.space);
      return owners;
    };
    const Owners original = place_with_shift(0);
    const Owners shifted = place_with_shift(1);
    const std::uint64_t moved_count = sum_terms(
        context.pool, original.size(),
        [&](std::size_t vertex) { return shifted[vertex] == (original[vertex] + 1) % kRankCount; });
    EXPECT_GT(all_reduce(context.comm, moved_count), graph.dictionary.distribution.total() / 2);
  });
}

TEST(HubPlacement, CutsShuffledGridWithinTwiceItsRowCut) {
  const PlacementResult result =
      run_placement(shuffle_ids(make_grid(200, 200), 200 * 200), {Placement::hub}, 4);
  EXPECT_LT(result.sent_value_count, 2U * (3 * 2 * 200));
  EXPECT_LT(result.get_imbalance(), 1.1);
}

TEST(HubPlacement, KeepsInputOrderThatSendsLess) {
  const PlacementResult result = run_placement(make_grid(10, 900), {Placement::hub}, 3);
  EXPECT_FALSE(result.record.refined);
  EXPECT_EQ(result.sent_value_count, 2U * 2 * 10);
  EXPECT_TRUE(std::ranges::is_sorted(result.vertex_order));
}

TEST(HubPlacement, ReordersShuffledGridOnOneRank) {
  const TestEdges edges = shuffle_ids(make_grid(200, 200), 200 * 200);
  const std::vector<GlobalId> order = run_placement(edges, {Placement::hub}, 1).vertex_order;
  std::vector<int> positions(order.size());
  for (std::size_t position = 0; position < order.size(); ++position)
    positions[order[position]] = position;
  const auto is_short = [&](auto edge) {
    return std::abs(positions[edge.source] - positions[edge.target]) < 200;
  };
  EXPECT_GT(std::ranges::count_if(edges, is_short), std::ssize(edges) * 3 / 4);
}

TEST(HubPlacement, BalancesStarByMirroringItsCenter) {
  TestEdges star;
  for (std::uint32_t leaf = 1; leaf <= 5000; ++leaf) star.push_back({0, leaf});
  const PlacementResult result = run_placement(star, {Placement::hub}, 4);
  EXPECT_EQ(result.sent_value_count, 2U * 3);
  EXPECT_LT(result.get_imbalance(), 1.1);
}

TEST(HubPlacement, GivesLessLoadToRankWithLessMemory) {
  // An edge needs 16 bytes and a vertex 36, so the graph needs 240,000.
  const PlacementResult result = run_placement(
      make_communities(200), {.placement = Placement::hub, .memory_bytes = {60'000, 1 << 30}}, 2);
  const auto total_arc_count = static_cast<double>(result.arc_counts[0] + result.arc_counts[1]);
  EXPECT_LT(result.arc_counts[0], 1.1 * 0.25 * total_arc_count);
  EXPECT_LT(result.arc_counts[1], 1.1 * 0.75 * total_arc_count);
  EXPECT_LE(result.max_mirror_count, compute_max_mirror_count(60'000));
}

TEST(HubPlacement, MirrorsOnlyHubsIfThresholdIsGiven) {
  const PlacementOptions options{.placement = Placement::hub, .hub_threshold = 100'000};
  EXPECT_EQ(run_placement(make_communities(200), options, 2).max_mirror_count, 0U);
}

TEST(AutomaticPlacement, ChoosesHubPlacementOnlyForLongJobs) {
  const TestEdges edges = make_communities(200);
  const PlacementResult traversal = run_placement(edges, {}, 3);
  const PlacementResult short_job = run_placement(edges, {.expected_rounds = 10}, 3);
  const PlacementResult long_job = run_placement(edges, {.expected_rounds = 1'000'000}, 3);
  EXPECT_EQ(traversal.placement, Placement::range);
  EXPECT_EQ(short_job.placement, Placement::range);
  EXPECT_LT(short_job.sent_value_count, traversal.sent_value_count);
  EXPECT_EQ(long_job.placement, Placement::hub);
  EXPECT_LT(long_job.sent_value_count, short_job.sent_value_count);
}

TEST(AutomaticPlacement, MirrorsHubsOnlyForMatrixProducts) {
  const TestEdges edges = make_communities(50);
  EXPECT_GT(run_placement(edges, {.expected_rounds = 10}, 2).max_mirror_count, 0U);
  EXPECT_EQ(
      run_placement(edges, {.expected_rounds = 10, .uses_mirrors = false}, 2).max_mirror_count, 0U);
}

TEST(AutomaticPlacement, ReordersShuffledGridUnlessJobIsSinglePass) {
  const TestEdges edges = shuffle_ids(make_grid(10, 9000), 10 * 9000);
  run_on_ranks(1, 2, [&](RankContext& context) {
    for (const bool is_single_pass : {false, true}) {
      const PlacedFragment placed = place_graph(make_test_shard(edges, context.comm),
                                                {.is_single_pass = is_single_pass}, context);
      EXPECT_EQ(std::ranges::is_sorted(placed.fragment.global_ids), is_single_pass);
    }
  });
}

TEST(EdgeScanner, CountsTrafficOfMoreThan64Owners) {
  const TestEdges edges = make_communities(100);
  const auto get_owner = [](std::size_t vertex) { return static_cast<std::int32_t>(vertex % 200); };
  std::set<std::pair<std::uint32_t, std::int32_t>> ghosts;
  for (const auto [source, target] : edges) {
    if (get_owner(source) == get_owner(target)) continue;
    ghosts.emplace(source, get_owner(target));
    ghosts.emplace(target, get_owner(source));
  }
  run_on_ranks(1, 2, [&](RankContext& context) {
    const NumberedGraph graph = number_vertices(make_test_shard(edges, context.comm), context);
    const Owners owners = tabulate_array(context.pool, graph.shard_degrees.size(), get_owner);
    EXPECT_EQ(EdgeScanner(graph, Fragment::kNoMirrors, context).count_traffic(owners),
              ghosts.size());
  });
}

}  // namespace
}  // namespace hubwire
