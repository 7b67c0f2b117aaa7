#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <thread>
#include <vector>

#include "platform/array.hpp"
#include "platform/topology.hpp"

namespace hubwire {

/// Thrown by a pool's next parallel step after ThreadPool::cancel().
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

/// A rank's threads. The thread that constructs the pool has index 0, and only it calls the
/// methods. Each `site` parameter names the call for the WorkSpanProfiler.
class ThreadPool {
 public:
  /// Unpinned threads that never spin.
  explicit ThreadPool(int thread_count);
  /// Binds the threads, including the caller until the pool is destroyed.
  ThreadPool(const Topology& topology, const CpuAffinity& affinity);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return thread_count_; }
  bool is_oversubscribed() const { return is_oversubscribed_; }

  /// Calls `work(thread_index)` on all threads concurrently, and rethrows the first exception when
  /// all have returned. It wakes every thread, so prefer the loops below.
  void run(absl::FunctionRef<void(int thread_index)> work,
           const std::source_location& site = std::source_location::current());

  /// Calls `work` for the chunks of [0, count), which start at multiples of `grain`. Any thread may
  /// run any chunk, and no more threads wake than there are chunks. A single chunk runs on the
  /// caller.
  void parallel_for_ranges(
      std::size_t count, std::size_t grain,
      absl::FunctionRef<void(std::size_t begin, std::size_t end, int thread_index)> work,
      const std::source_location& site = std::source_location::current());

  /// Calls `work(index, thread_index)` for each of `count` coarse tasks.
  void parallel_for_tasks(std::size_t count,
                          absl::FunctionRef<void(std::size_t index, int thread_index)> work,
                          const std::source_location& site = std::source_location::current());

  /// Calls a cheap `work(index)` for every index in [0, count).
  template <class Work>
  void parallel_for(std::size_t count, const Work& work,
                    const std::source_location& site = std::source_location::current()) {
    parallel_for_ranges(
        count, kDefaultGrain,
        [&](std::size_t begin, std::size_t end, int) {
          for (std::size_t index = begin; index < end; ++index) work(index);
        },
        site);
  }

  /// Combines `reduce_chunk(begin, end)` over the chunks of [0, count) in order, so that a
  /// floating-point total does not depend on the thread count.
  template <class T, class ReduceChunk, class Combine>
  T parallel_reduce(std::size_t count, T identity, const ReduceChunk& reduce_chunk,
                    const Combine& combine, std::size_t grain = kDefaultGrain,
                    const std::source_location& site = std::source_location::current()) {
    struct Slot {
      T value;
    };
    std::vector<Slot> slots((count + grain - 1) / grain, Slot{identity});
    parallel_for_ranges(
        count, grain,
        [&](std::size_t begin, std::size_t end, int) {
          slots[begin / grain].value = reduce_chunk(begin, end);
        },
        site);
    for (const Slot& slot : slots) identity = combine(identity, slot.value);
    return identity;
  }

  /// Asks the running work to stop. Safe from any thread and from a signal handler.
  void cancel() { is_cancelled_.store(true, std::memory_order_relaxed); }
  /// Makes the pool usable again after cancel().
  void clear_cancellation() { is_cancelled_.store(false, std::memory_order_relaxed); }
  /// Throws Cancelled after cancel(), or once another thread of this step has thrown. Long loops
  /// inside run() call it, on any thread.
  void check_cancelled() const {
    if (is_cancelled_.load(std::memory_order_relaxed) ||
        has_failed_.load(std::memory_order_relaxed)) {
      throw Cancelled();
    }
  }

  /// How many times a worker thread has been signalled to join a step.
  std::uint64_t get_wakeup_count() const;

 private:
  static constexpr std::size_t kDefaultGrain = 16384;

  class Workers;

  BlockReuse block_reuse_;
  int thread_count_;
  bool is_oversubscribed_;
  std::atomic<bool> has_failed_ = false;
  std::atomic<bool> is_cancelled_ = false;
  std::unique_ptr<Workers> workers_;
};

}  // namespace hubwire
