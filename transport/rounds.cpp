// The part of Communicator that begins and ends rounds.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "transport/communicator_state.hpp"

namespace hubwire {

void Communicator::State::store_summary(int sender, Bytes summary) {
  Summary& stored = summaries[sender];
  if (stored.size) throw RunError(fmt::format("rank {} ended a round twice", sender));
  std::ranges::copy(summary, stored.bytes.begin());
  stored.size = summary.size();
}

void Communicator::State::send_summary(int peer, Bytes summary) {
  wait_until([&] { return rings->try_send_trailer(peer, summary); });
}

/// In a tree, senders wait for acknowledgements, so a waiting rank returns credits immediately.
Bytes Communicator::State::wait_for_summary(int peer, std::size_t expected_bytes) {
  Summary& summary = summaries[peer];
  wait_until([&] {
    if (summary.size) return true;
    if (size > kMaxFlatRankCount) rings->return_credits();
    return false;
  });
  const std::size_t actual_bytes = *std::exchange(summary.size, std::nullopt);
  if (actual_bytes != expected_bytes) {
    throw RunError(
        fmt::format("rank {} is in a different collective step: its summary has {} bytes, not {}",
                    peer, actual_bytes, expected_bytes));
  }
  return std::span(summary.bytes).first(expected_bytes);
}

/// A summary's sequence number follows those of its sender's batches, so it is delivered last.
void Communicator::State::finish_flat_round(std::span<std::byte> summary, Fold fold) {
  for (int step = 1; step < size; ++step) send_summary((rank + step) % size, summary);
  store_summary(rank, summary);
  std::ranges::copy(wait_for_summary(0, summary.size()), summary.begin());
  for (int peer = 1; peer < size; ++peer) fold(summary, wait_for_summary(peer, summary.size()));
}

/// A rank joins the reduction when all its batches have been acknowledged.
void Communicator::State::finish_tree_round(std::span<std::byte> summary, Fold fold) {
  for (int step = 1; step < size; ++step) rings->flush_batch((rank + step) % size);
  wait_until([&] {
    rings->return_credits();
    return rings->is_acknowledged();
  });
  for (const int child : tree.children) fold(summary, wait_for_summary(child, summary.size()));
  if (rank != 0) {
    send_summary(tree.parent, summary);
    std::ranges::copy(wait_for_summary(tree.parent, summary.size()), summary.begin());
  }
  // The last children have the largest subtrees.
  std::for_each(tree.children.rbegin(), tree.children.rend(),
                [&](int child) { send_summary(child, summary); });
}

void Communicator::begin_exchange(Receiver receiver) {
  state_->on_batch = std::move(receiver);
  if (size() == 1) return;
  state_->on_trailer = [this](int sender, Bytes summary) {
    state_->store_summary(sender, summary);
  };
  const Phase previous = state_->rings->get_phase();
  state_->rings->set_phase({previous.epoch, previous.round + 1});
}

void Communicator::finish_exchange(std::span<std::byte> summary, Fold fold) {
  if (summary.size() > kMaxSummaryBytes) {
    throw std::invalid_argument(fmt::format("the summary has {} bytes, but the maximum is {}",
                                            summary.size(), kMaxSummaryBytes));
  }
  if (size() > kMaxFlatRankCount) {
    state_->finish_tree_round(summary, fold);
  } else if (size() > 1) {
    state_->finish_flat_round(summary, fold);
  }
  state_->end_phase();
}

std::vector<std::byte> Communicator::all_gather_small(Bytes bytes) {
  std::map<int, std::vector<std::byte>> received;
  begin_exchange([&](int sender, Bytes batch) {
    std::vector<std::byte>& part = received[sender];
    part.insert(part.end(), batch.begin(), batch.end());
  });
  std::vector<std::byte> gathered;
  if (size() <= kMaxFlatRankCount) {
    for (int step = 1; step <= size(); ++step) send((rank() + step) % size(), bytes, 1);
    finish_exchange({}, [](std::span<std::byte>, Bytes) {});
    for (const auto& [sender, part] : received) {
      gathered.insert(gathered.end(), part.begin(), part.end());
    }
    return gathered;
  }
  // An empty summary marks the end of the data on each edge of the tree.
  const auto send_gathered = [&](int peer) {
    send(peer, gathered, 1);
    state_->send_summary(peer, {});
  };
  const RankTreeNode& tree = state_->tree;
  gathered.assign(bytes.begin(), bytes.end());
  for (const int child : tree.children) {
    state_->wait_for_summary(child, 0);
    gathered.insert(gathered.end(), received[child].begin(), received[child].end());
  }
  if (rank() != 0) {
    send_gathered(tree.parent);
    state_->wait_for_summary(tree.parent, 0);
    gathered = std::move(received[tree.parent]);
  }
  std::for_each(tree.children.rbegin(), tree.children.rend(), send_gathered);
  state_->end_phase();
  return gathered;
}

}  // namespace hubwire
