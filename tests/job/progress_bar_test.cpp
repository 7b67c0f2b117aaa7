#include "job/progress_bar.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace hubwire {
namespace {

TEST(ProgressFormatter, EstimatesTimeLeftFromWorkSinceResuming) {
  Progress progress;
  ProgressFormatter formatter;
  progress.begin("searching", 1000);
  progress.advance(500);
  EXPECT_THAT(formatter.format_line(progress, 7), testing::EndsWith("] 50%"));
  progress.advance(100);
  EXPECT_THAT(formatter.format_line(progress, 17), testing::EndsWith("60%, 40 s left"));
  EXPECT_THAT(formatter.format_line(progress, 22), testing::EndsWith("60%, 35 s left"));
  progress.advance(100);
  EXPECT_THAT(formatter.format_line(progress, 407), testing::EndsWith("70%, 10 min left"));
  progress.begin("writing", 10);
  EXPECT_THAT(formatter.format_line(progress, 500), testing::EndsWith("] 0%"));
}

}  // namespace
}  // namespace hubwire
