#include "core/async/distance_window.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace hubwire {
namespace {

std::vector<int> list_resumed_workers(DistanceWindow& window) {
  std::vector<int> workers;
  window.resume_admitted([&](int worker) { workers.push_back(worker); });
  return workers;
}

TEST(DistanceWindow, BlockedWorkerResumesOnceWhenAllBoundsAdmitIt) {
  DistanceWindow window(3);
  window.set_bound(0, 10);
  window.set_bound(1, 30);
  window.lower_bound(2, 12);
  window.set_remote_limit(25);
  EXPECT_FALSE(window.block(0, 10, 8));
  EXPECT_EQ(list_resumed_workers(window), std::vector{0});
  EXPECT_TRUE(window.block(1, 30, 8));

  EXPECT_TRUE(window.set_bound(0, HUGE_VAL));
  EXPECT_TRUE(list_resumed_workers(window).empty()) << "worker 2 has an undelivered message";
  EXPECT_TRUE(window.set_bound(2, 22));
  EXPECT_TRUE(list_resumed_workers(window).empty()) << "another rank is behind";
  window.set_remote_limit(HUGE_VAL);
  EXPECT_EQ(list_resumed_workers(window), std::vector{1});
  EXPECT_TRUE(list_resumed_workers(window).empty());
}

}  // namespace
}  // namespace hubwire
