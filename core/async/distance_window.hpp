#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cmath>
#include <vector>

#include "graph/fragment.hpp"

namespace hubwire {

/// Bounds how far a rank's workers run ahead of each other and of adjacent ranks. Work beyond the
/// nearest pending distance is speculative, and is redone if a shorter path arrives.
///
/// Each worker publishes a lower bound on its pending distances, and expands a bucket only within a
/// window of the minimum. The holder of the minimum is always admitted, so the run cannot deadlock.
/// An infinite bound means no pending work.
class DistanceWindow {
 public:
  explicit DistanceWindow(int worker_count);

  double get_bound(int worker) const { return bounds_[worker].load(std::memory_order_relaxed); }
  /// By the worker itself, after it has collected its messages. Returns whether the bound rose.
  bool set_bound(int worker, double distance) {
    return distance != get_bound(worker) && distance > bounds_[worker].exchange(distance);
  }
  /// By a sender, before it queues messages for `worker`, the nearest of which is at `distance`.
  void lower_bound(int worker, double distance);
  /// The minimum of the adjacent ranks' bounds, plus the window allowed between ranks.
  void set_remote_limit(double distance) { remote_limit_ = distance; }

  double get_local_minimum() const;
  /// The farthest distance that a worker may expand, given its window `width`.
  double get_limit(double width) const;

  /// Records that `worker` waits until `distance` is within the limit. Returns false if it already
  /// is, in which case the worker must not wait.
  bool block(int worker, double distance, double width);
  /// Calls `resume(worker)` for the blocked workers that are now admitted. Call it after a bound or
  /// the remote limit has risen.
  void resume_admitted(absl::FunctionRef<void(int worker)> resume);

 private:
  struct Wait {
    std::atomic<double> distance = HUGE_VAL;
    std::atomic<double> width = 0;
  };

  std::vector<std::atomic<double>> bounds_;
  std::vector<Wait> waits_;
  alignas(64) std::atomic<int> blocked_count_ = 0;
  std::atomic<double> remote_limit_ = HUGE_VAL;
};

/// The distance bounds that adjacent ranks have announced to each other. A rank announces only to
/// peers that it sends messages to or that have pending work, since no other can be running ahead.
class PeerBounds {
 public:
  PeerBounds(const Fragment& fragment, int rank_count);

  const std::vector<int>& get_adjacent_ranks() const { return adjacent_ranks_; }
  /// Infinite if all adjacent ranks have announced that they are idle.
  double get_minimum() const { return minimum_; }
  void record_received(int peer, double bound);

  /// Whether to announce `bound` to `peer` now. A rise of less than `min_change` is announced only
  /// if it can be piggybacked on messages.
  bool should_announce(int peer, double bound, double min_change, bool has_messages) const;
  void record_announced(int peer, double bound) { announced_[peer] = bound; }

 private:
  std::vector<int> adjacent_ranks_;
  /// Indexed by rank.
  std::vector<double> received_;
  std::vector<double> announced_;
  double minimum_ = HUGE_VAL;
};

}  // namespace hubwire
