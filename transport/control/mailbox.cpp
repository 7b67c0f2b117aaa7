#include "transport/control/mailbox.hpp"

#include <utility>

namespace hubwire {

void Mailbox::push(int channel, ControlMessage message) {
  const std::scoped_lock lock(mutex_);
  queues_[channel].push_back(std::move(message));
  ++message_count_;
  has_changed_.notify_all();
}

std::optional<ControlMessage> Mailbox::pop(int channel, bool should_block) {
  std::unique_lock lock(mutex_);
  if (should_block)
    has_changed_.wait(lock, [&] { return is_closed_ || queues_.contains(channel); });
  const auto queue = queues_.find(channel);
  if (queue == queues_.end()) return std::nullopt;
  ControlMessage message = std::move(queue->second.front());
  queue->second.pop_front();
  if (queue->second.empty()) queues_.erase(queue);
  --message_count_;
  return message;
}

void Mailbox::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  has_changed_.notify_all();
}

void Mailbox::clear_from(int first_channel) {
  const std::scoped_lock lock(mutex_);
  for (auto queue = queues_.lower_bound(first_channel); queue != queues_.end();
       queue = queues_.erase(queue)) {
    message_count_ -= queue->second.size();
  }
}

}  // namespace hubwire
