#include "core/multi_source/source_list.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "platform/counter_random.hpp"

namespace hubwire {
namespace {

/// Pearson's statistic for how often each of the 56 three-element subsets of 8 ids is drawn.
double compute_subset_chi_square(
    const std::function<std::vector<GlobalId>(std::uint64_t)>& sample_ids) {
  constexpr double kSubsetCount = 56;
  constexpr std::uint64_t kSeedCount = 28'000;
  std::map<std::vector<GlobalId>, double> counts;
  for (std::uint64_t seed = 0; seed < kSeedCount; ++seed) ++counts[sample_ids(seed)];
  EXPECT_EQ(counts.size(), kSubsetCount);
  const double expected = kSeedCount / kSubsetCount;
  double statistic = 0;
  for (const auto& entry : counts) {
    statistic += (entry.second - expected) * (entry.second - expected) / expected;
  }
  return statistic;
}

/// The 0.999 quantile for 55 degrees of freedom.
constexpr double kMaxSubsetChiSquare = 93.2;

TEST(SampleGlobalIds, DrawsEverySubsetEquallyOften) {
  const auto sample_ids = [](std::uint64_t seed) { return sample_global_ids(8, 3, seed); };
  EXPECT_LT(compute_subset_chi_square(sample_ids), kMaxSubsetChiSquare);
}

TEST(SampleGlobalIds, UniformityTestRejectsLinearProbing) {
  // Every id is equally likely here too, but adjacent ids are drawn together too often.
  const auto sample_ids = [](std::uint64_t seed) {
    CounterRandom rng(seed);
    std::set<GlobalId> sample;
    while (sample.size() < 3) {
      GlobalId id = rng.draw_below(8);
      while (!sample.insert(id).second) id = (id + 1) % 8;
    }
    return std::vector<GlobalId>(sample.begin(), sample.end());
  };
  EXPECT_GT(compute_subset_chi_square(sample_ids), kMaxSubsetChiSquare);
}

TEST(SampleGlobalIds, CoversRangesBeyond32Bits) {
  constexpr std::uint64_t kLimit = std::uint64_t{1} << 40;
  const std::vector<GlobalId> sample = sample_global_ids(kLimit, 4000, 1);
  ASSERT_EQ(sample.size(), 4000U);
  EXPECT_LT(sample.back(), kLimit);
  EXPECT_NEAR(static_cast<double>(sample[2000]) / kLimit, 0.5, 0.03);
}

}  // namespace
}  // namespace hubwire
