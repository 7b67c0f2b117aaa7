#include "platform/topology.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace hubwire {
namespace {

using ::testing::ElementsAre;
using Binding = CpuAffinity::Binding;

constexpr const char* kTwoSockets = "pack:2 [numa] core:16 pu:1";

TEST(Topology, MemoryNodesWithTheSameCpusCountOnce) {
  for (const char* description :
       {"pack:2 [numa] [numa] core:4 pu:2", "[numa] pack:2 [numa] core:4 pu:2"}) {
    const Topology topology(description, "0-15", std::nullopt);
    ASSERT_EQ(topology.get_default_rank_count(), 2) << description;
    EXPECT_THAT(topology.assign_cpus(0, 2, 0).cpus, ElementsAre(0, 2, 4, 6));
    EXPECT_THAT(topology.assign_cpus(1, 2, 0).cpus, ElementsAre(8, 10, 12, 14));
    EXPECT_EQ(topology.assign_cpus(1, 2, 0).binding, Binding::cpu);
  }
}

TEST(Topology, UnbalancedCpuSetGivesOneRankOrEqualRanks) {
  const Topology topology(kTwoSockets, "0-14,16", std::nullopt);
  EXPECT_EQ(topology.get_numa_node_count(), 2);
  EXPECT_EQ(topology.get_default_rank_count(), 1);
  EXPECT_EQ(topology.assign_cpus(0, 1, 0).cpus.size(), 16);
  EXPECT_EQ(topology.assign_cpus(0, 2, 0).cpus.size(), 8);
  EXPECT_THAT(topology.assign_cpus(1, 2, 0).cpus, ElementsAre(8, 9, 10, 11, 12, 13, 14, 16));
}

TEST(Topology, NearlyBalancedCpuSetKeepsEachRankOnItsNode) {
  const Topology topology(kTwoSockets, "1-31", std::nullopt);
  ASSERT_EQ(topology.get_default_rank_count(), 2);
  for (const int index : {0, 1}) {
    const CpuAffinity affinity = topology.assign_cpus(index, 2, 0);
    EXPECT_EQ(affinity.cpus.size(), 15 + index);
    EXPECT_EQ(affinity.binding, Binding::cpu);
  }
}

TEST(Topology, JobWithFewerThreadsThanCoresIsNotPinned) {
  const Topology topology(kTwoSockets, "0-31", std::nullopt);
  EXPECT_EQ(topology.assign_cpus(0, 1, 1).binding, Binding::none);
  EXPECT_FALSE(topology.assign_cpus(0, 1, 1).is_oversubscribed);
  EXPECT_EQ(topology.assign_cpus(0, 4, 2).binding, Binding::none);
  EXPECT_EQ(topology.assign_cpus(1, 2, 4).binding, Binding::numa_node);
  EXPECT_EQ(topology.assign_cpus(1, 2, 16).binding, Binding::cpu);
}

TEST(Topology, CpuQuotaLimitsRanksAndThreads) {
  const Topology topology(kTwoSockets, "0-31", 3.5);
  EXPECT_EQ(topology.get_default_rank_count(), 1);
  const CpuAffinity affinity = topology.assign_cpus(0, 1, 0);
  EXPECT_EQ(affinity.cpus.size(), 4);
  EXPECT_EQ(affinity.binding, Binding::none);
  EXPECT_EQ(topology.assign_cpus(1, 2, 0).cpus.size(), 2);
  EXPECT_EQ(topology.assign_cpus(0, 1, 0, /*quota_rank_count=*/4).cpus.size(), 1);
  EXPECT_TRUE(topology.assign_cpus(0, 1, 5).is_oversubscribed);
}

TEST(Topology, MoreThreadsOrRanksThanCpusIsOversubscribed) {
  const Topology topology(kTwoSockets, "0-31", std::nullopt);
  for (const CpuAffinity& affinity :
       {topology.assign_cpus(0, 1, 4096), topology.assign_cpus(0, 33, 0),
        topology.assign_cpus(32, 33, 0)}) {
    EXPECT_TRUE(affinity.is_oversubscribed);
    EXPECT_EQ(affinity.binding, Binding::none);
  }
  EXPECT_EQ(topology.assign_cpus(0, 1, 4096).cpus.size(), 4096);
}

}  // namespace
}  // namespace hubwire
