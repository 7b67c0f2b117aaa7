#pragma once

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "core/async/async_network.hpp"
#include "core/async/async_worker.hpp"
#include "platform/parallel_algorithms.hpp"
#include "platform/stopwatch.hpp"

namespace hubwire {

/// Why an epoch ended, in rising order of precedence among ranks.
enum class AsyncOutcome : std::uint8_t {
  /// No vertex is active.
  converged,
  /// A checkpoint is due. The run can continue.
  paused,
  /// The frontier is about to cover most of the graph, where bulk rounds examine far fewer edges.
  dense,
};

/// Asynchronous propagation, without barriers between threads or ranks. Worker 0 also drives the
/// network, and lets the rank go idle only when all other workers are parked and no output is
/// unsent.
template <Propagating Program>
class AsyncScheduler {
  using Message = VertexMessage<typename Program::State>;
  using EpochState = AsyncEpochState<Message>;

 public:
  /// The owned vertices `active` send first. Collective.
  AsyncScheduler(Engine& engine, const PropagationContext<Program>& context,
                 std::span<const LocalId> active)
      : engine_(engine),
        blocks_(context.owned_count, engine.pool().size()),
        ghost_updates_(context, engine),
        workers_(blocks_.worker_count) {
    const std::uint64_t arc_budget = choose_arc_budget(*context.edges);
    BucketedItems<LocalId> by_worker =
        bucket_items(engine.pool(), active, workers_.size(),
                     [this](LocalId vertex) { return blocks_.locate(vertex).worker; });
    // Each is made by its own thread, so that no two have their small lists in one cache line.
    run_workers([&](int index) {
      workers_[index] = std::make_unique<AsyncWorker<Program>>(index, context, blocks_,
                                                               ghost_updates_, arc_budget);
      for (const LocalId vertex : by_worker[index]) {
        workers_[index]->activate({vertex, context.states[vertex]});
      }
    });
  }
  AsyncScheduler(const AsyncScheduler&) = delete;
  AsyncScheduler& operator=(const AsyncScheduler&) = delete;
  ~AsyncScheduler() {
    for (const auto& worker : workers_) engine_.edges_examined += worker->get_edges_examined();
  }

  /// Runs until no vertex is active, or until a rank pauses the run. Either way no message is in
  /// flight afterwards. `checkpoints` may be null. Collective.
  AsyncOutcome run_epoch(const Checkpoints* checkpoints) {
    EpochState epoch(blocks_.worker_count, engine_.pool().is_oversubscribed());
    run_workers([&](int index) {
      const absl::Cleanup release_workers = [&] { epoch.queues.close(); };
      // The first step ignores a pause, so that every epoch makes progress.
      workers_[index]->run_step(epoch, true);
      if (index == 0) return run_first_worker(epoch, checkpoints);
      while (!epoch.queues.is_closed()) {
        if (!workers_[index]->run_step(epoch, !epoch.is_paused.load(std::memory_order_relaxed))) {
          epoch.queues.park(index);
        }
      }
    });
    // A pause reaches all ranks before the epoch ends.
    if (!epoch.is_paused && checkpoints == nullptr) return AsyncOutcome::converged;
    AsyncOutcome outcome = AsyncOutcome::converged;
    for (const auto& worker : workers_) {
      if (worker->has_work()) outcome = std::max(outcome, AsyncOutcome::paused);
      if (worker->is_over_budget()) outcome = AsyncOutcome::dense;
    }
    return all_max(engine_.comm(), outcome);
  }

  /// Removes and returns the queue entries of the active vertices.
  std::vector<Message> take_entries() {
    std::vector<Message> entries;
    for (const auto& worker : workers_) worker->take_entries(entries);
    return entries;
  }

 private:
  /// A write or a poll costs microseconds, so a busy rank batches messages for this long.
  static constexpr double kNetworkIntervalSeconds = 100e-6;

  /// In a small world a frontier that has covered a small fraction of the arcs covers most of them
  /// one or two hops later.
  std::uint64_t choose_arc_budget(const Csr& edges) const {
    if (engine_.graph.has_high_diameter(edges, engine_.context)) return kNoArcBudget;
    return std::max<std::uint64_t>(edges.arc_count() / 1024, 32768) / workers_.size();
  }

  void run_workers(absl::FunctionRef<void(int index)> work) {
    if (workers_.size() == 1) return work(0);
    engine_.pool().run([&](int index) {
      if (index < blocks_.worker_count) work(index);
    });
  }

  void run_first_worker(EpochState& epoch, const Checkpoints* checkpoints) {
    AsyncNetwork<Program> network(engine_, *workers_[0], epoch, ghost_updates_);
    const bool has_peers = engine_.rank_count() > 1;
    Backoff backoff(engine_.pool().is_oversubscribed());
    Stopwatch since_poll;
    while (!epoch.queues.is_closed()) {
      engine_.pool().check_cancelled();
      const bool has_worked = workers_[0]->run_step(epoch, !epoch.is_paused);
      if (checkpoints != nullptr && checkpoints->is_due()) epoch.is_paused = true;
      if (has_worked) backoff.reset();
      // Read before flushing, so that what is flushed is final.
      const bool is_stalled = !has_worked && epoch.queues.is_quiescent();
      bool is_flushed = true;
      if (has_peers && (!has_worked || since_poll.seconds() > kNetworkIntervalSeconds)) {
        is_flushed = network.flush(is_stalled);
        since_poll.lap();
        if (network.poll()) continue;
      }
      if (has_worked) continue;
      if (is_stalled && is_flushed) {
        engine_.end_round();
        if (!network.wait_for_batch()) return;
        engine_.update_timeline();
      } else if (!backoff.pause()) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
  }

  Engine& engine_;
  BlockMap blocks_;
  GhostUpdateBuffer<Program> ghost_updates_;
  std::vector<std::unique_ptr<AsyncWorker<Program>>> workers_;
};

}  // namespace hubwire
