#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "core/async/async_channel.hpp"
#include "core/async/async_worker.hpp"

namespace hubwire {

/// Worker 0's link to the other ranks during one epoch. Besides vertex messages it carries two
/// signals, as messages to reserved ids: a rank's distance bound, and the request to pause.
template <Propagating Program>
class AsyncNetwork {
  using State = typename Program::State;
  using Message = VertexMessage<State>;

 public:
  /// Collective.
  AsyncNetwork(Engine& engine, AsyncWorker<Program>& worker, AsyncEpochState<Message>& epoch,
               GhostUpdateBuffer<Program>& ghost_updates)
      : engine_(engine),
        worker_(worker),
        epoch_(epoch),
        ghost_updates_(ghost_updates),
        peer_bounds_(engine.fragment(), engine.rank_count()),
        channel_(engine.comm(),
                 [this](int sender, Bytes batch) { receive(sender, view_items<Message>(batch)); }) {
  }

  /// Returns whether any batch arrived.
  bool poll() { return channel_.poll(); }

  /// Sends what the peers' rings have space for, and returns whether that was everything. A stalled
  /// rank announces any change of its bound, since a peer may be waiting for it.
  bool flush(bool is_stalled) {
    const double bound = epoch_.is_paused ? HUGE_VAL : epoch_.window.get_local_minimum();
    const double min_change = is_stalled ? 0 : get_window_width() / 4;
    const Message announcement(kBoundSignal, encode_bound(bound));
    bool is_complete = broadcast_pause();
    for (const int peer : peer_bounds_.get_adjacent_ranks()) {
      const bool has_updates = ghost_updates_.has_updates(peer);
      const bool should_announce =
          peer_bounds_.should_announce(peer, bound, min_change, has_updates);
      if (!has_updates && !should_announce) continue;
      const bool is_sent = ghost_updates_.flush(
          peer, {&announcement, should_announce ? 1U : 0U},
          [&](std::span<const Message> batch) { return try_send(peer, batch); });
      if (is_sent && should_announce) peer_bounds_.record_announced(peer, bound);
      is_complete = is_complete && is_sent;
    }
    return is_complete;
  }

  /// For a rank whose workers are all parked and whose output is flushed. Waits for a batch, and
  /// returns false if the epoch ends instead.
  bool wait_for_batch() {
    // Reporting is pointless while this rank or a neighbor is known to have work.
    const bool is_idle = epoch_.is_paused || epoch_.window.get_local_minimum() == HUGE_VAL;
    if (is_idle && peer_bounds_.get_minimum() == HUGE_VAL) {
      return channel_.wait_while_idle() == AsyncChannel::WaitResult::received;
    }
    channel_.wait_for_batch();
    return true;
  }

 private:
  static constexpr LocalId kBoundSignal = std::numeric_limits<LocalId>::max();
  static constexpr LocalId kPauseSignal = kBoundSignal - 1;

  /// With a small cut, more than a rank expands between two polls, so that the slower rank is never
  /// held up. With a large one, most speculative work would be redone.
  double get_window_width() const {
    const Fragment& fragment = engine_.fragment();
    const bool has_small_cut = fragment.ghost_addresses.size() < fragment.owned_count / 8;
    return (has_small_cut ? 64 : 4) * worker_.get_bucket_width();
  }

  /// Rounds up, so that two ranks cannot each wait for the other.
  static State encode_bound(double bound) {
    if (!(bound < static_cast<double>(Program::kNothing))) return Program::kNothing;
    return static_cast<State>(std::is_integral_v<State> ? std::ceil(bound) : bound);
  }

  std::size_t try_send(int peer, std::span<const Message> messages) {
    return channel_.try_send(peer, std::as_bytes(messages), sizeof(Message)) / sizeof(Message);
  }

  bool broadcast_pause() {
    const Message request(kPauseSignal, Program::kNothing);
    for (; epoch_.is_paused && next_rank_to_pause_ < engine_.rank_count(); ++next_rank_to_pause_) {
      if (next_rank_to_pause_ == engine_.rank()) continue;
      if (try_send(next_rank_to_pause_, {&request, 1}) == 0) return false;
    }
    return true;
  }

  void receive(int sender, std::span<const Message> messages) {
    const LocalId owned_count = engine_.fragment().owned_count;
    for (const Message message : messages) {
      if (message.vertex < kPauseSignal) [[likely]] {
        validate_owned(message.vertex, owned_count);
        worker_.receive(message);
      } else if (message.vertex == kPauseSignal) {
        epoch_.is_paused = true;
        next_rank_to_pause_ = engine_.rank_count();
      } else {
        const State bound = message.state;
        peer_bounds_.record_received(
            sender, bound == Program::kNothing ? HUGE_VAL : static_cast<double>(bound));
        epoch_.window.set_remote_limit(peer_bounds_.get_minimum() + get_window_width());
        epoch_.resume_admitted_workers();
      }
    }
  }

  Engine& engine_;
  AsyncWorker<Program>& worker_;
  AsyncEpochState<Message>& epoch_;
  GhostUpdateBuffer<Program>& ghost_updates_;
  PeerBounds peer_bounds_;
  int next_rank_to_pause_ = 0;
  AsyncChannel channel_;
};

}  // namespace hubwire
