#pragma once

#include <atomic>
#include <cstdint>

namespace hubwire {

/// The progress of the current stage. Any thread may advance it, and a display reads it.
class Progress {
 public:
  /// `name` must be a literal. A `total` of zero means that the amount of work is unknown.
  void begin(const char* name, std::uint64_t total = 0);
  void advance(std::uint64_t amount) { done_.fetch_add(amount, std::memory_order_relaxed); }

  const char* stage() const { return stage_; }
  std::uint64_t done() const { return done_; }
  std::uint64_t total() const { return total_; }

 private:
  std::atomic<const char*> stage_ = "starting";
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<std::uint64_t> total_ = 0;
};

}  // namespace hubwire
