#include "core/async/async_channel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "platform/error.hpp"
#include "platform/stopwatch.hpp"

namespace hubwire {
namespace {

constexpr int kMasterRank = 0;
/// Control-plane channels. The partitioner's roles use the low numbers.
constexpr int kStatusChannel = 1000;
constexpr int kOrderChannel = 1001;

/// Most waits end within a message's round trip, and an ack costs a write.
constexpr double kAckDelaySeconds = 40e-6;
/// A report and its deletion each wake the control thread of rank 0, which takes a core from the
/// computation. So the delay before a report doubles with every deletion, up to this.
constexpr double kMaxReportDelaySeconds = 1e-3;

}  // namespace

// Messages are counted in bytes, which do not depend on how batches are cut.
AsyncChannel::AsyncChannel(Communicator& comm, Communicator::Receiver receiver)
    : comm_(comm),
      receiver_(std::move(receiver)),
      epoch_(comm.begin_epoch([this](int sender, Bytes batch) {
        status_.count_received(batch.size());
        has_delivered_ = true;
        receiver_(sender, batch);
      })),
      status_(comm.size(), epoch_),
      report_delay_seconds_(comm.size() > 1 ? kAckDelaySeconds : 0) {
  if (comm.rank() == kMasterRank) server_.emplace(comm.size(), epoch_);
}

std::size_t AsyncChannel::try_send(int peer, Bytes bytes, std::size_t unit) {
  const std::size_t sent_bytes = comm_.try_send(peer, bytes, unit);
  status_.count_sent(peer, sent_bytes);
  return sent_bytes;
}

bool AsyncChannel::poll() {
  has_delivered_ = false;
  comm_.poll();
  return has_delivered_;
}

void AsyncChannel::wait_for_batch() {
  has_delivered_ = false;
  const Stopwatch waiting;
  comm_.wait_until([&] {
    if (!has_delivered_ && waiting.seconds() >= kAckDelaySeconds) comm_.acknowledge();
    return has_delivered_;
  });
}

AsyncChannel::WaitResult AsyncChannel::wait_while_idle() {
  has_delivered_ = false;
  const Stopwatch waiting;
  comm_.wait_until([&] {
    if (has_delivered_) return true;
    const double seconds = waiting.seconds();
    if (seconds >= kAckDelaySeconds) comm_.acknowledge();
    if (seconds < report_delay_seconds_) return false;
    status_.report_idle(comm_.is_acknowledged());
    send_status_updates();
    return is_termination_ordered();
  });
  if (has_delivered_) {
    if (!server_ && !status_.get_unsent_updates().empty()) {
      report_delay_seconds_ = std::min(2 * report_delay_seconds_, kMaxReportDelaySeconds);
    }
    send_status_updates();
    return WaitResult::received;
  }
  for (int peer = kMasterRank + 1; server_ && peer < comm_.size(); ++peer) {
    comm_.send_control_message(peer, kOrderChannel, std::as_bytes(std::span(&epoch_, 1)));
  }
  comm_.end_epoch();
  return WaitResult::terminated;
}

void AsyncChannel::send_status_updates() {
  std::vector<StatusUpdate>& updates = status_.get_unsent_updates();
  if (server_) {
    for (const StatusUpdate& update : updates) server_->apply_update(kMasterRank, update);
  } else if (!updates.empty()) {
    comm_.send_control_message(kMasterRank, kStatusChannel, std::as_bytes(std::span(updates)));
  }
  updates.clear();
}

/// The master stops reading once the rule holds, so later updates wait for the next epoch's server.
bool AsyncChannel::is_termination_ordered() {
  if (!server_) {
    const std::optional<ControlMessage> order = comm_.try_receive_control_message(kOrderChannel);
    if (order && (order->sender != kMasterRank || order->body.size() != sizeof epoch_ ||
                  std::memcmp(order->body.data(), &epoch_, sizeof epoch_) != 0)) {
      throw RunError(fmt::format("rank {} sent an invalid termination order in epoch {}",
                                 order->sender, epoch_));
    }
    return order.has_value();
  }
  while (!server_->is_quiescent()) {
    const std::optional<ControlMessage> message = comm_.try_receive_control_message(kStatusChannel);
    if (!message) return false;
    if (message->body.size() % sizeof(StatusUpdate) != 0) {
      throw RunError(fmt::format("rank {} sent a status of {} bytes, not a multiple of {}",
                                 message->sender, message->body.size(), sizeof(StatusUpdate)));
    }
    for (std::size_t offset = 0; offset < message->body.size(); offset += sizeof(StatusUpdate)) {
      StatusUpdate update;
      std::memcpy(&update, message->body.data() + offset, sizeof update);
      server_->apply_update(message->sender, update);
    }
  }
  return true;
}

}  // namespace hubwire
