#include "core/intersection/intersect_sorted.hpp"

#include <gtest/gtest.h>

#include <iterator>
#include <random>
#include <vector>

namespace hubwire {
namespace {

TEST(IntersectSorted, MatchesSetIntersectionAtAnySizeRatio) {
  std::mt19937_64 rng(1);
  for (int trial = 0; trial < 500; ++trial) {
    const LocalId id_count = rng() % 2000;
    const auto draw_list = [&](std::uint64_t mean_gap) {
      std::vector<LocalId> list;
      for (LocalId id = 0; id < id_count; ++id) {
        if (rng() % mean_gap == 0) list.push_back(id);
      }
      return list;
    };
    const std::vector<LocalId> shorter = draw_list(1 << rng() % 10);
    const std::vector<LocalId> longer = draw_list(1 << rng() % 6);
    std::vector<LocalId> expected;
    std::ranges::set_intersection(shorter, longer, std::back_inserter(expected));
    const std::size_t max_count = trial % 2 == 0 ? 3 : id_count;
    expected.resize(std::min(expected.size(), max_count));
    std::vector<LocalId> actual;
    intersect_sorted(shorter, longer, [&](std::size_t i, std::size_t j) {
      EXPECT_EQ(shorter[i], longer[j]);
      actual.push_back(shorter[i]);
      return actual.size() < max_count;
    });
    ASSERT_EQ(actual, expected);
  }
}

}  // namespace
}  // namespace hubwire
