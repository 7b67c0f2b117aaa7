// The allocation stage alone, without clustering or refinement, on graphs small enough to verify by
// hand.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "partition/hubs/budget.hpp"
#include "partition/hubs/edge_scanner.hpp"
#include "partition/hubs/hub_assignment.hpp"
#include "tests/partition/graphs.hpp"

namespace hubwire {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct AllocationResult {
  Allocation allocation;
  std::vector<std::int32_t> owners;
};

/// Runs one rank for each item of `memory_bytes`, with the roles on different ranks. `clusters` has
/// a digit for each vertex. The hub threshold is 3, and a unit of load needs one byte.
AllocationResult run_allocation(const TestEdges& edges, std::string_view clusters,
                                const std::vector<std::uint64_t>& memory_bytes) {
  const int rank_count = static_cast<int>(memory_bytes.size());
  const RoleRanks roles{.master = 0, .balancer = 1, .metadata_server = 2 % rank_count};
  AllocationResult result;
  run_on_ranks(rank_count, 1, [&](RankContext& context) {
    Communicator& comm = context.comm;
    const int rank = comm.rank();
    if (rank == roles.master) Master(comm).order_conversion({"graph.txt", IdKind::integer, 3});
    Converter converter(comm, roles);
    const ConversionOrder order = converter.receive_order();
    const NumberedGraph graph = number_vertices(make_test_shard(edges, comm), context);
    const auto shard_clusters =
        tabulate_array(context.pool, graph.shard_degrees.size(), [&](std::size_t i) {
          return clusters[graph.dictionary.distribution.start(rank) + i] - '0';
        });
    const EdgeScanner scanner(graph, Fragment::kNoMirrors, context);
    const Array<GlobalId> hubs = scanner.assign_hubs(*order.hub_threshold, shard_clusters);
    const HubAssignment assignment(graph, hubs, shard_clusters.share(), scanner.compute_loads(),
                                   context);
    const std::uint64_t load = compute_storage_demand(graph, context.pool).load;
    converter.send_hub_table(assignment.hub_table(), {load, load}, memory_bytes[rank]);

    Balancer balancer(comm, roles);
    if (rank == roles.balancer) balancer.request_resources();
    if (rank == roles.master) Master(comm).answer_resource_request();
    if (rank == roles.balancer) balancer.request_storage();
    if (rank == roles.metadata_server) MetadataServer(comm).answer_storage_request();
    if (rank == roles.balancer) result.allocation = balancer.allocate_hubs();

    const Owners owners = assignment.apply_allocation(converter.receive_allocation(), context);
    const std::vector<std::int32_t> all_owners = all_gather<std::int32_t>(comm, owners.span());
    if (rank == 0) result.owners = all_owners;
  });
  return result;
}

/// Stars with 5, 4 and 3 leaves around 0, 6 and 11, and the edge 15-16. A vertex's load is its
/// degree plus 1, so the stars have loads 16, 13 and 10, the edge 4, and the graph 43. The spaces
/// total 46.
const TestEdges kThreeStars = {{0, 1}, {0, 2},  {0, 3},   {0, 4},   {0, 5},   {6, 7},  {6, 8},
                               {6, 9}, {6, 10}, {11, 12}, {11, 13}, {11, 14}, {15, 16}};

TEST(Roles, OrderCarriesAddressFlagAndThreshold) {
  Communicator comm;
  Master(comm).order_conversion({"a b.csv", IdKind::name, 7});
  Master(comm).order_conversion({});
  Converter converter(comm, {});
  EXPECT_THAT(converter.receive_order(), FieldsAre("a b.csv", IdKind::name, std::optional(7U)));
  EXPECT_THAT(converter.receive_order(), FieldsAre("", IdKind::automatic, std::nullopt));
}

TEST(Roles, LargestSpaceGetsHubsOfFirstCluster) {
  // The first node's memory limits its space to 17, which leaves 29 for the second.
  const AllocationResult result = run_allocation(kThreeStars, "11111100000000000", {17, 1000});
  EXPECT_THAT(result.allocation.spaces, ElementsAre(FieldsAre(17, 16), FieldsAre(29, 23)));
  EXPECT_THAT(result.allocation.hubs,
              ElementsAre(FieldsAre(0, 5, 16, 0), FieldsAre(6, 4, 13, 1), FieldsAre(11, 3, 10, 1)));
  EXPECT_THAT(result.owners, ElementsAre(0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1));
}

TEST(Roles, HubThatOverflowsItsClusterMovesWithItsNeighbors) {
  // After the first star, the third fits the space of 28 but the second does not.
  const AllocationResult result = run_allocation(kThreeStars, "00000000000000011", {1000, 18});
  EXPECT_THAT(result.allocation.spaces, ElementsAre(FieldsAre(28, 26), FieldsAre(18, 13)));
  EXPECT_THAT(result.owners, ElementsAre(0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1));
}

TEST(Roles, HubThatFitsNowhereStaysWithItsCluster) {
  // The spaces are 16, 15 and 15. The first has capacity for the first star, but not beside the
  // edge.
  const AllocationResult result =
      run_allocation(kThreeStars, "11111111111222200", {1000, 1000, 1000});
  EXPECT_THAT(result.allocation.hubs, ElementsAre(FieldsAre(0, 5, 16, Hub::kNoSpace),
                                                  FieldsAre(6, 4, 13, 1), FieldsAre(11, 3, 10, 2)));
  EXPECT_THAT(result.owners, ElementsAre(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 0, 0));
}

TEST(Roles, NeighborOfTwoHubsChoosesLowerDegreeWithinItsCluster) {
  const TestEdges edges = {{0, 1}, {0, 2}, {0, 3}, {0, 4}, {5, 4}, {5, 6}, {5, 7}};
  EXPECT_THAT(run_allocation(edges, "00000000", {1000, 1000}).owners,
              ElementsAre(0, 0, 0, 0, 1, 1, 1, 1));
  EXPECT_THAT(run_allocation(edges, "00000111", {1000, 8}).allocation.hubs,
              ElementsAre(FieldsAre(0, 4, 14, 0), FieldsAre(5, 3, 8, 1)));
}

TEST(Roles, GraphLargerThanMemoryIsRejected) {
  const auto allocate = [] { run_allocation(kThreeStars, "00000000000000000", {20, 22}); };
  EXPECT_THAT(allocate, ThrowsMessage<InputError>(AllOf(HasSubstr("(43 bytes) of memory"),
                                                        HasSubstr("(42 bytes) is available"))));
}

}  // namespace
}  // namespace hubwire
