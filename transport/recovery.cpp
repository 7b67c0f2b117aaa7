// The part of Communicator that lets a job continue after an error.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>
#include <string>

#include "platform/thread_pool.hpp"
#include "transport/communicator_state.hpp"
#include "transport/control/control_plane.hpp"
#include "transport/fabric/data_plane.hpp"

namespace hubwire {
namespace {

/// The first character of an encoded outcome, in ascending order of precedence.
enum OutcomeKind : char { kSuccess = '0', kCancellation, kRunError, kInputError };

std::string encode_outcome(const std::exception_ptr& error, int rank) {
  if (!error) return {kSuccess};
  const auto encode_run_error = [&](std::string_view message) {
    return fmt::format("{}rank {}: {}", static_cast<char>(kRunError), rank, message);
  };
  try {
    std::rethrow_exception(error);
  } catch (const Cancelled&) {
    return {kCancellation};
  } catch (const InputError& input_error) {
    return std::string{kInputError} + input_error.what();
  } catch (const std::bad_alloc&) {
    return encode_run_error("out of memory");
  } catch (const std::exception& other) {
    return encode_run_error(other.what());
  } catch (...) {
    return encode_run_error("an unknown error");
  }
}

std::exception_ptr decode_outcome(const std::string& outcome) {
  switch (outcome.at(0)) {
    case kSuccess:
      return nullptr;
    case kCancellation:
      return std::make_exception_ptr(Cancelled());
    case kInputError:
      return std::make_exception_ptr(InputError(outcome.substr(1)));
    default:
      return std::make_exception_ptr(RunError(outcome.substr(1)));
  }
}

/// Each report holds an epoch and an outcome. Returns the highest epoch, and the outcome with the
/// highest precedence from the lowest rank.
std::string merge_reports(const std::vector<std::string>& reports) {
  unsigned long max_epoch = 0;
  std::string outcome{kSuccess};
  for (const std::string& report : reports) {
    const std::vector<std::string> fields = unpack_strings(report);
    max_epoch = std::max(max_epoch, std::stoul(fields.at(0)));
    if (fields.at(1).at(0) > outcome[0]) outcome = fields[1];
  }
  return pack_strings(std::array{std::to_string(max_epoch), outcome});
}

}  // namespace

void Communicator::State::cancel_section(int section_id) {
  const std::scoped_lock lock(section_mutex);
  cancelled_section_id = section_id;
  if (is_in_section && section_id == current_section_id && pool != nullptr) pool->cancel();
}

void Communicator::State::start_discarding() {
  is_discarding = true;
  rings->set_discarding(true);
}

/// Empties the rings and starts a new epoch on all ranks. Returns the job's error, or null.
std::exception_ptr Communicator::State::recover(const std::exception_ptr& error) {
  data_plane->wait_until_open();
  start_discarding();
  for (int peer = 0; peer < size; ++peer) rings->flush_batch(peer);
  wait_until([&] { return rings->is_acknowledged() && rings->is_flushed(); });
  const auto wait = [&](absl::FunctionRef<bool()> is_done) { wait_until(is_done); };
  const std::vector<std::string> merged = unpack_strings(control->gather_and_broadcast(
      pack_strings(
          std::array{std::to_string(rings->get_phase().epoch), encode_outcome(error, rank)}),
      merge_reports, wait));

  // Every batch has now been acknowledged, and every earlier control message has arrived.
  is_discarding = false;
  rings->set_discarding(false);
  rings->set_phase({static_cast<std::uint32_t>(std::stoul(merged.at(0)) + 1), 0});
  for (Summary& summary : summaries) summary.size.reset();
  std::exception_ptr job_error = decode_outcome(merged.at(1));
  if (job_error) get_mailbox().clear_from(0);
  // No rank may send while another is still discarding.
  control->barrier();
  return job_error;
}

void Communicator::run_recoverable(absl::FunctionRef<void()> body) {
  State& state = *state_;
  {
    const std::scoped_lock lock(state.section_mutex);
    state.is_in_section = true;
    if (++state.current_section_id == state.cancelled_section_id) state.pool->cancel();
  }
  std::exception_ptr error;
  try {
    body();
  } catch (const RmaError&) {
    throw;
  } catch (...) {
    error = std::current_exception();
    interrupt();
  }
  {
    const std::scoped_lock lock(state.section_mutex);
    state.is_in_section = false;
    if (state.pool != nullptr) state.pool->clear_cancellation();
  }
  state.on_batch = nullptr;
  state.on_trailer = nullptr;
  if (size() > 1) {
    // A failure of the whole job also cancels the pool, and must not be forgotten.
    state.control->check_failure();
    error = state.recover(error);
  } else if (error) {
    state.local_mailbox.clear_from(0);
  }
  if (error) std::rethrow_exception(error);
}

void Communicator::interrupt() {
  std::unique_lock lock(state_->section_mutex);
  if (!state_->is_in_section) return;
  const int section_id = state_->current_section_id;
  lock.unlock();
  size() == 1 ? state_->cancel_section(section_id) : state_->control->broadcast_cancel(section_id);
}

}  // namespace hubwire
