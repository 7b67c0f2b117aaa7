#include "job/report/histogram.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

namespace hubwire {
namespace {

TEST(Histogram, NegativeValuesFallInsideTheBounds) {
  const std::vector<std::vector<double>> cases = {
      {-1}, {-5, -3}, {-1, 0, 0, 0, 1000.5}, {-1e308, 1e308}, {-1e-320, 0}, {-1e18, -1e18 + 128}};
  for (const std::vector<double>& values : cases) {
    ThreadPool pool(1);
    Communicator comm;
    Progress progress;
    RankContext context{pool, comm, progress};
    const Histogram histogram = compute_histogram(values, context);
    EXPECT_LE(histogram.bounds.front(), values.front());
    EXPECT_GT(histogram.bounds.back(), values.back());
    EXPECT_LE(histogram.counts.size(), Histogram::kMaxBinCount);
    EXPECT_EQ(std::reduce(histogram.counts.begin(), histogram.counts.end()), values.size());
  }
}

}  // namespace
}  // namespace hubwire
