#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace hubwire {

/// An application message on the control plane.
struct ControlMessage {
  static constexpr std::size_t kMaxBytes = std::size_t{256} << 20;

  int sender = 0;
  std::string body;
};

/// Received control messages, in a FIFO queue per channel. Thread-safe.
class Mailbox {
 public:
  void push(int channel, ControlMessage message);
  /// Takes no lock while all channels are empty, so a polling loop may call it.
  std::optional<ControlMessage> try_pop(int channel) {
    return message_count_ == 0 ? std::nullopt : pop(channel, /*should_block=*/false);
  }
  /// Blocks until a message arrives. Returns nothing if the channel is empty after close().
  std::optional<ControlMessage> wait_and_pop(int channel) {
    return pop(channel, /*should_block=*/true);
  }

  void close();
  /// Drops the messages of `first_channel` and all higher channels.
  void clear_from(int first_channel);

 private:
  std::optional<ControlMessage> pop(int channel, bool should_block);

  std::mutex mutex_;
  std::condition_variable has_changed_;
  /// Holds no empty queue.
  std::map<int, std::deque<ControlMessage>> queues_;
  std::atomic<std::size_t> message_count_ = 0;
  bool is_closed_ = false;
};

}  // namespace hubwire
