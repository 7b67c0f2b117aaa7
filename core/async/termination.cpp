#include "core/async/termination.hpp"

#include <fmt/format.h>

#include <utility>

#include "platform/error.hpp"

namespace hubwire {

RankStatus::RankStatus(int rank_count, std::uint32_t epoch) : epoch_(epoch), sent_(rank_count) {}

void RankStatus::count_sent(int target, std::uint64_t messages) {
  if (messages == 0) return;
  if (is_reported_) throw std::logic_error("a rank sent a message while it was reported idle");
  if (sent_[target] == 0) targets_.push_back(target);
  sent_[target] += messages;
}

void RankStatus::count_received(std::uint64_t messages) {
  received_ += messages;
  if (std::exchange(is_reported_, false)) add_update(StatusUpdate::Kind::delete_report, 0, 0);
}

void RankStatus::report_idle(bool all_acknowledged) {
  if (is_reported_ || !all_acknowledged) return;
  for (const int target : targets_) {
    add_update(StatusUpdate::Kind::sent, target, std::exchange(sent_[target], 0));
  }
  targets_.clear();
  add_update(StatusUpdate::Kind::report, 0, std::exchange(received_, 0));
  is_reported_ = true;
}

void RankStatus::add_update(StatusUpdate::Kind kind, int target, std::uint64_t count) {
  unsent_updates_.push_back({epoch_, ++serial_, kind, target, count});
}

StatusServer::StatusServer(int rank_count, std::uint32_t epoch)
    : epoch_(epoch), records_(rank_count), unreported_count_(rank_count) {}

void StatusServer::apply_update(int rank, const StatusUpdate& update) {
  if (update.epoch != epoch_ || update.kind > StatusUpdate::Kind::delete_report ||
      update.target < 0 || std::cmp_greater_equal(update.target, records_.size())) {
    throw RunError(
        fmt::format("rank {} sent an invalid status in epoch {}: epoch {}, kind {}, target {}",
                    rank, epoch_, update.epoch, static_cast<int>(update.kind), update.target));
  }
  Record& record = records_[rank];
  const bool had_report = record.has_report();
  ++record.update_count;
  if (static_cast<std::int32_t>(update.sequence_number - record.last_sequence_number) > 0) {
    record.last_sequence_number = update.sequence_number;
    record.is_last_report = update.kind == StatusUpdate::Kind::report;
  }
  unreported_count_ += static_cast<int>(had_report) - static_cast<int>(record.has_report());
  if (update.kind == StatusUpdate::Kind::sent) add_to_balance(update.target, update.count);
  if (update.kind == StatusUpdate::Kind::report) add_to_balance(rank, -update.count);
}

void StatusServer::add_to_balance(int rank, std::uint64_t change) {
  std::uint64_t& balance = records_[rank].balance;
  unbalanced_count_ += static_cast<int>(balance + change != 0) - static_cast<int>(balance != 0);
  balance += change;
}

}  // namespace hubwire
