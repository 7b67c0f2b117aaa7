#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/async/termination.hpp"
#include "transport/communicator.hpp"

namespace hubwire {

/// Messages without rounds, until every rank is idle and none is in flight. Data and acks use the
/// rings; reports, deletes and the termination order use the control plane. Only the thread that
/// uses the Communicator may call it. Rank 0 is also the status server and the master.
class AsyncChannel {
 public:
  enum class WaitResult : std::uint8_t { received, terminated };

  /// Collective; starts a new epoch. `receiver` runs inside poll() and the waits, and inside a
  /// try_send() to this rank itself.
  AsyncChannel(Communicator& comm, Communicator::Receiver receiver);
  AsyncChannel(const AsyncChannel&) = delete;
  AsyncChannel& operator=(const AsyncChannel&) = delete;
  ~AsyncChannel() = default;

  /// Never blocks. Returns how many bytes it took, in whole units: none while the send buffer for
  /// `peer` is at its threshold. Each call that takes any costs a write, so batch messages first.
  std::size_t try_send(int peer, Bytes bytes, std::size_t unit);

  /// Drives progress and delivers batches. Returns whether any arrived.
  bool poll();

  /// Waits until a batch has been delivered, without reporting. The caller must know that one will.
  void wait_for_batch();

  /// For a rank with no active vertex and no unsent output: waits for acks, reports, and waits for
  /// the master's order. Returns `received`, with the report deleted, as soon as a batch has been
  /// delivered. After `terminated` the channel is unusable, and the Communicator is free again.
  WaitResult wait_while_idle();

 private:
  void send_status_updates();
  bool is_termination_ordered();

  Communicator& comm_;
  Communicator::Receiver receiver_;
  std::uint32_t epoch_;
  RankStatus status_;
  std::optional<StatusServer> server_;
  double report_delay_seconds_;
  bool has_delivered_ = false;
};

}  // namespace hubwire
