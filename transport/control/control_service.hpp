#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "transport/control/control_link.hpp"
#include "transport/control/control_plane.hpp"

namespace hubwire {

/// The control thread behind ControlPlane: connections, routing and heartbeats. Other threads use
/// only the public members.
class ControlService {
 public:
  static constexpr int kNotStalled = -1;

  ControlService(int own_rank, JobCredentials job_credentials, double heartbeat_timeout_seconds,
                 ControlPlane::FailureHandler on_failure);
  ControlService(const ControlService&) = delete;
  ControlService& operator=(const ControlService&) = delete;
  ~ControlService();

  /// A message for this rank is handled like one that was received.
  void submit(const ControlHeader& header, std::string_view body);
  void submit_failure(Failure failure);

  const int rank;
  const double timeout_seconds;
  JobCredentials credentials;
  std::string local_address;
  Mailbox mailbox;
  /// Indexed by rank.
  std::vector<std::atomic<bool>> has_joined;
  // Reset at each heartbeat.
  std::atomic<int> awaited_peer = kNotStalled;
  std::atomic<bool> has_progressed = false;
  std::atomic<bool> has_failed = false;
  std::atomic<bool> have_all_left = false;
  /// Guards the next two.
  std::mutex cancel_mutex;
  int last_cancelled_section_id = 0;
  std::function<void(int)> on_cancel;

 private:
  using Link = std::shared_ptr<ControlLink>;

  struct Peer {
    Link link;
    std::string host;
    int stalled_on = kNotStalled;
  };

  bool is_master() const { return rank == 0; }
  bool has_ended() const { return has_failed || have_all_left; }
  std::string describe_rank(int peer) const;

  void run_event_loop();
  void listen();
  void accept_next();
  void connect_to_master();
  Link open_link(asio::ip::tcp::socket socket);
  void authenticate_peer(ControlLink& link, const ControlHeader& header, std::string_view body);

  void route_message(const ControlHeader& header, std::string body);
  void handle_message(const ControlHeader& header, std::string body);
  void send_to_neighbors(ControlHeader header, std::string_view body = {});
  void abort_job(const Failure& failure);
  void handle_lost_rank(int peer, std::string_view cause);

  void schedule_heartbeat();
  void handle_heartbeat_timer();
  void detect_stall();

  ControlPlane::FailureHandler on_failure_;
  ControlLink::Handlers handlers_;
  asio::io_context io_{1};
  asio::ip::tcp::acceptor acceptor_{io_};
  asio::steady_timer timer_{io_};
  /// Indexed by rank.
  std::vector<Peer> peers_;
  std::vector<Link> unauthenticated_links_;
  int joined_count_ = 1;
  int left_count_ = 0;
  int heartbeats_since_last_join_ = 0;
  int stalled_heartbeat_count_ = 0;
  std::thread thread_;
};

}  // namespace hubwire
