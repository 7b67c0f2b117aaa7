#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "platform/stopwatch.hpp"

namespace hubwire {

/// Back-off for a wait that can only poll: it spins, then yields, then sleeps. The shm provider has
/// nothing to block on, so each sleep is a fraction of the time waited, which bounds the added
/// delay.
class PollingBackoff {
 public:
  explicit PollingBackoff(bool is_oversubscribed)
      : spin_seconds_(is_oversubscribed ? 0 : 30e-6),
        yield_seconds_(is_oversubscribed ? 500e-6 : 2e-3) {}

  /// Waits for one polling interval. Returns the seconds since the last reset.
  double pause() {
    const double idle_seconds = since_reset_.seconds();
    if (idle_seconds >= yield_seconds_) {
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min(idle_seconds / 16, kMaxSleepSeconds)));
    } else if (idle_seconds >= spin_seconds_) {
      std::this_thread::yield();
    }
    return idle_seconds;
  }
  void reset() { since_reset_.lap(); }

 private:
  static constexpr double kMaxSleepSeconds = 5e-3;

  double spin_seconds_;
  double yield_seconds_;
  Stopwatch since_reset_;
};

}  // namespace hubwire
