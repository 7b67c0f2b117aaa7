#include "core/traversal/bucket_queue.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace hubwire {
namespace {

TEST(BucketQueue, YieldsBucketsInOrderAcrossRescaling) {
  std::mt19937_64 rng(1);
  BucketPool<std::uint64_t> pool;
  BucketQueue<std::uint64_t> queue(pool);
  std::multiset<std::uint64_t> expected;
  AppendBuffer<std::uint64_t> taken;
  int width_bits = 8;
  for (int step = 0; step < 3000 || !expected.empty(); ++step) {
    for (int i = 0; i < 3 && step < 3000; ++i) {
      const std::uint64_t item = rng() >> (8 + rng() % 50);
      queue[item >> width_bits].add(*expected.insert(item));
    }
    if (step % 100 == 0) {
      const int previous_bits = std::exchange(width_bits, static_cast<int>(rng() % 16));
      queue.rescale(width_bits - previous_bits);
    }
    const std::uint64_t bucket = queue.get_first_bucket();
    ASSERT_LE(bucket, *expected.begin() >> width_bits);
    const bool is_exact = queue.take_first(taken);
    for (const std::uint64_t item : taken.span()) {
      if (is_exact) {
        ASSERT_EQ(item >> width_bits, bucket);
        ASSERT_TRUE(expected.extract(item));
      } else {
        queue[item >> width_bits].add(item);
      }
    }
  }
  EXPECT_EQ(queue.get_first_bucket(), kNoBucket);
}

}  // namespace
}  // namespace hubwire
