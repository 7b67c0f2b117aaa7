#include "transport/communicator.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "platform/stopwatch.hpp"
#include "platform/thread_pool.hpp"
#include "platform/work_span_profiler.hpp"
#include "transport/communicator_state.hpp"
#include "transport/control/control_plane.hpp"
#include "transport/fabric/data_plane.hpp"
#include "transport/polling_backoff.hpp"

namespace hubwire {
namespace {

static_assert(Communicator::kMaxSummaryBytes == Rings::kMaxTrailerBytes);

/// A wait without progress for this long returns pending credits and is reported as a stall.
constexpr double kStallSeconds = 0.05;

void validate_units(Bytes bytes, std::size_t unit_bytes) {
  if (unit_bytes == 0 || unit_bytes > Communicator::kMaxUnitBytes ||
      bytes.size() % unit_bytes != 0) {
    throw std::invalid_argument(
        fmt::format("unit_bytes is {}, but must be from 1 to {} and divide the send's {} bytes",
                    unit_bytes, Communicator::kMaxUnitBytes, bytes.size()));
  }
}

}  // namespace

Mailbox& Communicator::State::get_mailbox() {
  return control == nullptr ? local_mailbox : control->get_mailbox();
}

bool Communicator::State::poll() {
  if (!rings) return false;
  control->check_failure();
  if (!is_discarding) pool->check_cancelled();
  const bool has_progressed = rings->poll([&](const Batch& batch) {
    if (!on_batch) {
      throw RunError(fmt::format("rank {} sent a batch after its round ended", batch.sender));
    }
    if (!batch.data.empty()) on_batch(batch.sender, batch.data);
    if (batch.trailer) on_trailer(batch.sender, *batch.trailer);
  });
  if (is_discarding) rings->return_credits();
  if (has_progressed) control->report_progress();
  return has_progressed;
}

void Communicator::State::wait_until(absl::FunctionRef<bool()> is_done) {
  if (is_done()) return;
  if (!rings) throw std::logic_error("a job of one rank waits for another rank");
  const Stopwatch waiting;
  WorkSpanProfiler* const profiler = WorkSpanProfiler::get_current();
  PollingBackoff backoff(pool->is_oversubscribed());
  for (double cpu_seconds = profiler != nullptr ? get_thread_cpu_seconds() : 0;;) {
    const bool has_progressed = poll();
    if (is_done()) break;
    if (has_progressed) {
      backoff.reset();
    } else if (backoff.pause() > kStallSeconds) {
      rings->return_credits();
      control->report_waiting_for(rings->find_lagging_peer().value_or(rank));
    }
    if (profiler != nullptr) {
      const double previous_seconds = std::exchange(cpu_seconds, get_thread_cpu_seconds());
      if (!has_progressed) profiler->add_idle_seconds(cpu_seconds - previous_seconds);
    }
  }
  control->report_progress();
  traffic.seconds_waiting += waiting.seconds();
}

/// A large send avoids the copy into the send buffer, and waits for its writes to complete instead.
void Communicator::State::send(int peer, Bytes bytes, std::size_t unit_bytes) {
  const auto is_flushed = [&] { return rings->is_flushed(); };
  bool has_used_zero_copy = false;
  try {
    while (!bytes.empty()) {
      const bool is_zero_copy = rings->should_send_zero_copy(bytes.size());
      has_used_zero_copy = has_used_zero_copy || is_zero_copy;
      wait_until([&] {
        const std::size_t sent_bytes = is_zero_copy ? rings->send_zero_copy(peer, bytes, unit_bytes)
                                                    : rings->append(peer, bytes, unit_bytes);
        bytes = bytes.subspan(sent_bytes);
        return sent_bytes > 0;
      });
    }
    if (has_used_zero_copy) wait_until(is_flushed);
  } catch (const RmaError&) {
    throw;
  } catch (...) {
    // Recovery polls the endpoint again, which must then no longer refer to the caller's memory.
    if (has_used_zero_copy && is_in_section) {
      start_discarding();
      wait_until(is_flushed);
    }
    throw;
  }
}

/// Nothing polls the endpoint while this rank computes, so its writes must complete first.
void Communicator::State::end_phase() {
  if (rings) wait_until([&] { return rings->is_flushed(); });
  on_batch = nullptr;
  on_trailer = nullptr;
}

Communicator::Communicator() : state_(std::make_unique<State>()) {}

Communicator::Communicator(ThreadPool& pool) : Communicator() { state_->pool = &pool; }

Communicator::Communicator(ControlPlane& control, DataPlane& data_plane, ThreadPool& pool)
    : Communicator(pool) {
  State& state = *state_;
  state.rank = control.rank();
  state.size = control.size();
  state.control = &control;
  state.data_plane = &data_plane;
  state.rings.emplace(data_plane, state.rank, state.size);
  state.summaries.resize(state.size);
  state.tree = RankTreeNode(state.rank, state.size);
  control.set_cancel_handler([&state](int section_id) { state.cancel_section(section_id); });
}

Communicator::~Communicator() {
  if (state_->control != nullptr) state_->control->set_cancel_handler(nullptr);
}

int Communicator::rank() const { return state_->rank; }
int Communicator::size() const { return state_->size; }

const Traffic& Communicator::traffic() const {
  if (size() > 1) state_->traffic.bytes_to = state_->rings->get_bytes_sent();
  return state_->traffic;
}

void Communicator::wait_for_fabric() const {
  if (size() > 1) state_->data_plane->wait_until_open();
}

const std::string& Communicator::provider() const {
  static const std::string none = "none";
  return size() == 1 ? none : state_->data_plane->wait_until_open().provider;
}

std::string Communicator::describe_network() const {
  return size() == 1 ? provider() : state_->data_plane->wait_until_open().describe();
}

void Communicator::send(int peer, Bytes bytes, std::size_t unit_bytes) {
  validate_units(bytes, unit_bytes);
  if (bytes.empty()) return;
  if (peer == rank()) return state_->on_batch(peer, bytes);
  Traffic& traffic = state_->traffic;
  const Stopwatch elapsed;
  const double previous_waiting_seconds = traffic.seconds_waiting;
  state_->send(peer, bytes, unit_bytes);
  traffic.seconds_sending +=
      elapsed.seconds() - (traffic.seconds_waiting - previous_waiting_seconds);
}

void Communicator::send_control_message(int rank, int channel, Bytes body) {
  if (rank < 0 || rank >= size() || channel < 0 || body.size() > ControlMessage::kMaxBytes) {
    throw std::invalid_argument(
        fmt::format("invalid control message: rank {} of {}, channel {}, {} bytes of at most {}",
                    rank, size(), channel, body.size(), ControlMessage::kMaxBytes));
  }
  const std::string_view text(reinterpret_cast<const char*>(body.data()), body.size());
  if (rank == state_->rank) return state_->get_mailbox().push(channel, {rank, std::string(text)});
  state_->control->send_message(rank, channel, text);
}

std::optional<ControlMessage> Communicator::try_receive_control_message(int channel) {
  return state_->get_mailbox().try_pop(channel);
}

ControlMessage Communicator::receive_control_message(int channel) {
  std::optional<ControlMessage> message;
  wait_until([&] { return (message = try_receive_control_message(channel)).has_value(); });
  return std::move(*message);
}

ControlMessage Communicator::wait_for_control_message(int channel) {
  return size() == 1 ? receive_control_message(channel)
                     : state_->control->wait_for_message(channel);
}

std::uint32_t Communicator::begin_epoch(Receiver on_batch) {
  state_->on_batch = std::move(on_batch);
  state_->on_trailer = [](int sender, Bytes) {
    throw RunError(fmt::format("rank {} ended a round during an asynchronous epoch", sender));
  };
  if (size() == 1) return 0;
  state_->rings->set_phase({state_->rings->get_phase().epoch + 1, 0});
  return state_->rings->get_phase().epoch;
}

std::size_t Communicator::try_send(int peer, Bytes bytes, std::size_t unit_bytes) {
  validate_units(bytes, unit_bytes);
  if (peer == rank()) {
    send(peer, bytes, unit_bytes);
    return bytes.size();
  }
  const Stopwatch elapsed;
  const std::size_t sent_bytes = state_->rings->append(peer, bytes, unit_bytes);
  state_->rings->flush_batch(peer);
  if (sent_bytes < bytes.size()) state_->control->report_waiting_for(peer);
  state_->traffic.seconds_sending += elapsed.seconds();
  return sent_bytes;
}

void Communicator::poll() { state_->poll(); }

void Communicator::acknowledge() {
  if (size() > 1) state_->rings->return_credits();
}

bool Communicator::is_acknowledged() const {
  return size() == 1 || state_->rings->is_acknowledged();
}
void Communicator::wait_until(absl::FunctionRef<bool()> is_done) { state_->wait_until(is_done); }
void Communicator::end_epoch() { state_->end_phase(); }

void Communicator::leave() {
  if (size() == 1) return;
  wait_for_fabric();
  // Once all credits have been returned as well, the waits that follow write nothing.
  begin_exchange([](int, Bytes) {});
  finish_exchange({}, [](std::span<std::byte>, Bytes) {});
  wait_until([&] {
    acknowledge();
    return is_acknowledged() && state_->rings->is_flushed();
  });
  state_->control->leave();
  wait_until([&] { return state_->control->have_all_left(); });
}

}  // namespace hubwire
