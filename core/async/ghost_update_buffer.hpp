#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/traversal/propagation_context.hpp"

namespace hubwire {

/// The ghosts that have a message for their owners. Each is listed once however many messages it
/// has combined, so unsent output never outgrows the ghosts.
template <Propagating Program>
class GhostUpdateBuffer {
  using State = typename Program::State;
  using Message = VertexMessage<State>;

 public:
  GhostUpdateBuffer(const PropagationContext<Program>& context, const Engine& engine)
      : owned_count_(context.owned_count),
        ghost_states_(context.states + context.owned_count),
        addresses_(engine.fragment().ghost_addresses.span()),
        is_listed_(addresses_.size()),
        pending_(engine.rank_count()) {}

  bool empty() const { return size_ == 0; }
  bool has_updates(int peer) const { return !pending_[peer].empty(); }

  void add(LocalId ghost) {
    const LocalId index = ghost - owned_count_;
    if (is_listed_[index]) return;
    is_listed_[index] = true;
    pending_[addresses_[index].rank].push_back(index);
    ++size_;
  }

  /// Offers the messages for `peer`, and then `trailer`, to `try_send(messages)`, which returns how
  /// many it took. Returns whether it took everything.
  template <class TrySend>
  bool flush(int peer, std::span<const Message> trailer, const TrySend& try_send) {
    constexpr std::size_t kMaxBatchSize = 8192;
    std::vector<LocalId>& ghosts = pending_[peer];
    do {
      const std::size_t count = std::min(ghosts.size(), kMaxBatchSize);
      batch_.resize(count);
      for (std::size_t i = 0; i < count; ++i) {
        const LocalId index = ghosts[ghosts.size() - 1 - i];
        batch_[i] = {addresses_[index].vertex, ghost_states_[index]};
      }
      if (count == ghosts.size()) batch_.insert(batch_.end(), trailer.begin(), trailer.end());
      const std::size_t sent_count =
          batch_.empty() ? 0 : try_send(std::span<const Message>(batch_));
      for (std::size_t i = 0; i < std::min(sent_count, count); ++i, ghosts.pop_back(), --size_) {
        is_listed_[ghosts.back()] = false;
        if (!Program::kTraits.idempotent) ghost_states_[ghosts.back()] = Program::kNothing;
      }
      if (sent_count < batch_.size()) return false;
    } while (!ghosts.empty());
    return true;
  }

 private:
  LocalId owned_count_;
  State* ghost_states_;
  std::span<const GhostAddress> addresses_;
  std::vector<bool> is_listed_;
  /// Ghost indices, by owner.
  std::vector<std::vector<LocalId>> pending_;
  std::vector<Message> batch_;
  std::size_t size_ = 0;
};

}  // namespace hubwire
