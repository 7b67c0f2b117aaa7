#pragma once

#include <thread>

namespace hubwire {

/// Back-off for a polling loop: spins briefly if the thread has its own core, then yields.
class Backoff {
 public:
  explicit Backoff(bool is_oversubscribed) : spin_count_(is_oversubscribed ? 0 : 2000) {}

  /// Spins or yields once. Returns false once the wait is so long that the caller should sleep.
  bool pause() {
    if (++pause_count_ > spin_count_) {
      std::this_thread::yield();
    } else {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    return pause_count_ < spin_count_ + (spin_count_ > 0 ? 2000 : 20);
  }
  void reset() { pause_count_ = 0; }

 private:
  long spin_count_;
  long pause_count_ = 0;
};

}  // namespace hubwire
