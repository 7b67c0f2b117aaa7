#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transport/control/control_message.hpp"
#include "transport/control/failure.hpp"
#include "transport/control/mailbox.hpp"

namespace hubwire {

class ControlService;

/// A rank's end of the TCP star around rank 0, the master. It has its own thread, so it relays
/// messages, sends heartbeats and detects failures while the rank computes.
class ControlPlane {
 public:
  /// Receives the job's first failure, once, on the control thread.
  using FailureHandler = std::function<void(const Failure&)>;
  /// Maps every rank's request to that rank's reply. Both are indexed by rank.
  using Coordinator = absl::FunctionRef<std::vector<std::string>(std::vector<std::string>)>;
  /// Returns when `is_done()`, and drives other work meanwhile.
  using Waiter = absl::FunctionRef<void(absl::FunctionRef<bool()> is_done)>;

  /// Negative channels are reserved for the transport layer.
  static constexpr int kEmulatedWriteChannel = -1;

  /// Rank 0 listens at the credentials' address, on a free port; the others connect to it. A rank
  /// that sends nothing for `heartbeat_timeout_seconds` is lost.
  ControlPlane(int rank, JobCredentials credentials, double heartbeat_timeout_seconds,
               FailureHandler on_failure);
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  ~ControlPlane();

  int rank() const;
  int size() const;
  /// With the master's port filled in.
  const JobCredentials& get_credentials() const;
  /// The IP address from which this rank connects to the master, or at which the master listens.
  const std::string& get_local_address() const;
  double get_heartbeat_timeout() const;
  /// On rank 0: whether `rank` has connected and authenticated.
  bool has_joined(int rank) const;

  void send_message(int rank, int channel, std::string_view body);
  Mailbox& get_mailbox();
  /// Blocks without polling. Throws Cancelled once the job has failed.
  ControlMessage wait_for_message(int channel);

  /// Gathers the requests at rank 0, which calls `coordinate`, and returns this rank's reply. Rank
  /// 0 handles one message per rank in each direction. Blocks unless `waiter` is given.
  ///
  /// Collective, on one thread at a time. The first call waits for all ranks to join.
  std::string gather_and_scatter(std::string_view request, Coordinator coordinate,
                                 std::optional<Waiter> waiter = std::nullopt);
  /// The same with one reply, `reduce(requests)`, for all ranks.
  std::string gather_and_broadcast(std::string_view request,
                                   absl::FunctionRef<std::string(std::vector<std::string>)> reduce,
                                   std::optional<Waiter> waiter = std::nullopt);
  void barrier(std::optional<Waiter> waiter = std::nullopt);

  /// Makes every rank call its cancel handler with `section_id`. Thread-safe.
  void broadcast_cancel(int section_id);
  /// `handler` is called at once with the last cancelled section, or 0; later on the control
  /// thread, until it is replaced.
  void set_cancel_handler(std::function<void(int section_id)> handler);

  /// Reports to the master, which ends the job with the first failure that it receives.
  /// Thread-safe.
  void fail(Failure failure);
  /// Throws Cancelled once the job has failed.
  void check_failure() const;
  // If every rank reports waiting, and none reports progress, for the heartbeat timeout, the data
  // plane is broken and the job fails. A rank that waits for no particular peer reports itself.
  void report_waiting_for(int peer);
  void report_progress();

  /// Announces that this rank needs nothing more from the others.
  void leave();
  /// Every rank has called leave(), so connections may close.
  bool have_all_left() const;

 private:
  std::unique_ptr<ControlService> service_;
};

}  // namespace hubwire
