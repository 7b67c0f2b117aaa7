#pragma once

#include <array>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

#include "transport/communicator.hpp"
#include "transport/fabric/rings.hpp"
#include "transport/rank_tree.hpp"

namespace hubwire {

/// Shared by the files that implement Communicator.
struct Communicator::State {
  /// The summary that a peer sent with the end of its round.
  struct Summary {
    alignas(16) std::array<std::byte, kMaxSummaryBytes> bytes{};
    std::optional<std::size_t> size;
  };

  // communicator.cpp
  Mailbox& get_mailbox();
  bool poll();
  void wait_until(absl::FunctionRef<bool()> is_done);
  void send(int peer, Bytes bytes, std::size_t unit_bytes);
  void end_phase();

  // rounds.cpp
  void store_summary(int sender, Bytes summary);
  void send_summary(int peer, Bytes summary);
  Bytes wait_for_summary(int peer, std::size_t expected_bytes);
  void finish_flat_round(std::span<std::byte> summary, Fold fold);
  void finish_tree_round(std::span<std::byte> summary, Fold fold);

  // recovery.cpp
  void cancel_section(int section_id);
  void start_discarding();
  std::exception_ptr recover(const std::exception_ptr& error);

  int rank = 0;
  int size = 1;
  Traffic traffic{.bytes_to = {0}};
  Receiver on_batch;
  Receiver on_trailer;
  ThreadPool* pool = nullptr;
  /// Only in a job of one rank.
  Mailbox local_mailbox;

  // Only in a larger job.
  ControlPlane* control = nullptr;
  DataPlane* data_plane = nullptr;
  std::optional<Rings> rings;
  /// Indexed by sender.
  std::vector<Summary> summaries;
  RankTreeNode tree{0, 1};
  bool is_discarding = false;

  /// Guards the next three. Recoverable sections are numbered from 1.
  std::mutex section_mutex;
  int current_section_id = 0;
  int cancelled_section_id = 0;
  bool is_in_section = false;
};

}  // namespace hubwire
