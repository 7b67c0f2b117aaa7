#include "transport/fabric/rings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace hubwire {
namespace {

/// Batches start on cache lines.
constexpr std::size_t kLineBytes = 64;
constexpr std::size_t kCreditBytes = 8;
constexpr std::size_t kMinRingBytes = 1024;
constexpr std::size_t kMaxBatchBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxBudgetBytes = std::size_t{1} << 30;
/// The window shrinks in large jobs so that a completion queue needs fewer than 32,768 entries.
constexpr std::uint32_t kTargetIncomingBatches = 16000;

// A write's tag has 32 bits, all that verbs carries. A batch's tag is its offset in the receive
// buffer. A credit is entirely in its tag, because in memory a late write could replace a newer
// one.
constexpr std::uint32_t kCreditFlag = 1U << 31;
constexpr int kCreditBits = 17;
constexpr std::uint32_t kCreditMask = (1U << kCreditBits) - 1;
static_assert((std::uint64_t{Rings::kMaxRankCount} << kCreditBits) == kCreditFlag);

/// The offset of the ring for `peer` in a buffer of `owner`, which has no ring for itself.
std::size_t get_ring_offset(int owner, int peer, std::size_t ring_bytes) {
  return Rings::kReservedBytes + (peer < owner ? peer : peer - 1) * ring_bytes;
}

std::size_t round_up_to_line(std::size_t bytes) {
  return (bytes + kLineBytes - 1) / kLineBytes * kLineBytes;
}

[[noreturn]] void throw_protocol_error(int sender, std::string_view description) {
  throw RunError(fmt::format("rank {} sent {}", sender, description));
}

void add_peer_once(std::vector<int>& peers, bool& is_listed, int peer) {
  if (!std::exchange(is_listed, true)) peers.push_back(peer);
}

}  // namespace

std::size_t Rings::get_default_budget(int rank_count) {
  return std::clamp<std::size_t>(rank_count, 64, 1024) * (std::size_t{64} << 10);
}

std::size_t Rings::get_buffer_bytes(int rank_count, std::size_t budget_bytes) {
  const std::size_t peer_count = rank_count - 1;
  const std::size_t ring_bytes = std::min(budget_bytes, kMaxBudgetBytes) / peer_count;
  return kReservedBytes +
         peer_count * std::max(kMinRingBytes, ring_bytes - ring_bytes % (4 * kLineBytes));
}

std::uint32_t Rings::get_window(int rank_count) {
  return std::clamp<std::uint32_t>(kTargetIncomingBatches / (rank_count - 1), 2, kMaxWindow);
}

// Each peer has at most a window of batches in flight, and one credit per batch sent to it.
std::size_t Rings::get_max_incoming_writes(int rank_count) {
  return std::size_t{2} * get_window(rank_count) * (rank_count - 1);
}

Rings::Rings(RmaEndpoint& endpoint, int rank, int rank_count)
    : endpoint_(endpoint),
      receive_buffer_(endpoint.get_receive_buffer()),
      send_buffer_(endpoint.get_send_buffer()),
      rank_(rank),
      window_(get_window(rank_count)),
      ring_bytes_((receive_buffer_.size() - kReservedBytes) / (rank_count - 1)),
      batch_bytes_(std::min(ring_bytes_ / 4, kMaxBatchBytes)),
      send_states_(rank_count),
      receive_states_(rank_count),
      bytes_sent_(rank_count) {}

std::size_t Rings::append(int peer, Bytes data, std::size_t item_bytes) {
  SendState& state = send_states_[peer];
  if (std::exchange(state.item_bytes, item_bytes) != item_bytes) flush_batch(peer);
  const std::size_t capacity = get_batch_capacity(item_bytes);
  std::size_t appended_bytes = 0;
  while (appended_bytes < data.size() && reserve_batch(state)) {
    const std::size_t bytes =
        std::min(data.size() - appended_bytes, capacity - state.partial_bytes);
    std::memcpy(&send_buffer_[get_send_offset(peer, state.head) + sizeof(BatchHeader) +
                              state.partial_bytes],
                &data[appended_bytes], bytes);
    appended_bytes += bytes;
    state.partial_bytes += bytes;
    if (state.partial_bytes == capacity) flush_batch(peer);
  }
  return appended_bytes;
}

std::size_t Rings::send_zero_copy(int peer, Bytes data, std::size_t item_bytes) {
  SendState& state = send_states_[peer];
  flush_batch(peer);
  if (state.written_count != state.finished_count || !reserve_batch(state)) return 0;
  const Bytes batch = data.first(std::min(data.size(), get_batch_capacity(item_bytes)));
  const BatchHeader header{.sequence = state.finished_count,
                           .phase = phase_,
                           .data_bytes = static_cast<std::uint32_t>(batch.size())};
  if (!try_write_batch(peer, state.head, header, batch)) return 0;
  record_finished_batch(state, header);
  ++state.written_count;
  return batch.size();
}

std::size_t Rings::get_batch_capacity(std::size_t item_bytes) const {
  return (batch_bytes_ - sizeof(BatchHeader) - kMaxTrailerBytes) / item_bytes * item_bytes;
}

void Rings::flush_batch(int peer) {
  if (send_states_[peer].partial_bytes > 0) finish_batch(peer, std::nullopt);
}

bool Rings::try_send_trailer(int peer, Bytes trailer) {
  if (!reserve_batch(send_states_[peer])) return false;
  finish_batch(peer, trailer);
  return true;
}

// A batch takes at most a quarter of the ring, and so does the padding at a wrap-around. A blocked
// sender thus has a quarter in flight, which is when its receiver returns credit without a request.
bool Rings::reserve_batch(SendState& state) const {
  if (state.partial_bytes > 0) return true;
  const std::size_t bytes_to_end = ring_bytes_ - state.head % ring_bytes_;
  if (bytes_to_end < batch_bytes_) state.head += bytes_to_end;
  if (state.finished_count == state.acknowledged_count) return true;
  const std::uint64_t tail = state.start_positions[state.acknowledged_count % kMaxWindow];
  return state.finished_count - state.acknowledged_count < window_ &&
         state.head + batch_bytes_ - tail <= ring_bytes_;
}

std::size_t Rings::get_send_offset(int peer, std::uint64_t position) const {
  return get_ring_offset(rank_, peer, ring_bytes_) + position % ring_bytes_;
}

void Rings::finish_batch(int peer, std::optional<Bytes> trailer) {
  SendState& state = send_states_[peer];
  const Bytes trailer_data = trailer.value_or(Bytes());
  const BatchHeader header{
      .sequence = state.finished_count,
      .phase = phase_,
      .data_bytes = static_cast<std::uint32_t>(std::exchange(state.partial_bytes, 0)),
      .trailer_bytes = static_cast<std::uint16_t>(trailer_data.size()),
      .has_trailer = trailer.has_value()};
  std::byte* start = &send_buffer_[get_send_offset(peer, state.head)];
  std::memcpy(start, &header, sizeof header);
  std::ranges::copy(trailer_data, start + sizeof header + header.data_bytes);
  record_finished_batch(state, header);
  if (!write_finished_batches(peer)) add_peer_once(backlogged_peers_, state.is_backlogged, peer);
}

void Rings::record_finished_batch(SendState& state, const BatchHeader& header) {
  state.start_positions[state.finished_count++ % kMaxWindow] = state.head;
  state.head += round_up_to_line(header.get_total_bytes());
  ++unacknowledged_count_;
}

bool Rings::write_finished_batches(int peer) {
  SendState& state = send_states_[peer];
  for (; state.written_count != state.finished_count; ++state.written_count) {
    const std::uint64_t position = state.start_positions[state.written_count % kMaxWindow];
    BatchHeader header{};
    std::memcpy(&header, &send_buffer_[get_send_offset(peer, position)], sizeof header);
    if (!try_write_batch(peer, position, header, {})) return false;
  }
  return true;
}

bool Rings::try_write_batch(int peer, std::uint64_t position, BatchHeader header,
                            Bytes zero_copy_data) {
  const auto source = send_buffer_.subspan(get_send_offset(peer, position),
                                           header.get_total_bytes() - zero_copy_data.size());
  header.credit = receive_states_[peer].delivered_count;
  std::memcpy(source.data(), &header, sizeof header);
  const std::size_t offset = get_ring_offset(peer, rank_, ring_bytes_) + position % ring_bytes_;
  if (!endpoint_.try_write(peer, source, zero_copy_data, offset, offset)) return false;
  bytes_sent_[peer] += header.get_total_bytes();
  mark_credited(peer);
  return true;
}

bool Rings::poll(absl::FunctionRef<void(const Batch&)> deliver) {
  const std::span<const std::uint32_t> tags = endpoint_.poll();
  for (const std::uint32_t tag : tags) {
    if ((tag & kCreditFlag) != 0) {
      accept_credit(static_cast<int>((tag ^ kCreditFlag) >> kCreditBits), tag);
    } else {
      accept_batch(tag);
    }
  }
  std::erase_if(undelivered_peers_, [&](int sender) {
    return !(receive_states_[sender].has_undelivered_batch = deliver_batches(sender, deliver));
  });
  std::erase_if(backlogged_peers_, [&](int peer) {
    return !(send_states_[peer].is_backlogged = !write_finished_batches(peer));
  });
  write_credits(/*should_write_all=*/false);
  return !tags.empty();
}

Rings::BatchHeader Rings::read_valid_header(int sender, std::size_t offset) const {
  BatchHeader header{};
  std::memcpy(&header, &receive_buffer_[offset], sizeof header);
  const std::size_t max_bytes =
      std::min(get_ring_offset(rank_, sender, ring_bytes_) + ring_bytes_ - offset, batch_bytes_);
  if (header.trailer_bytes > kMaxTrailerBytes || header.get_total_bytes() > max_bytes) {
    throw_protocol_error(sender,
                         fmt::format("a batch of invalid size: {} data and {} trailer bytes",
                                     header.data_bytes, header.trailer_bytes));
  }
  const std::uint32_t expected_sequence = receive_states_[sender].delivered_count;
  if (header.sequence - expected_sequence >= window_) {
    throw_protocol_error(sender, fmt::format("batch {}, outside the window that starts at {}",
                                             header.sequence, expected_sequence));
  }
  if (header.phase < phase_ && !is_discarding_) {
    throw_protocol_error(sender, fmt::format("a batch for epoch {} round {}, which has ended",
                                             header.phase.epoch, header.phase.round));
  }
  return header;
}

void Rings::accept_batch(std::size_t offset) {
  if (offset < kReservedBytes || offset >= receive_buffer_.size() || offset % kLineBytes != 0) {
    throw RunError(fmt::format("a write arrived at the invalid ring offset {}", offset));
  }
  const int ring = static_cast<int>((offset - kReservedBytes) / ring_bytes_);
  const int sender = ring < rank_ ? ring : ring + 1;
  const BatchHeader header = read_valid_header(sender, offset);
  ReceiveState& state = receive_states_[sender];
  if (std::exchange(state.offsets[header.sequence % kMaxWindow], offset) != 0) {
    throw_protocol_error(sender, fmt::format("batch {} twice", header.sequence));
  }
  accept_credit(sender, header.credit);
  add_peer_once(undelivered_peers_, state.has_undelivered_batch, sender);
}

void Rings::accept_credit(int sender, std::uint32_t credit) {
  if (std::cmp_greater_equal(sender, send_states_.size())) {
    throw_protocol_error(sender, fmt::format("credit, but rank_count is {}", send_states_.size()));
  }
  SendState& state = send_states_[sender];
  const std::uint32_t increase = (credit - state.acknowledged_count) & kCreditMask;
  const bool is_stale = increase > kCreditMask / 2;
  if (is_stale) return;
  const std::uint32_t in_flight_count = state.written_count - state.acknowledged_count;
  if (increase > in_flight_count) {
    throw_protocol_error(sender, fmt::format("credit for {} batches, but {} are in flight",
                                             increase, in_flight_count));
  }
  state.acknowledged_count += increase;
  unacknowledged_count_ -= increase;
}

/// Returns whether the sender's next batch has arrived but belongs to a later phase.
bool Rings::deliver_batches(int sender, absl::FunctionRef<void(const Batch&)> deliver) {
  ReceiveState& state = receive_states_[sender];
  while (const std::size_t offset = state.offsets[state.delivered_count % kMaxWindow]) {
    const BatchHeader header = read_valid_header(sender, offset);
    if (!is_discarding_) {
      if (header.phase > phase_) return true;
      const Bytes body = receive_buffer_.subspan(offset + sizeof header);
      Batch batch{sender, body.first(header.data_bytes)};
      if (header.has_trailer != 0) {
        batch.trailer = body.subspan(header.data_bytes, header.trailer_bytes);
      }
      deliver(batch);
    }
    state.offsets[state.delivered_count++ % kMaxWindow] = 0;
    state.uncredited_bytes += round_up_to_line(header.get_total_bytes());
    add_peer_once(uncredited_peers_, state.has_pending_credit, sender);
  }
  return false;
}

void Rings::return_credits() { write_credits(/*should_write_all=*/true); }

void Rings::write_credits(bool should_write_all) {
  std::erase_if(uncredited_peers_, [&](int peer) {
    ReceiveState& state = receive_states_[peer];
    const std::uint32_t pending_count = state.delivered_count - state.credited_count;
    const bool is_due = should_write_all || pending_count >= window_ / 2 ||
                        state.uncredited_bytes >= ring_bytes_ / 4;
    const std::uint32_t tag =
        kCreditFlag | (rank_ << kCreditBits) | (state.delivered_count & kCreditMask);
    if (pending_count > 0 && is_due &&
        endpoint_.try_write(peer, send_buffer_.first(kCreditBytes), {}, 0, tag)) {
      bytes_sent_[peer] += kCreditBytes;
      mark_credited(peer);
    }
    return !(state.has_pending_credit = state.credited_count != state.delivered_count);
  });
}

void Rings::mark_credited(int peer) {
  ReceiveState& state = receive_states_[peer];
  state.credited_count = state.delivered_count;
  state.uncredited_bytes = 0;
}

std::optional<int> Rings::find_lagging_peer() const {
  const auto lagging = std::ranges::find_if(send_states_, [](const SendState& state) {
    return state.acknowledged_count != state.finished_count;
  });
  if (lagging == send_states_.end()) return std::nullopt;
  return static_cast<int>(lagging - send_states_.begin());
}

}  // namespace hubwire
