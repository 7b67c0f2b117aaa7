#include "graph/block_distribution.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "graph/dictionary.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

constexpr std::uint64_t kShardSize = 20'000;

/// Calls `body` on 1 and on 3 ranks, of which the second has an empty shard.
void run_with_distributions(absl::FunctionRef<void(const BlockDistribution&, RankContext&)> body) {
  for (const int rank_count : {1, 3}) {
    run_job_in_threads(
        {.ranks = rank_count, .threads = 4, .provider = "tcp"}, [&](RankContext& context) {
          body(BlockDistribution(context.comm.rank() == 1 ? 0 : kShardSize, context.comm), context);
        });
  }
}

/// Every index is on exactly one rank, in random order.
std::vector<std::uint64_t> make_permutation_slice(std::uint64_t total, const Communicator& comm) {
  std::vector<std::uint64_t> indices(total);
  std::iota(indices.begin(), indices.end(), 0);
  std::shuffle(indices.begin(), indices.end(), std::mt19937(1));
  return {indices.data() + total * comm.rank() / comm.size(),
          indices.data() + total * (comm.rank() + 1) / comm.size()};
}

TEST(BlockDistribution, GatherReturnsScatteredValues) {
  run_with_distributions([](const BlockDistribution& distribution, RankContext& context) {
    std::vector<std::uint64_t> indices = make_permutation_slice(distribution.total(), context.comm);
    const std::vector<double> values(indices.begin(), indices.end());
    const Array<double> shard = distribution.scatter<double>(indices, values, context);
    for (std::uint64_t& index : indices) index -= index % 3;
    EXPECT_TRUE(
        std::ranges::equal(distribution.gather<double>(indices, shard.span(), context), indices));
  });
}

TEST(BlockDistribution, GatherReturnsScatteredStrings) {
  run_with_distributions([](const BlockDistribution& distribution, RankContext& context) {
    const auto make_text = [](std::uint64_t index) {
      return index % 7 == 0 ? "" : std::to_string(index);
    };
    std::vector<std::uint64_t> indices = make_permutation_slice(distribution.total(), context.comm);
    std::vector<std::string> texts(indices.size());
    std::ranges::transform(indices, texts.begin(), make_text);
    const std::vector<std::string_view> views(texts.begin(), texts.end());
    const StringTable shard = scatter_strings(distribution, indices, views, context);
    for (std::uint64_t& index : indices) index -= index % 3;
    const StringTable gathered = gather_strings(distribution, indices, shard, context);
    for (std::size_t i = 0; i < indices.size(); ++i) ASSERT_EQ(gathered[i], make_text(indices[i]));
  });
}

TEST(GatherScatterPlan, ScatterVisitsEachItemInRankOrder) {
  run_with_distributions([](const BlockDistribution& distribution, RankContext& context) {
    const int rank = context.comm.rank();
    // Rank r lists the multiples of r + 1, and appends the digit r + 1 to each.
    std::vector<std::uint64_t> indices;
    for (std::uint64_t index = 0; index < distribution.total(); index += rank + 1)
      indices.push_back(index);
    std::vector<int> shard(distribution.size(rank));
    GatherScatterPlan(distribution, indices, context)
        .scatter([&](std::size_t) { return rank + 1; }, context,
                 [&](LocalId index, int digit) { shard[index] = 10 * shard[index] + digit; });
    for (std::size_t i = 0; i < shard.size(); ++i) {
      int expected = 0;
      for (int digit = 1; digit <= context.comm.size(); ++digit) {
        if ((distribution.start(rank) + i) % digit == 0) expected = 10 * expected + digit;
      }
      ASSERT_EQ(shard[i], expected);
    }
  });
}

}  // namespace
}  // namespace hubwire
