#pragma once

#include <cstdint>
#include <vector>

// The rule that ends an asynchronous run, as two state machines without I/O.
//
// An idle rank reports how much it has sent to each rank and how much it has received, and deletes
// its report when a message activates it. The run is over when every rank has a report and, for
// every rank, what was sent to it equals what it received.
//
// The reports may be stale. Take the first message that activated a rank after its report: it was
// sent before its sender's report, so it counts as sent and not as received. Only a message that
// was sent after a report and received before one could make up for it, and its sender would have
// been activated earlier still. Sums over all ranks give no such guarantee. tests/spin has the
// model.

namespace hubwire {

/// One step of a rank's status. Counts are increments, so a report's size does not grow with the
/// job.
struct StatusUpdate {
  enum class Kind : std::uint32_t {
    /// Part of the coming report: `count` more messages went to `target`.
    sent,
    /// The rank is idle, and has received `count` more messages.
    report,
    delete_report,
  };

  std::uint32_t epoch = 0;
  /// Counts a rank's updates from 1, so that they may arrive in any order.
  std::uint32_t sequence_number = 0;
  Kind kind = Kind::sent;
  std::int32_t target = 0;
  std::uint64_t count = 0;
};

/// A rank's side.
class RankStatus {
 public:
  RankStatus(int rank_count, std::uint32_t epoch);

  void count_sent(int target, std::uint64_t messages);
  /// Deletes the report, if there is one.
  void count_received(std::uint64_t messages);
  /// The rank has no work and no unsent output. It reports once all that it sent is acknowledged.
  void report_idle(bool all_acknowledged);

  /// Updates for the status server. The caller removes those that it sends.
  std::vector<StatusUpdate>& get_unsent_updates() { return unsent_updates_; }

 private:
  void add_update(StatusUpdate::Kind kind, int target, std::uint64_t count);

  std::uint32_t epoch_;
  std::uint32_t serial_ = 0;
  bool is_reported_ = false;
  // Since the last report.
  std::vector<std::uint64_t> sent_;
  std::vector<int> targets_;
  std::uint64_t received_ = 0;
  std::vector<StatusUpdate> unsent_updates_;
};

/// Keeps the ranks' reports, for the master to read as one snapshot.
class StatusServer {
 public:
  StatusServer(int rank_count, std::uint32_t epoch);

  /// Throws RunError for an update that no rank of this epoch can have sent.
  void apply_update(int rank, const StatusUpdate& update);
  /// Whether the master may order termination.
  bool is_quiescent() const { return unreported_count_ == 0 && unbalanced_count_ == 0; }

 private:
  struct Record {
    std::uint32_t update_count = 0;
    std::uint32_t last_sequence_number = 0;
    bool is_last_report = false;
    /// Sent to this rank, minus received by it.
    std::uint64_t balance = 0;

    bool has_report() const { return is_last_report && update_count == last_sequence_number; }
  };

  void add_to_balance(int rank, std::uint64_t change);

  std::uint32_t epoch_;
  std::vector<Record> records_;
  int unreported_count_;
  int unbalanced_count_ = 0;
};

}  // namespace hubwire
