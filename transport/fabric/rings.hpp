#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "transport/fabric/rma_endpoint.hpp"

namespace hubwire {

/// The collective step that a batch belongs to. A fast peer's next step overtakes the end of this
/// one.
struct Phase {
  std::uint32_t epoch = 0;
  std::uint32_t round = 0;

  auto operator<=>(const Phase&) const = default;
};

/// A received batch, valid while it is being delivered.
struct Batch {
  int sender;
  Bytes data;
  /// A few bytes for the protocol above, such as the end of a round, piggybacked on the same write.
  std::optional<Bytes> trailer;
};

/// Ordered, flow-controlled batches to and from every peer, over unordered writes. Nothing blocks.
///
/// The receive buffer holds a ring for each peer, and the send buffer a copy of this rank's ring at
/// each peer. A batch is built in the copy and written to the same offset in the ring. Its space is
/// freed when the receiver's count of delivered batches, the credit, passes it.
class Rings {
 public:
  static constexpr int kMaxRankCount = 1 << 14;
  static constexpr std::size_t kMaxTrailerBytes = 128;
  /// The start of each buffer holds no ring. Credits are written from and to its first 8 bytes.
  static constexpr std::size_t kReservedBytes = 64;

  /// Large enough that headers and latency do not dominate the batches of a large job.
  static std::size_t get_default_budget(int rank_count);
  /// The size of each of the two buffers for `budget_bytes`. A ring has at least 1 KiB.
  static std::size_t get_buffer_bytes(int rank_count, std::size_t budget_bytes);
  /// An upper bound on the writes from all peers that a rank has not yet polled.
  static std::size_t get_max_incoming_writes(int rank_count);

  Rings(RmaEndpoint& endpoint, int rank, int rank_count);

  /// Bytes written to each rank, headers and credits included.
  const std::vector<std::uint64_t>& get_bytes_sent() const { return bytes_sent_; }

  Phase get_phase() const { return phase_; }
  /// Batches of a later phase stay in their rings until that phase is set.
  void set_phase(Phase phase) { phase_ = phase; }
  /// While set, poll() acknowledges the batches of every phase without delivering them.
  void set_discarding(bool is_discarding) { is_discarding_ = is_discarding; }

  /// Adds whole items of `data` to the batches for `peer`, and writes the batches that fill up.
  /// Returns the number of bytes that fitted.
  std::size_t append(int peer, Bytes data, std::size_t item_bytes);
  /// Whether send_zero_copy() is possible, and faster for `bytes`.
  bool should_send_zero_copy(std::size_t bytes) const {
    const std::optional<std::size_t> min_bytes = endpoint_.get_min_zero_copy_bytes();
    return min_bytes && std::min(bytes, batch_bytes_) >= *min_bytes;
  }
  /// Writes one batch directly from the start of `data`, which must not change until is_flushed().
  /// Returns the batch's size, or zero if the ring is full.
  std::size_t send_zero_copy(int peer, Bytes data, std::size_t item_bytes);
  /// Writes the partial batch for `peer`, if there is one.
  void flush_batch(int peer);
  /// Writes `trailer` with the partial batch, or with an empty one. False if the ring is full.
  bool try_send_trailer(int peer, Bytes trailer);

  /// Drives progress and delivers the current phase's batches. True if anything arrived.
  bool poll(absl::FunctionRef<void(const Batch&)> deliver);
  /// Returns all pending credit. Otherwise credit is piggybacked on a batch, or accumulates.
  void return_credits();

  /// Every finished batch has been written, and needs no more polling here to arrive.
  bool is_flushed() const { return backlogged_peers_.empty() && endpoint_.is_flushed(); }
  /// Every finished batch has been delivered to its receiver.
  bool is_acknowledged() const { return unacknowledged_count_ == 0; }
  /// The first peer that has not acknowledged every batch, if any.
  std::optional<int> find_lagging_peer() const;

 private:
  /// The maximum number of batches in flight to one peer.
  static constexpr std::uint32_t kMaxWindow = 64;

  struct BatchHeader {
    std::uint32_t sequence;
    std::uint32_t credit;
    Phase phase;
    std::uint32_t data_bytes;
    std::uint16_t trailer_bytes;
    std::uint16_t has_trailer;

    std::size_t get_total_bytes() const { return sizeof(BatchHeader) + data_bytes + trailer_bytes; }
  };

  /// Positions count bytes since the start of the job; the counts of batches wrap.
  struct SendState {
    std::array<std::uint64_t, kMaxWindow> start_positions{};
    std::uint64_t head = 0;
    std::uint32_t finished_count = 0;
    std::uint32_t written_count = 0;
    std::uint32_t acknowledged_count = 0;
    /// The data in the partial batch at `head`, and the size of its items.
    std::size_t partial_bytes = 0;
    std::size_t item_bytes = 0;
    bool is_backlogged = false;
  };

  struct ReceiveState {
    /// The receive-buffer offsets of arrived batches, indexed by sequence number; zero for none.
    std::array<std::uint32_t, kMaxWindow> offsets{};
    std::uint32_t delivered_count = 0;
    std::uint32_t credited_count = 0;
    std::size_t uncredited_bytes = 0;
    bool has_undelivered_batch = false;
    bool has_pending_credit = false;
  };

  static std::uint32_t get_window(int rank_count);

  std::size_t get_batch_capacity(std::size_t item_bytes) const;
  bool reserve_batch(SendState& state) const;
  std::size_t get_send_offset(int peer, std::uint64_t position) const;
  void finish_batch(int peer, std::optional<Bytes> trailer);
  void record_finished_batch(SendState& state, const BatchHeader& header);
  bool write_finished_batches(int peer);
  bool try_write_batch(int peer, std::uint64_t position, BatchHeader header, Bytes zero_copy_data);

  BatchHeader read_valid_header(int sender, std::size_t offset) const;
  void accept_batch(std::size_t offset);
  void accept_credit(int sender, std::uint32_t credit);
  bool deliver_batches(int sender, absl::FunctionRef<void(const Batch&)> deliver);
  void write_credits(bool should_write_all);
  void mark_credited(int peer);

  RmaEndpoint& endpoint_;
  Bytes receive_buffer_;
  std::span<std::byte> send_buffer_;
  int rank_;
  std::uint32_t window_;
  std::size_t ring_bytes_;
  std::size_t batch_bytes_;
  Phase phase_;
  bool is_discarding_ = false;
  std::vector<SendState> send_states_;
  std::vector<ReceiveState> receive_states_;
  std::vector<std::uint64_t> bytes_sent_;
  std::uint64_t unacknowledged_count_ = 0;
  // The peers with pending work, so that the cost of a poll does not grow with the rank count.
  std::vector<int> backlogged_peers_;
  std::vector<int> undelivered_peers_;
  std::vector<int> uncredited_peers_;
};

}  // namespace hubwire
