#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "transport/control/mailbox.hpp"
#include "transport/fabric/rma_endpoint.hpp"

namespace hubwire {

class ControlPlane;
class DataPlane;
class ThreadPool;

/// What one rank has sent on the data plane so far.
struct Traffic {
  /// Bytes written to each rank, headers and credits included.
  std::vector<std::uint64_t> bytes_to;
  double seconds_sending = 0;
  double seconds_waiting = 0;

  std::uint64_t total() const { return std::reduce(bytes_to.begin(), bytes_to.end()); }

  /// `other.bytes_to` may be empty.
  Traffic operator-(const Traffic& other) const {
    Traffic difference{bytes_to, seconds_sending - other.seconds_sending,
                       seconds_waiting - other.seconds_waiting};
    for (std::size_t rank = 0; rank < other.bytes_to.size(); ++rank) {
      difference.bytes_to[rank] -= other.bytes_to[rank];
    }
    return difference;
  }
};

/// One rank's end of the data plane. One thread uses it, and every wait drives its progress.
///
/// Exchanges and reductions are collective: all ranks do the same ones in the same order, one at a
/// time. Prefer the typed forms in collectives.hpp.
class Communicator {
 public:
  /// Receives a batch, aligned to 8 bytes and valid during the call. It must not send.
  using Receiver = std::function<void(int sender, Bytes batch)>;
  /// Combines `next` into `total`. It must be associative.
  using Fold = absl::FunctionRef<void(std::span<std::byte> total, Bytes next)>;

  /// The largest item that a send never splits between batches.
  static constexpr std::size_t kMaxUnitBytes = 64;
  static constexpr std::size_t kMaxSummaryBytes = 128;

  /// A job of one rank, which never opens the fabric.
  Communicator();
  /// The same, with the pool that interrupt() cancels.
  explicit Communicator(ThreadPool& pool);
  /// A rank of a larger job. Waits throw Cancelled when the job fails or `pool` is cancelled.
  Communicator(ControlPlane& control, DataPlane& data_plane, ThreadPool& pool);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  int rank() const;
  int size() const;
  const Traffic& traffic() const;

  /// The fabric may open in the background while messages take a slower path. Call this before a
  /// phase whose speed matters. Not collective.
  void wait_for_fabric() const;
  /// The libfabric provider in use, or "none". Waits for the fabric.
  const std::string& provider() const;
  /// The provider with this rank's device and its speed. Waits for the fabric.
  std::string describe_network() const;

  void begin_exchange(Receiver receiver);
  /// Splits `bytes` into batches at multiples of `unit_bytes`, which reach `peer` in order; small
  /// sends share a batch. Receives while the ring is full. A send to this rank calls its receiver
  /// directly.
  void send(int peer, Bytes bytes, std::size_t unit_bytes);
  /// Returns when every batch for this rank has been received. `summary` is piggybacked on the end
  /// of the round, and is replaced by the fold of all ranks' summaries, bit-identical on every
  /// rank.
  void finish_exchange(std::span<std::byte> summary, Fold fold);
  /// All ranks' `bytes`, concatenated in rank order. A large job relays them over a tree, which
  /// needs no all-pairs connections but suits only small data.
  std::vector<std::byte> all_gather_small(Bytes bytes);

  /// Sends over the control plane to any rank, including this one. It never blocks, and is not
  /// collective. `channel` is not negative; messages from one rank to another keep their order.
  void send_control_message(int rank, int channel, Bytes body);
  /// Takes no lock if no message is pending, so a polling loop may call it.
  std::optional<ControlMessage> try_receive_control_message(int channel);
  /// Polls the data plane until a message arrives on `channel`.
  ControlMessage receive_control_message(int channel);
  /// Sleeps until a message arrives on `channel`, with no timeout. For use between collectives.
  ControlMessage wait_for_control_message(int channel);

  // An epoch is a collective step without rounds, whose end the caller must detect. AsyncChannel is
  // the way to use one.

  /// Returns the epoch's number.
  std::uint32_t begin_epoch(Receiver on_batch);
  /// Sends as many whole units as fit in the ring at `peer`, and returns their size in bytes.
  std::size_t try_send(int peer, Bytes bytes, std::size_t unit_bytes);
  /// Delivers the batches that have arrived.
  void poll();
  /// Acknowledges all delivered batches at once, instead of piggybacking on a later batch.
  void acknowledge();
  /// Whether everything that this rank has sent has been delivered.
  bool is_acknowledged() const;
  /// Polls until `is_done()`, which may send.
  void wait_until(absl::FunctionRef<bool()> is_done);
  void end_epoch();

  /// Runs `body` so that an error in it does not end the job. If it throws on any rank, it is
  /// cancelled on all, pending batches and control messages are dropped, and every rank throws the
  /// same InputError, RunError or Cancelled. The communicator and the pool then work again. A lost
  /// rank or a failed write still ends the job. Collective, and not reentrant.
  void run_recoverable(absl::FunctionRef<void()> body);
  /// Cancels the current run_recoverable() on all ranks, if there is one. Thread-safe.
  void interrupt();

  /// Collective, and the last call. Afterwards no write is in flight, so the endpoint may close.
  void leave();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hubwire
