#include "core/timeline.hpp"

#include <gtest/gtest.h>

namespace hubwire {
namespace {

TEST(Timeline, MillionUpdatesPreserveTotalsAndOrder) {
  Timeline timeline;
  // Two seconds of computing, then one of waiting.
  for (int update = 1; update <= 1'000'000; ++update) {
    const double now = update * 3e-6;
    timeline.record_totals({.total = now, .waiting = std::max(0.0, now - 2)});
  }
  ASSERT_EQ(timeline.slice_seconds(), 1.0 / 64);
  for (std::size_t slice = 0; slice < Timeline::kSliceCount; ++slice) {
    EXPECT_NEAR(timeline.slices()[slice].get_computing_seconds(), slice < 128 ? 1.0 / 64 : 0, 1e-5);
    EXPECT_NEAR(timeline.slices()[slice].waiting, slice < 128 ? 0 : 1.0 / 64, 1e-5);
  }
}

TEST(Timeline, LongRoundIsSpreadEvenlyOverWidenedSlices) {
  Timeline timeline;
  timeline.record_totals({.total = 2.5, .sending = 0.5});
  timeline.widen_slices(1);
  EXPECT_NEAR(timeline.slices()[1].sending, 0.2, 1e-12);
  EXPECT_NEAR(timeline.slices()[2].get_computing_seconds(), 0.4, 1e-12);
  EXPECT_EQ(timeline.slices()[3].total, 0);
}

}  // namespace
}  // namespace hubwire
