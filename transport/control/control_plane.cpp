#include "transport/control/control_plane.hpp"

#include <utility>

#include "platform/thread_pool.hpp"
#include "transport/control/control_service.hpp"

namespace hubwire {
namespace {

// No rank can send its next request before all requests of this collective have been received.
constexpr int kRequestChannel = -2;
constexpr int kReplyChannel = -3;

}  // namespace

ControlPlane::ControlPlane(int rank, JobCredentials credentials, double heartbeat_timeout_seconds,
                           FailureHandler on_failure)
    : service_(std::make_unique<ControlService>(
          rank, std::move(credentials), heartbeat_timeout_seconds, std::move(on_failure))) {}

ControlPlane::~ControlPlane() = default;

int ControlPlane::rank() const { return service_->rank; }
int ControlPlane::size() const { return service_->credentials.rank_count; }
const JobCredentials& ControlPlane::get_credentials() const { return service_->credentials; }
const std::string& ControlPlane::get_local_address() const { return service_->local_address; }
double ControlPlane::get_heartbeat_timeout() const { return service_->timeout_seconds; }
bool ControlPlane::has_joined(int rank) const { return service_->has_joined[rank]; }
Mailbox& ControlPlane::get_mailbox() { return service_->mailbox; }

void ControlPlane::send_message(int rank, int channel, std::string_view body) {
  service_->submit({.kind = ControlHeader::Kind::application,
                    .source = service_->rank,
                    .destination = rank,
                    .argument = channel},
                   body);
}

ControlMessage ControlPlane::wait_for_message(int channel) {
  std::optional<ControlMessage> message = get_mailbox().wait_and_pop(channel);
  if (!message) throw Cancelled();
  return std::move(*message);
}

std::string ControlPlane::gather_and_scatter(std::string_view request, Coordinator coordinate,
                                             std::optional<Waiter> waiter) {
  const auto receive = [&](int channel) {
    if (!waiter) return wait_for_message(channel);
    std::optional<ControlMessage> message;
    (*waiter)([&] {
      if (!message) message = get_mailbox().try_pop(channel);
      return message.has_value();
    });
    return std::move(*message);
  };
  if (rank() != 0) {
    send_message(0, kRequestChannel, request);
    return receive(kReplyChannel).body;
  }
  std::vector<std::string> requests(size());
  requests[0] = request;
  for (int received_count = 1; received_count < size(); ++received_count) {
    ControlMessage message = receive(kRequestChannel);
    requests[message.sender] = std::move(message.body);
  }
  std::vector<std::string> replies = coordinate(std::move(requests));
  for (int peer = 1; peer < size(); ++peer) send_message(peer, kReplyChannel, replies.at(peer));
  return std::move(replies.at(0));
}

std::string ControlPlane::gather_and_broadcast(
    std::string_view request, absl::FunctionRef<std::string(std::vector<std::string>)> reduce,
    std::optional<Waiter> waiter) {
  const auto coordinate = [&](std::vector<std::string> requests) {
    return std::vector<std::string>(size(), reduce(std::move(requests)));
  };
  return gather_and_scatter(request, coordinate, std::move(waiter));
}

void ControlPlane::barrier(std::optional<Waiter> waiter) {
  gather_and_scatter(
      "", [](std::vector<std::string> requests) { return requests; }, std::move(waiter));
}

void ControlPlane::broadcast_cancel(int section_id) {
  service_->submit({.kind = ControlHeader::Kind::cancel, .source = rank(), .argument = section_id},
                   {});
}

void ControlPlane::set_cancel_handler(std::function<void(int)> handler) {
  const std::scoped_lock lock(service_->cancel_mutex);
  service_->on_cancel = std::move(handler);
  if (service_->on_cancel) service_->on_cancel(service_->last_cancelled_section_id);
}

void ControlPlane::fail(Failure failure) { service_->submit_failure(std::move(failure)); }

void ControlPlane::check_failure() const {
  if (service_->has_failed) throw Cancelled();
}

void ControlPlane::report_waiting_for(int peer) {
  service_->awaited_peer.store(peer, std::memory_order_relaxed);
}

void ControlPlane::report_progress() {
  service_->has_progressed.store(true, std::memory_order_relaxed);
}

void ControlPlane::leave() {
  service_->submit({.kind = ControlHeader::Kind::done, .source = rank()}, {});
}

bool ControlPlane::have_all_left() const { return service_->have_all_left; }

}  // namespace hubwire
