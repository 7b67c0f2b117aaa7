#include "platform/thread_pool.hpp"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <system_error>
#include <utility>

#include "platform/backoff.hpp"
#include "platform/chunk_scheduler.hpp"
#include "platform/error.hpp"
#include "platform/stopwatch.hpp"
#include "platform/work_span_profiler.hpp"

namespace hubwire {
namespace {

/// Each thread that joins a step wakes this many more.
constexpr int kWakeupFanOut = 4;
/// Threads in excess of the CPUs wake one at a time, after their predecessor has worked this long.
/// That keeps the cost of waking them a small fraction of any loop.
constexpr double kExcessThreadDelaySeconds = 500e-6;

/// An event counter with one waiter. std::atomic::notify_one would make a system call whenever any
/// thread sleeps on an address with the same hash, as all cache-aligned addresses have.
class alignas(64) WakeupSignal {
 public:
  std::uint32_t get_count() const { return count_.load(); }

  void notify() {
    ++count_;
    if (is_sleeping_) syscall(SYS_futex, &count_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
  }

  /// Sleeps unless the count differs from `old_count`. May return early.
  void sleep(std::uint32_t old_count) {
    is_sleeping_ = true;
    if (count_ == old_count) {
      syscall(SYS_futex, &count_, FUTEX_WAIT_PRIVATE, old_count, nullptr, nullptr, 0);
    }
    is_sleeping_ = false;
  }

 private:
  std::atomic<std::uint32_t> count_ = 0;
  std::atomic<bool> is_sleeping_ = false;
};

int count_allowed_cpus() {
  std::array<cpu_set_t, 8> cpus{};
  sched_getaffinity(0, sizeof cpus, cpus.data());
  return CPU_COUNT_S(sizeof cpus, cpus.data());
}

}  // namespace

/// Runs steps. A loop is open to any thread that wakes in time, and the caller waits only for the
/// threads that have joined, so a thread without a CPU delays nobody.
class ThreadPool::Workers {
 public:
  Workers(ThreadPool& pool, std::optional<Topology> topology, CpuAffinity affinity)
      : scheduler(pool.size()),
        pool_(pool),
        topology_(std::move(topology)),
        affinity_(std::move(affinity)),
        eager_thread_count_(pool.is_oversubscribed() ? std::max(kWakeupFanOut, count_allowed_cpus())
                                                     : pool.size()),
        signals_(pool.size()) {
    threads_.reserve(pool.size());
    for (int index = 1; index < pool.size(); ++index) {
      try {
        threads_.emplace_back([this, index] { serve_steps(index); });
      } catch (const std::system_error& error) {
        stop_threads();
        throw RunError(
            fmt::format("cannot start thread {} of {}: {}; lower --threads, or raise `ulimit -v` "
                        "or `ulimit -u`",
                        index + 1, pool.size(), error.what()));
      }
    }
    bind_thread(0);
    profiler = WorkSpanProfiler::create_if_requested(pool.size());
  }

  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() {
    profiler.reset();
    stop_threads();
    if (affinity_.binding != CpuAffinity::Binding::none) topology_->unbind_thread();
  }

  void run_on_all_threads(absl::FunctionRef<void(int)> work) {
    pending_thread_count_ = pool_.size();
    ++concurrent_step_id_;
    run_step(/*is_concurrent=*/true, [&](int thread_index) {
      wake_children(thread_index, pool_.size());
      work(thread_index);
    });
  }

  void run_chunks(std::size_t chunk_count, absl::FunctionRef<void(std::size_t, int)> run_chunk) {
    scheduler.reset(chunk_count);
    const int thread_limit = static_cast<int>(std::min<std::size_t>(chunk_count, pool_.size()));
    run_step(/*is_concurrent=*/false, [&](int thread_index) {
      std::optional<std::size_t> cursor = scheduler.find_cursor(thread_index);
      if (!cursor || thread_index >= thread_limit) return;
      wake_children(thread_index, std::min(thread_limit, eager_thread_count_));
      const int successor = thread_index + 1;
      bool should_wake_successor = successor >= eager_thread_count_ && successor < thread_limit;
      const Stopwatch since_joining;
      for (; cursor; cursor = scheduler.find_cursor(*cursor)) {
        if (should_wake_successor && since_joining.seconds() > kExcessThreadDelaySeconds) {
          should_wake_successor = false;
          signals_[successor].notify();
        }
        pool_.check_cancelled();
        if (const auto chunk = scheduler.take_chunk(*cursor)) run_chunk(*chunk, thread_index);
      }
    });
  }

  std::uint64_t get_wakeup_count() const {
    std::uint64_t count = 0;
    for (int index = 1; index < pool_.size(); ++index) count += signals_[index].get_count();
    return count;
  }

  ChunkScheduler scheduler;
  std::unique_ptr<WorkSpanProfiler> profiler;

 private:
  /// In `gate_`, above the count of threads that are inside the step.
  static constexpr std::uint32_t kOpenBit = 1U << 31;

  void bind_thread(int thread_index) const {
    if (topology_) topology_->bind_thread(affinity_.cpus[thread_index], affinity_.binding);
  }

  void stop_threads() {
    is_stopping_ = true;
    for (WakeupSignal& signal : signals_) signal.notify();
    for (std::thread& thread : threads_) thread.join();
  }

  void wake_children(int thread_index, int thread_limit) {
    const int first_child = kWakeupFanOut * thread_index + 1;
    for (int child = first_child; child < std::min(thread_limit, first_child + kWakeupFanOut);
         ++child) {
      signals_[child].notify();
    }
  }

  template <class IsDone>
  void wait_until(int thread_index, const IsDone& is_done) {
    // Short loops never use the excess threads, so those sleep at once instead of yielding.
    const bool should_poll = thread_index < eager_thread_count_;
    for (Backoff backoff(pool_.is_oversubscribed());;) {
      const std::uint32_t count = signals_[thread_index].get_count();
      if (is_done()) return;
      if (!should_poll || !backoff.pause()) signals_[thread_index].sleep(count);
    }
  }

  void run_step(bool is_concurrent, absl::FunctionRef<void(int)> work) {
    work_ = &work;
    is_concurrent_ = is_concurrent;
    gate_ |= kOpenBit;
    execute_step(0);
    if (is_concurrent) wait_until(0, [&] { return pending_thread_count_ == 0; });
    gate_ &= ~kOpenBit;
    wait_until(0, [&] { return gate_ == 0; });
    if (!first_error_) return;
    pool_.has_failed_ = false;
    std::rethrow_exception(std::exchange(first_error_, nullptr));
  }

  void execute_step(int thread_index) {
    try {
      (*work_)(thread_index);
    } catch (...) {
      const std::scoped_lock lock(error_mutex_);
      if (!first_error_) first_error_ = std::current_exception();
      pool_.has_failed_ = true;
    }
    if (is_concurrent_ && --pending_thread_count_ == 0) signals_[0].notify();
  }

  void serve_steps(int thread_index) {
    bind_thread(thread_index);
    WakeupSignal& signal = signals_[thread_index];
    std::uint64_t last_concurrent_step_id = 0;
    for (std::uint32_t seen_count = 0;;) {
      wait_until(thread_index, [&] { return signal.get_count() != seen_count; });
      seen_count = signal.get_count();
      if (is_stopping_) return;
      // A late signal of an earlier step can bring a thread into this one a second time.
      if ((gate_++ & kOpenBit) != 0 &&
          (!is_concurrent_ ||
           std::exchange(last_concurrent_step_id, concurrent_step_id_) != concurrent_step_id_)) {
        execute_step(thread_index);
      }
      if (--gate_ == 0) signals_[0].notify();
    }
  }

  ThreadPool& pool_;
  std::optional<Topology> topology_;
  CpuAffinity affinity_;
  /// The threads with a lower index wake as soon as a loop has a chunk for them.
  int eager_thread_count_;
  std::vector<WakeupSignal> signals_;
  std::vector<std::thread> threads_;
  std::atomic<bool> is_stopping_ = false;
  std::mutex error_mutex_;
  std::exception_ptr first_error_;
  // Written only while the gate is closed and empty.
  alignas(64) const absl::FunctionRef<void(int)>* work_ = nullptr;
  bool is_concurrent_ = false;
  std::uint64_t concurrent_step_id_ = 0;
  alignas(64) std::atomic<std::uint32_t> gate_ = 0;
  std::atomic<int> pending_thread_count_ = 0;
};

ThreadPool::ThreadPool(int thread_count)
    : thread_count_(std::max(1, thread_count)),
      is_oversubscribed_(true),
      workers_(std::make_unique<Workers>(*this, std::nullopt, CpuAffinity{})) {}

ThreadPool::ThreadPool(const Topology& topology, const CpuAffinity& affinity)
    : thread_count_(static_cast<int>(affinity.cpus.size())),
      is_oversubscribed_(affinity.is_oversubscribed),
      workers_(std::make_unique<Workers>(*this, topology, affinity)) {}

ThreadPool::~ThreadPool() = default;

std::uint64_t ThreadPool::get_wakeup_count() const { return workers_->get_wakeup_count(); }

void ThreadPool::run(absl::FunctionRef<void(int)> work, const std::source_location& site) {
  check_cancelled();
  if (!workers_->profiler) return workers_->run_on_all_threads(work);
  const auto run_threads = [&](std::span<double> seconds) {
    workers_->run_on_all_threads([&](int thread_index) {
      const double start_seconds = get_thread_cpu_seconds();
      work(thread_index);
      seconds[thread_index] = get_thread_cpu_seconds() - start_seconds;
    });
  };
  workers_->profiler->run_concurrently(run_threads, site);
}

void ThreadPool::parallel_for_ranges(std::size_t count, std::size_t grain,
                                     absl::FunctionRef<void(std::size_t, std::size_t, int)> work,
                                     const std::source_location& site) {
  check_cancelled();
  if (count <= grain) {
    if (count > 0) work(0, count, 0);
    return;
  }
  const std::size_t chunk_count = (count + grain - 1) / grain;
  const auto run_chunk = [&](std::size_t chunk, int thread_index) {
    work(chunk * grain, std::min(count, (chunk + 1) * grain), thread_index);
  };
  if (workers_->profiler) return workers_->profiler->run_chunks(chunk_count, run_chunk, site);
  if (thread_count_ > 1) return workers_->run_chunks(chunk_count, run_chunk);
  for (std::size_t chunk = 0; chunk < chunk_count; ++chunk) {
    check_cancelled();
    run_chunk(chunk, 0);
  }
}

void ThreadPool::parallel_for_tasks(std::size_t count,
                                    absl::FunctionRef<void(std::size_t, int)> work,
                                    const std::source_location& site) {
  parallel_for_ranges(
      count, 1,
      [&](std::size_t index, std::size_t, int thread_index) { work(index, thread_index); }, site);
}

}  // namespace hubwire
