// Random bytes and wrong tokens on the ports that this process itself has opened.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <deque>
#include <future>
#include <random>

#include "transport/collectives/collectives.hpp"
#include "transport/control/control_plane.hpp"
#include "transport/launch/host.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// A connection to a loopback port, which sends its payload and stays open.
class UnauthenticatedPeer {
 public:
  UnauthenticatedPeer(int port, std::string_view payload)
      : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    send(socket_, payload.data(), payload.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
  UnauthenticatedPeer(const UnauthenticatedPeer&) = delete;
  UnauthenticatedPeer& operator=(const UnauthenticatedPeer&) = delete;
  ~UnauthenticatedPeer() { close(socket_); }

  bool is_disconnected_without_reply() const {
    char reply = 0;
    return recv(socket_, &reply, 1, 0) <= 0;
  }

 private:
  int socket_;
};

std::string make_random_bytes(std::size_t bytes) {
  std::mt19937 rng(bytes);
  std::string text(bytes, 0);
  std::ranges::generate(text, [&] { return static_cast<char>(rng()); });
  return text;
}

std::string encode_hello(int rank, std::string_view token) {
  return encode_message({.kind = ControlHeader::Kind::hello, .source = rank},
                        HelloMessage{"9.9", "elsewhere"}.encode(token));
}

TEST(UnauthenticatedPeers, AreDisconnectedWithoutAffectingTheControlPlane) {
  const auto fail_test = [](const Failure& failure) { ADD_FAILURE() << failure.message; };
  ControlPlane master(0, JobCredentials::generate(kLoopbackAddress, 2), 60, fail_test);
  const JobCredentials credentials = master.get_credentials();
  for (const std::string& payload :
       {make_random_bytes(24), make_random_bytes(100'000),
        encode_hello(1, std::string(JobCredentials::kTokenLength, '0')), encode_hello(1, ""),
        encode_hello(0, credentials.token), encode_hello(2, credentials.token),
        encode_message({.kind = ControlHeader::Kind::abort, .source = 1}, "stop"),
        encode_message({.kind = ControlHeader::Kind::hello, .source = 1},
                       make_random_bytes(4096))}) {
    EXPECT_TRUE(UnauthenticatedPeer(credentials.port, payload).is_disconnected_without_reply());
  }
  std::deque<UnauthenticatedPeer> idle_peers;
  while (idle_peers.size() < 100) idle_peers.emplace_back(credentials.port, "HUB");

  ControlPlane worker(1, credentials, 60, fail_test);
  const auto concatenate = [](const std::vector<std::string>& texts) {
    return texts[0] + texts[1];
  };
  auto worker_reply =
      std::async(std::launch::async, [&] { return worker.gather_and_broadcast("1", concatenate); });
  EXPECT_EQ(master.gather_and_broadcast("0", concatenate), "01");
  EXPECT_EQ(worker_reply.get(), "01");
  for (const UnauthenticatedPeer& peer : idle_peers)
    EXPECT_TRUE(peer.is_disconnected_without_reply());
  master.leave();
  worker.leave();
  while (!worker.have_all_left() || !master.have_all_left()) std::this_thread::yield();
}

TEST(UnauthenticatedPeers, VersionMismatchWithAValidTokenFailsTheJob) {
  std::promise<std::string> cause;
  const ControlPlane master(0, JobCredentials::generate(kLoopbackAddress, 2), 60,
                            [&](const Failure& failure) { cause.set_value(failure.message); });
  const UnauthenticatedPeer newer(master.get_credentials().port,
                                  encode_hello(1, master.get_credentials().token));
  EXPECT_THAT(cause.get_future().get(),
              ::testing::HasSubstr("rank 1 on elsewhere runs hubwire 9.9"));
}

/// The addresses of the listening sockets that are open in this process.
std::vector<sockaddr_in> list_own_listeners() {
  std::vector<sockaddr_in> listeners;
  for (int descriptor = STDERR_FILENO + 1; descriptor < 256; ++descriptor) {
    int is_listening = 0;
    socklen_t length = sizeof is_listening;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &length) != 0 ||
        is_listening == 0)
      continue;
    length = sizeof(sockaddr_in);
    getsockname(descriptor, reinterpret_cast<sockaddr*>(&listeners.emplace_back()), &length);
  }
  return listeners;
}

TEST(UnauthenticatedPeers, DoNotAffectTheLoopbackDataPorts) {
  const std::size_t inherited = list_own_listeners().size();
  if (inherited > 0) GTEST_SKIP() << "this process has inherited sockets that are not the job's";
  run_job_in_threads({.ranks = 2, .threads = 1, .provider = "tcp"}, [](RankContext& context) {
#ifdef __SANITIZE_ADDRESS__
    // libfabric 1.17 does not free its record of a connection that never completed its handshake.
    const __lsan::ScopedDisabler provider_leaks;
#endif
    barrier(context.comm);
    std::deque<UnauthenticatedPeer> peers;
    for (const sockaddr_in& listener : list_own_listeners()) {
      ASSERT_EQ(ntohl(listener.sin_addr.s_addr), INADDR_LOOPBACK);
      const int port = ntohs(listener.sin_port);
      for (const std::size_t bytes : {0, 3, 32, 50'000})
        peers.emplace_back(port, make_random_bytes(bytes));
      const UnauthenticatedPeer disconnecting_peer(port, "GET / HTTP/1.0\r\n\r\n");
    }
    EXPECT_EQ(peers.size(), 8);
    barrier(context.comm);
    for (int round = 0; round < 50; ++round) {
      // The provider looks for a new connection only when it is idle, once a millisecond.
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      for (int poll = 0; poll < 3; ++poll) context.comm.poll();
      EXPECT_EQ(all_reduce(context.comm, round), 2 * round);
    }
  });
}

}  // namespace
}  // namespace hubwire
