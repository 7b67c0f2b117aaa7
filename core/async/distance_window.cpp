#include "core/async/distance_window.hpp"

#include <algorithm>

namespace hubwire {

DistanceWindow::DistanceWindow(int worker_count) : bounds_(worker_count), waits_(worker_count) {
  for (std::atomic<double>& bound : bounds_) bound = HUGE_VAL;
}

void DistanceWindow::lower_bound(int worker, double distance) {
  double bound = bounds_[worker].load(std::memory_order_relaxed);
  while (distance < bound && !bounds_[worker].compare_exchange_weak(bound, distance)) {
  }
}

double DistanceWindow::get_local_minimum() const {
  double minimum = HUGE_VAL;
  for (const std::atomic<double>& bound : bounds_) minimum = std::min(minimum, bound.load());
  return minimum;
}

double DistanceWindow::get_limit(double width) const {
  return std::min(get_local_minimum() + width, remote_limit_.load());
}

// The waiter stores and then reads the bounds; whoever raises a bound stores and then reads the
// waits. With sequential consistency one of the two sees the other.
bool DistanceWindow::block(int worker, double distance, double width) {
  waits_[worker].width = width;
  if (waits_[worker].distance.exchange(distance) == HUGE_VAL) ++blocked_count_;
  return distance > get_limit(width);
}

void DistanceWindow::resume_admitted(absl::FunctionRef<void(int)> resume) {
  if (blocked_count_ == 0) return;
  const double minimum = get_local_minimum();
  const double remote_limit = remote_limit_;
  for (std::size_t worker = 0; worker < waits_.size(); ++worker) {
    Wait& wait = waits_[worker];
    const double distance = wait.distance;
    if (distance == HUGE_VAL || distance > std::min(minimum + wait.width, remote_limit)) continue;
    if (wait.distance.exchange(HUGE_VAL) == HUGE_VAL) continue;
    --blocked_count_;
    resume(static_cast<int>(worker));
  }
}

PeerBounds::PeerBounds(const Fragment& fragment, int rank_count)
    : received_(rank_count, HUGE_VAL), announced_(rank_count, HUGE_VAL) {
  for (int peer = 0; peer < rank_count && rank_count > 1; ++peer) {
    if (!fragment.links.ghosts[peer].empty() || !fragment.links.owned[peer].empty()) {
      adjacent_ranks_.push_back(peer);
    }
  }
}

void PeerBounds::record_received(int peer, double bound) {
  const bool was_minimum = std::exchange(received_[peer], bound) == minimum_;
  minimum_ = was_minimum ? std::ranges::min(received_) : std::min(minimum_, bound);
}

bool PeerBounds::should_announce(int peer, double bound, double min_change,
                                 bool has_messages) const {
  if (bound == announced_[peer]) return false;
  if (has_messages || bound == HUGE_VAL) return true;
  return received_[peer] != HUGE_VAL && std::abs(bound - announced_[peer]) >= min_change;
}

}  // namespace hubwire
