#include "platform/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <latch>
#include <numeric>
#include <random>
#include <set>

#include "platform/chunk_scheduler.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

TEST(ThreadPool, ParallelForVisitsEveryIndexOnce) {
  ThreadPool pool(3);
  std::vector<int> visit_counts(100'001);
  pool.parallel_for(visit_counts.size(), [&](std::size_t index) { ++visit_counts[index]; });
  EXPECT_EQ(std::set(visit_counts.begin(), visit_counts.end()), std::set{1});
}

// Threads that wake late for one step arrive in the next, which may be of the other kind.
TEST(ThreadPool, MixedStepsRunEveryTaskAndThreadExactlyOnce) {
  std::mt19937 rng(1);
  for (const int thread_count : {2, 7, 70}) {
    ThreadPool pool(thread_count);
    for (int step = 0; step < 300; ++step) {
      const bool is_concurrent = rng() % 8 == 0;
      std::vector<int> call_counts(is_concurrent ? thread_count : rng() % 200);
      if (is_concurrent) {
        pool.run([&](int thread_index) { ++call_counts[thread_index]; });
      } else {
        pool.parallel_for_tasks(call_counts.size(),
                                [&](std::size_t index, int) { ++call_counts[index]; });
      }
      ASSERT_EQ(call_counts, std::vector<int>(call_counts.size(), 1));
    }
  }
}

TEST(ThreadPool, RunExecutesAllThreadsConcurrently) {
  ThreadPool pool(30);
  std::latch all_arrived(pool.size());
  pool.run([&](int) { all_arrived.arrive_and_wait(); });
  EXPECT_TRUE(all_arrived.try_wait());
}

TEST(ThreadPool, LoopWakesFewerThreadsThanItHasChunks) {
  ThreadPool pool(64);
  constexpr int kLoopCount = 100;
  for (int loop = 0; loop < kLoopCount; ++loop) {
    pool.parallel_for_tasks(3, [](std::size_t, int thread_index) { EXPECT_LT(thread_index, 3); });
  }
  EXPECT_LE(pool.get_wakeup_count(), 2 * kLoopCount);
}

TEST(ThreadPool, LongLoopUsesThreadsInExcessOfTheCpus) {
  ThreadPool pool(6);
  std::atomic<bool> has_last_thread_joined = false;
  pool.parallel_for_tasks(20'000, [&](std::size_t, int thread_index) {
    if (thread_index == 5) has_last_thread_joined = true;
    if (!has_last_thread_joined) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  EXPECT_TRUE(has_last_thread_joined);
}

TEST(ChunkScheduler, TakesEveryChunkWithoutProbingAnEmptyCursor) {
  constexpr int kThreadCount = 130;
  ChunkScheduler scheduler(kThreadCount);
  std::mt19937 rng(2);
  for (const std::size_t chunk_count : {1, 63, 64, 65, 130, 131, 1000}) {
    scheduler.reset(chunk_count);
    std::set<std::size_t> chunks;
    while (const auto cursor = scheduler.find_cursor(rng() % kThreadCount)) {
      const std::optional<std::size_t> chunk = scheduler.take_chunk(*cursor);
      ASSERT_TRUE(chunk && *chunk < chunk_count && chunks.insert(*chunk).second);
    }
    EXPECT_EQ(chunks.size(), chunk_count);
  }
}

TEST(ThreadPool, ReductionDoesNotDependOnThreadCount) {
  const auto sum_harmonic_series = [](int thread_count) {
    const auto sum_chunk = [](std::size_t begin, std::size_t end) {
      double sum = 0;
      for (std::size_t i = begin; i < end; ++i) sum += 1.0 / static_cast<double>(i + 1);
      return sum;
    };
    return ThreadPool(thread_count).parallel_reduce(200'000, 0.0, sum_chunk, std::plus());
  };
  EXPECT_EQ(sum_harmonic_series(1), sum_harmonic_series(5));
}

TEST(ThreadPool, RethrowsTaskErrorAndRemainsUsable) {
  ThreadPool pool(4);
  const auto fail_once = [](std::size_t task, int) {
    if (task == 57) throw InputError("bad");
  };
  EXPECT_THROW(pool.parallel_for_tasks(100, fail_once), InputError);
  std::atomic<int> call_count = 0;
  pool.run([&](int) { ++call_count; });
  EXPECT_EQ(call_count, 4);
}

TEST(ThreadPool, ThrowsCancelledUntilCancellationIsCleared) {
  ThreadPool pool(2);
  pool.cancel();
  EXPECT_THROW(pool.parallel_for_tasks(10, [](std::size_t, int) {}), Cancelled);
  pool.clear_cancellation();
  EXPECT_NO_THROW(pool.parallel_for_tasks(10, [](std::size_t, int) {}));
}

TEST(ThreadPool, PinsThreadsAndRestoresCallerAffinity) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  const Topology topology;
  CpuAffinity affinity = topology.assign_cpus(0, 1, 0);
  affinity.binding = CpuAffinity::Binding::cpu;
  std::vector<unsigned> actual_cpus(affinity.cpus.size());
  ThreadPool(topology, affinity).run([&](int thread_index) {
    actual_cpus[thread_index] = sched_getcpu();
  });
  EXPECT_EQ(actual_cpus, affinity.cpus);
  cpu_set_t after;
  ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

}  // namespace
}  // namespace hubwire
