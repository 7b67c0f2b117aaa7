#include "transport/control/control_service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <asio/ip/host_name.hpp>
#include <asio/post.hpp>
#include <chrono>
#include <utility>

#include "platform/error.hpp"

namespace hubwire {
namespace {

using asio::ip::tcp;
using MessageKind = ControlHeader::Kind;

// Timeouts count heartbeats, not clock time, so a job that is suspended as a whole can resume.
constexpr int kHeartbeatsPerTimeout = 10;
constexpr int kJoinTimeoutFactor = 8;
constexpr std::size_t kMaxUnauthenticatedLinks = 64;
constexpr auto kLingerTime = std::chrono::milliseconds(500);

std::chrono::nanoseconds to_duration(double seconds) {
  return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

}  // namespace

ControlService::ControlService(int own_rank, JobCredentials job_credentials,
                               double heartbeat_timeout_seconds,
                               ControlPlane::FailureHandler on_failure)
    : rank(own_rank),
      timeout_seconds(heartbeat_timeout_seconds),
      credentials(std::move(job_credentials)),
      has_joined(credentials.rank_count),
      on_failure_(std::move(on_failure)),
      peers_(credentials.rank_count) {
  handlers_.on_message = [this](ControlLink& link, const ControlHeader& header, std::string body) {
    link.peer ? route_message(header, std::move(body)) : authenticate_peer(link, header, body);
  };
  handlers_.on_disconnect = [this](ControlLink& link, std::string_view cause) {
    if (link.peer) handle_lost_rank(*link.peer, cause);
  };
  peers_[rank].host = asio::ip::host_name();
  is_master() ? listen() : connect_to_master();
  schedule_heartbeat();
  thread_ = std::thread([this] { run_event_loop(); });
}

ControlService::~ControlService() {
  io_.stop();
  thread_.join();
}

void ControlService::submit(const ControlHeader& header, std::string_view body) {
  asio::post(io_, [this, header, body = std::string(body)]() mutable {
    route_message(header, std::move(body));
  });
}

void ControlService::submit_failure(Failure failure) {
  if (!is_master()) {
    return submit({.kind = MessageKind::abort, .source = rank, .argument = failure.exit_status},
                  failure.message);
  }
  asio::post(io_, [this, failure = std::move(failure)] { abort_job(failure); });
}

std::string ControlService::describe_rank(int peer) const {
  const std::string& host = peers_[peer].host;
  return fmt::format("rank {}{}{}", peer, host.empty() ? "" : " on ", host);
}

void ControlService::run_event_loop() {
  const auto is_connected = [](const Peer& peer) { return peer.link && peer.link->is_open(); };
  try {
    io_.run();
    // The master's final message must arrive, so it lets the workers close their connections first.
    io_.restart();
    const auto deadline = std::chrono::steady_clock::now() + kLingerTime;
    io_.poll();
    while (is_master() && has_ended() && std::ranges::any_of(peers_, is_connected) &&
           io_.run_one_until(deadline) > 0) {
    }
  } catch (const std::exception& error) {
    abort_job({fmt::format("{}: {}", describe_rank(rank), error.what())});
  }
}

void ControlService::listen() {
  try {
    acceptor_ = tcp::acceptor(io_, {asio::ip::make_address(credentials.address), 0});
  } catch (const std::system_error& error) {
    throw RunError(fmt::format("cannot listen at {}: {}", credentials.address, error.what()));
  }
  fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
  credentials.port = acceptor_.local_endpoint().port();
  local_address = credentials.address;
  accept_next();
}

void ControlService::accept_next() {
  acceptor_.async_accept([this](asio::error_code error, tcp::socket socket) {
    if (!acceptor_.is_open()) return;
    if (error == asio::error::no_descriptors) throw std::system_error(error, "cannot accept");
    if (!error) {
      std::erase_if(unauthenticated_links_,
                    [](const Link& link) { return link->peer || !link->is_open(); });
      if (unauthenticated_links_.size() >= kMaxUnauthenticatedLinks + peers_.size()) {
        unauthenticated_links_.front()->close();
      }
      unauthenticated_links_.push_back(open_link(std::move(socket)));
    }
    accept_next();
  });
}

void ControlService::connect_to_master() {
  tcp::socket socket(io_);
  asio::error_code result = asio::error::timed_out;
  socket.async_connect(
      {asio::ip::make_address(credentials.address), static_cast<std::uint16_t>(credentials.port)},
      [&](asio::error_code error) { result = error; });
  io_.run_for(to_duration(timeout_seconds));
  io_.restart();
  if (result) {
    throw RunError(
        fmt::format("{} cannot reach rank 0 at {} port {}: {}; --interface chooses another network",
                    describe_rank(rank), credentials.address, credentials.port, result.message()));
  }
  local_address = socket.local_endpoint().address().to_string();
  peers_[0] = {open_link(std::move(socket)), credentials.address};
  peers_[0].link->peer = 0;
  const HelloMessage hello{HUBWIRE_VERSION, peers_[rank].host};
  route_message({.kind = MessageKind::hello, .source = rank}, hello.encode(credentials.token));
}

ControlService::Link ControlService::open_link(tcp::socket socket) {
  auto link = std::make_shared<ControlLink>(std::move(socket), credentials.rank_count, handlers_);
  link->read_header();
  return link;
}

void ControlService::authenticate_peer(ControlLink& link, const ControlHeader& header,
                                       std::string_view body) {
  const std::optional<HelloMessage> hello = HelloMessage::decode(body, credentials.token);
  if (!hello || has_failed || header.source <= 0 || header.source >= credentials.rank_count ||
      peers_[header.source].link) {
    return link.close();
  }
  link.peer = header.source;
  peers_[header.source] = {link.shared_from_this(), hello->host};
  has_joined[header.source] = true;
  heartbeats_since_last_join_ = 0;
  if (header.version != ControlHeader::kVersion || hello->release != HUBWIRE_VERSION) {
    abort_job(
        {fmt::format("{} runs hubwire {} (protocol {}) but rank 0 runs {} (protocol {}); "
                     "install the same version on every host",
                     describe_rank(header.source), hello->release, header.version, HUBWIRE_VERSION,
                     ControlHeader::kVersion)});
  }
  if (++joined_count_ < credentials.rank_count) return;
  acceptor_.close();
  for (const Link& other : std::exchange(unauthenticated_links_, {})) {
    if (!other->peer) other->close();
  }
}

void ControlService::route_message(const ControlHeader& header, std::string body) {
  if (header.destination == rank) return handle_message(header, std::move(body));
  if (const Link& link = peers_[is_master() ? header.destination : 0].link) {
    link->send(encode_message(header, body));
  }
}

void ControlService::handle_message(const ControlHeader& header, std::string body) {
  if (header.kind == MessageKind::application) {
    mailbox.push(header.argument, {header.source, std::move(body)});
  } else if (header.kind == MessageKind::heartbeat) {
    peers_[header.source].stalled_on =
        header.argument < credentials.rank_count ? header.argument : kNotStalled;
  } else if (header.kind == MessageKind::abort) {
    abort_job({std::move(body), header.argument});
  } else if (header.kind == MessageKind::cancel) {
    const std::scoped_lock lock(cancel_mutex);
    if (header.argument <= last_cancelled_section_id) return;
    last_cancelled_section_id = header.argument;
    if (is_master()) send_to_neighbors(header);
    if (on_cancel) on_cancel(header.argument);
  } else if (header.kind == MessageKind::done && !has_failed &&
             (!is_master() || ++left_count_ == credentials.rank_count)) {
    if (is_master()) send_to_neighbors(header);
    have_all_left = true;
  }
}

/// The master's neighbors are all the workers; a worker's only neighbor is the master.
void ControlService::send_to_neighbors(ControlHeader header, std::string_view body) {
  header.source = rank;
  const int end = is_master() ? credentials.rank_count : 1;
  for (header.destination = 0; header.destination < end; ++header.destination) {
    if (const Link& link = peers_[header.destination].link)
      link->send(encode_message(header, body));
  }
}

void ControlService::abort_job(const Failure& failure) {
  if (has_failed) return;
  // The handler records the cause before any wait throws Cancelled.
  on_failure_(failure);
  has_failed = true;
  mailbox.close();
  if (is_master()) {
    send_to_neighbors({.kind = MessageKind::abort, .argument = failure.exit_status},
                      failure.message);
  } else if (peers_[0].link) {
    peers_[0].link->close();
  }
}

void ControlService::handle_lost_rank(int peer, std::string_view cause) {
  if (has_ended()) return;
  if (peers_[peer].link) peers_[peer].link->close();
  abort_job({.message = fmt::format("lost {}: {}", describe_rank(peer), cause), .lost_rank = peer});
}

void ControlService::schedule_heartbeat() {
  timer_.expires_after(to_duration(timeout_seconds / kHeartbeatsPerTimeout));
  timer_.async_wait([this](asio::error_code) {
    if (!has_ended()) handle_heartbeat_timer();
    schedule_heartbeat();
  });
}

void ControlService::handle_heartbeat_timer() {
  const int awaited = awaited_peer.exchange(kNotStalled);
  peers_[rank].stalled_on = has_progressed.exchange(false) ? kNotStalled : awaited;
  send_to_neighbors({.kind = MessageKind::heartbeat, .argument = peers_[rank].stalled_on});
  const bool has_join_timed_out =
      is_master() && ++heartbeats_since_last_join_ > kJoinTimeoutFactor * kHeartbeatsPerTimeout;
  for (int peer = 0; peer < credentials.rank_count; ++peer) {
    const Link& link = peers_[peer].link;
    if (link && ++link->missed_heartbeat_count > kHeartbeatsPerTimeout) {
      handle_lost_rank(peer, fmt::format("no heartbeat for {} s", timeout_seconds));
    } else if (!link && peer != rank && has_join_timed_out) {
      handle_lost_rank(peer, fmt::format("it did not join within {} s; if a launcher's other tasks "
                                         "do not run hubwire, add --ranks 1",
                                         kJoinTimeoutFactor * timeout_seconds));
    }
  }
  if (is_master()) detect_stall();
}

void ControlService::detect_stall() {
  const bool are_all_stalled =
      std::ranges::all_of(peers_, [](const Peer& peer) { return peer.stalled_on >= 0; });
  stalled_heartbeat_count_ = are_all_stalled ? stalled_heartbeat_count_ + 1 : 0;
  if (stalled_heartbeat_count_ <= kHeartbeatsPerTimeout) return;
  // The broken link is where the wait-for chain ends or forms a cycle.
  std::string broken_link;
  for (int waiter = 0, step = 0; step < credentials.rank_count; ++step) {
    const int awaited = peers_[waiter].stalled_on;
    if (awaited == waiter && !broken_link.empty()) break;
    if (awaited != waiter) {
      broken_link = fmt::format(": {} receives no acknowledgement from {}", describe_rank(waiter),
                                describe_rank(awaited));
    }
    waiter = awaited != waiter ? awaited : (waiter + 1) % credentials.rank_count;
  }
  abort_job({fmt::format("all ranks are alive but no data has moved for {} s{}", timeout_seconds,
                         broken_link)});
}

}  // namespace hubwire
