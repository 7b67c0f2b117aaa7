#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "platform/backoff.hpp"

namespace hubwire {

/// A queue for each worker of a rank, and a count of those other than worker 0 that are not
/// parked. A sender unparks its receiver before it can park itself, so that count is never zero too
/// soon.
template <class Message>
class ThreadMessageQueues {
 public:
  ThreadMessageQueues(int worker_count, bool is_oversubscribed)
      : queues_(worker_count),
        running_count_(worker_count - 1),
        is_oversubscribed_(is_oversubscribed) {}

  /// Moves `messages` into the worker's queue.
  void send(int worker, std::vector<Message>& messages) {
    WorkerQueue& queue = queues_[worker];
    {
      const std::scoped_lock lock(queue.mutex);
      queue.messages.insert(queue.messages.end(), messages.begin(), messages.end());
      if (std::exchange(queue.is_parked, false)) ++running_count_;
      queue.is_signaled = 1;
    }
    messages.clear();
    queue.is_signaled.notify_one();
  }

  /// Makes the worker's present or next park() return.
  void signal(int worker) {
    std::vector<Message> none;
    send(worker, none);
  }

  /// Replaces `messages` by the contents of the worker's queue.
  void collect(int worker, std::vector<Message>& messages) {
    messages.clear();
    WorkerQueue& queue = queues_[worker];
    if (queue.is_signaled == 0) return;
    const std::scoped_lock lock(queue.mutex);
    queue.messages.swap(messages);
    queue.is_signaled = 0;
  }

  /// Waits for messages, a signal or close(). Not for worker 0.
  void park(int worker) {
    WorkerQueue& queue = queues_[worker];
    {
      const std::scoped_lock lock(queue.mutex);
      if (queue.is_signaled != 0 || is_closed_) return;
      queue.is_parked = true;
      --running_count_;
    }
    for (Backoff backoff(is_oversubscribed_); queue.is_signaled == 0;) {
      // Without a core of its own, yielding would only delay the threads that have work.
      if (is_oversubscribed_ || !backoff.pause()) queue.is_signaled.wait(0);
    }
  }

  /// Every other worker is parked, and worker 0 has collected all that they sent.
  bool is_quiescent() const { return running_count_ == 0 && queues_[0].is_signaled == 0; }

  bool is_closed() const { return is_closed_; }
  void close() {
    if (is_closed_.exchange(true)) return;
    for (std::size_t worker = 1; worker < queues_.size(); ++worker)
      signal(static_cast<int>(worker));
  }

 private:
  struct alignas(64) WorkerQueue {
    std::mutex mutex;
    std::vector<Message> messages;
    bool is_parked = false;
    std::atomic<std::uint32_t> is_signaled = 0;
  };

  std::vector<WorkerQueue> queues_;
  alignas(64) std::atomic<int> running_count_;
  alignas(64) std::atomic<bool> is_closed_ = false;
  bool is_oversubscribed_;
};

}  // namespace hubwire
