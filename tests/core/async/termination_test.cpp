// Drives the termination state machines through seeded schedules. Data and acks (the data plane)
// and reports, deletes and orders (the control plane) are each delayed by a random time, and so
// overtake one another. Only the data plane holds back what belongs to a later epoch.
#include "core/async/termination.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <random>

#include "platform/error.hpp"

namespace hubwire {
namespace {

/// The real protocol, and variants that the simulator builds around the same RankStatus.
enum class Protocol {
  real,
  totals,
  totals_confirmed_read_one_by_one,
  totals_confirmed_snapshot,
  reports_with_unsent_output,
  no_epochs,
};

enum class Outcome { correct, stopped_early, hung };

/// A status server that keeps only each rank's sent count minus its received count.
class TotalsServer {
 public:
  explicit TotalsServer(int ranks) : ranks_(ranks) {}

  void apply_update(int rank, const StatusUpdate& update) {
    Totals& totals = ranks_[rank];
    totals.out_of_order[update.sequence_number] = update;
    while (const auto next = totals.out_of_order.extract(totals.applied_count + 1)) {
      ++totals.applied_count;
      const StatusUpdate& in_order = next.mapped();
      totals.has_report = in_order.kind == StatusUpdate::Kind::report;
      totals.surplus += totals.has_report ? -in_order.count : in_order.count;
    }
  }

  /// Reads the next rank's report. True when a whole pass has found reports that balance.
  bool read_next() {
    const Totals& totals = ranks_[cursor_];
    sum_ += totals.surplus;
    if (totals.has_report && ++cursor_ < ranks_.size()) return false;
    const bool is_balanced = totals.has_report && sum_ == 0;
    cursor_ = sum_ = 0;
    return is_balanced;
  }

  bool read_all() {
    bool is_balanced = read_next();
    while (cursor_ != 0) is_balanced = read_next();
    return is_balanced;
  }

 private:
  struct Totals {
    std::map<std::uint32_t, StatusUpdate> out_of_order;
    std::uint32_t applied_count = 0;
    bool has_report = false;
    std::uint64_t surplus = 0;
  };

  std::vector<Totals> ranks_;
  std::size_t cursor_ = 0;
  std::uint64_t sum_ = 0;
};

class Simulator {
 public:
  Simulator(Protocol protocol, int ranks, unsigned seed)
      : protocol_(protocol), rank_count_(ranks), rng_(seed) {
    ranks_.assign(ranks, {RankStatus(ranks, 0)});
  }

  Outcome run() {
    for (int rank = 0; rank < rank_count_; ++rank) begin_epoch(rank);
    if (protocol_ == Protocol::totals_confirmed_read_one_by_one) poll_totals();
    while (!events_.empty() && !stopped_early_) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    if (stopped_early_) return Outcome::stopped_early;
    return finished_count_ == rank_count_ ? Outcome::correct : Outcome::hung;
  }

 private:
  static constexpr std::uint32_t kEpochCount = 3;

  struct Rank {
    RankStatus status;
    std::uint32_t epoch = 0;
    int active_count = 0;
    int unsent_count = 0;
    int unacknowledged_count = 0;
    /// Arrivals from a later epoch, which the rings hold back.
    std::vector<std::function<void()>> deferred;
  };

  /// Delays span three orders of magnitude.
  void schedule(std::function<void()> event) {
    const double delay = std::exp(std::uniform_real_distribution<>(0, 7)(rng_));
    events_.emplace(now_ + delay, std::move(event));
  }

  void deliver_event(int rank, std::uint32_t epoch, const std::function<void()>& event) {
    if (epoch > ranks_[rank].epoch && protocol_ != Protocol::no_epochs) {
      ranks_[rank].deferred.push_back(event);
    } else if (epoch != ranks_[rank].epoch) {
      stopped_early_ = true;
    } else {
      event();
    }
  }

  void begin_epoch(int rank) {
    Rank& self = ranks_[rank];
    self.status = RankStatus(rank_count_, self.epoch);
    if (rank == 0) {
      server_ = StatusServer(rank_count_, self.epoch);
      totals_ = TotalsServer(rank_count_);
      is_ordered_ = false;
    }
    if (rank == 0 || rng_() % 4 == 0) {
      ++unfinished_counts_[self.epoch];
      activate(rank);
    }
    for (const auto& event : std::exchange(self.deferred, {})) event();
    report_if_idle(rank);
  }

  void activate(int rank) {
    ++ranks_[rank].active_count;
    schedule([this, rank] {
      Rank& self = ranks_[rank];
      for (auto more = rng_() % 4; more > 0 && produced_counts_[self.epoch] < 4 * rank_count_;
           --more) {
        ++produced_counts_[self.epoch];
        ++unfinished_counts_[self.epoch];
        ++self.unsent_count;
        schedule([this, rank] { send(rank); });
      }
      --self.active_count;
      --unfinished_counts_[self.epoch];
      report_if_idle(rank);
    });
  }

  void send(int rank) {
    Rank& self = ranks_[rank];
    const int target = static_cast<int>((rank + 1 + rng_() % (rank_count_ - 1)) % rank_count_);
    // A rank that has reported too early deletes the report before it sends.
    if (protocol_ == Protocol::reports_with_unsent_output) self.status.count_received(0);
    self.status.count_sent(target, 1);
    --self.unsent_count;
    ++self.unacknowledged_count;
    schedule([this, rank, target, epoch = self.epoch] {
      deliver_event(target, epoch, [this, rank, target] { receive(target, rank); });
    });
    report_if_idle(rank);
  }

  void receive(int rank, int sender) {
    ranks_[rank].status.count_received(1);
    if (rng_() % 4 == 0) {
      --unfinished_counts_[ranks_[rank].epoch];
    } else {
      activate(rank);
    }
    report_if_idle(rank);
    schedule([this, sender] {
      --ranks_[sender].unacknowledged_count;
      report_if_idle(sender);
    });
  }

  /// Lets the rank report if it is idle, and sends its updates.
  void report_if_idle(int rank) {
    Rank& self = ranks_[rank];
    if (self.epoch == kEpochCount) return;
    if (self.active_count == 0 &&
        (self.unsent_count == 0 || protocol_ == Protocol::reports_with_unsent_output)) {
      self.status.report_idle(self.unacknowledged_count == 0);
    }
    // Updates that take no time stand for a delete that is confirmed before the ack.
    const bool is_confirmed = protocol_ == Protocol::totals_confirmed_snapshot ||
                              protocol_ == Protocol::totals_confirmed_read_one_by_one;
    for (const StatusUpdate& update : std::exchange(self.status.get_unsent_updates(), {})) {
      if (is_confirmed) {
        deliver_event(0, update.epoch, [this, rank, update] { apply_status_update(rank, update); });
        continue;
      }
      schedule([this, rank, update] {
        mailbox_.emplace_back(rank, update);
        read_mailbox();
      });
    }
    if (rank == 0) read_mailbox();
  }

  /// As in AsyncChannel, the master reads only while its rank is idle, and stops at the order. An
  /// update of another epoch would make the server throw.
  void read_mailbox() {
    while (!mailbox_.empty() && !is_ordered_ && ranks_[0].active_count == 0) {
      const auto [rank, update] = mailbox_.front();
      mailbox_.pop_front();
      apply_status_update(rank, update);
    }
  }

  void apply_status_update(int rank, const StatusUpdate& update) {
    server_.apply_update(rank, update);
    totals_.apply_update(rank, update);
    if (protocol_ == Protocol::totals || protocol_ == Protocol::totals_confirmed_snapshot) {
      if (totals_.read_all()) order_termination();
    } else if (protocol_ != Protocol::totals_confirmed_read_one_by_one && server_.is_quiescent()) {
      order_termination();
    }
  }

  void poll_totals() {
    if (totals_.read_next()) order_termination();
    if (finished_count_ < rank_count_) schedule([this] { poll_totals(); });
  }

  void order_termination() {
    if (std::exchange(is_ordered_, true)) return;
    stopped_early_ = stopped_early_ || unfinished_counts_[ranks_[0].epoch] > 0;
    for (int rank = 0; rank < rank_count_; ++rank) {
      schedule([this, rank] {
        if (++ranks_[rank].epoch < kEpochCount) return begin_epoch(rank);
        ++finished_count_;
      });
    }
  }

  Protocol protocol_;
  int rank_count_;
  std::mt19937 rng_;
  std::multimap<double, std::function<void()>> events_;
  double now_ = 0;
  std::vector<Rank> ranks_;
  std::deque<std::pair<int, StatusUpdate>> mailbox_;
  StatusServer server_{0, 0};
  TotalsServer totals_{0};
  bool is_ordered_ = false;
  /// Indexed by epoch: messages produced, and messages or activations not yet processed.
  std::map<std::uint32_t, int> produced_counts_;
  std::map<std::uint32_t, int> unfinished_counts_;
  int finished_count_ = 0;
  bool stopped_early_ = false;
};

/// HUBWIRE_SCHEDULES overrides the default, for a longer search.
unsigned get_schedule_count() {
  const char* requested = std::getenv("HUBWIRE_SCHEDULES");
  return requested ? std::stoul(requested) : 500;
}

TEST(Termination, NoScheduleStopsEarlyOrHangs) {
  for (unsigned seed = 0; seed < get_schedule_count(); ++seed) {
    const int ranks = seed % 500 == 0 ? 1024 : seed % 50 == 0 ? 64 : 2 + static_cast<int>(seed % 7);
    ASSERT_EQ(Simulator(Protocol::real, ranks, seed).run(), Outcome::correct) << "seed " << seed;
  }
}

bool can_stop_early(Protocol protocol, unsigned schedule_count) {
  for (unsigned seed = 0; seed < schedule_count; ++seed) {
    if (Simulator(protocol, 3, seed).run() == Outcome::stopped_early) return true;
  }
  return false;
}

TEST(Termination, SimulatorDetectsUnsafeVariants) {
  EXPECT_TRUE(can_stop_early(Protocol::totals, 20'000));
  EXPECT_TRUE(can_stop_early(Protocol::totals_confirmed_read_one_by_one, 20'000));
  EXPECT_TRUE(can_stop_early(Protocol::reports_with_unsent_output, 20'000));
  EXPECT_TRUE(can_stop_early(Protocol::no_epochs, 20'000));
}

TEST(Termination, SimulatorAcceptsConfirmedSnapshotVariant) {
  EXPECT_FALSE(can_stop_early(Protocol::totals_confirmed_snapshot, get_schedule_count()));
}

TEST(Termination, RankReportsAfterAcksAndDeletesOnReceipt) {
  RankStatus status(2, 0);
  status.count_sent(1, 5);
  status.report_idle(/*all_acknowledged=*/false);
  EXPECT_TRUE(status.get_unsent_updates().empty());
  status.report_idle(/*all_acknowledged=*/true);
  status.count_received(1);
  std::vector<StatusUpdate::Kind> kinds;
  for (const StatusUpdate& update : status.get_unsent_updates()) kinds.push_back(update.kind);
  using enum StatusUpdate::Kind;
  EXPECT_EQ(kinds, std::vector({sent, report, delete_report}));
}

TEST(Termination, ServerRejectsInvalidUpdates) {
  StatusServer server(2, 7);
  EXPECT_THROW(server.apply_update(1, {.epoch = 6, .sequence_number = 1}), RunError);
  EXPECT_THROW(server.apply_update(1, {.epoch = 7, .sequence_number = 1, .target = 2}), RunError);
  EXPECT_THROW(server.apply_update(1, {.epoch = 7, .sequence_number = 1, .target = -1}), RunError);
}

}  // namespace
}  // namespace hubwire
