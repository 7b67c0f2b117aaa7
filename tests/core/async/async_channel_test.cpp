#include "core/async/async_channel.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <thread>

#include "transport/collectives/collectives.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// A token of value n becomes two of value n - 1, or one if n is odd, on random ranks. Returns how
/// many tokens this rank handled.
std::uint64_t relay_tokens(Communicator& comm, std::uint64_t first_token, std::mt19937& rng) {
  std::vector<std::uint64_t> active;
  if (comm.rank() == static_cast<int>(first_token % comm.size())) active.push_back(first_token);
  std::vector<std::vector<std::uint64_t>> unsent(comm.size());
  AsyncChannel channel(comm, [&](int, Bytes batch) {
    for (const std::uint64_t token : view_items<std::uint64_t>(batch)) active.push_back(token);
  });
  std::uint64_t handled_count = 0;
  for (bool is_terminated = false; !is_terminated;) {
    for (const std::uint64_t token : std::exchange(active, {})) {
      ++handled_count;
      const int copies = token == 0 ? 0 : 2 - static_cast<int>(token % 2);
      for (int copy = 0; copy < copies; ++copy) unsent[rng() % comm.size()].push_back(token - 1);
    }
    // Long enough that the others report, and then delete their reports.
    if (rng() % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
    bool has_unsent_output = false;
    for (int peer = 0; peer < comm.size(); ++peer) {
      auto& tokens = unsent[peer];
      const std::size_t sent_bytes = channel.try_send(peer, std::as_bytes(std::span(tokens)), 8);
      tokens.erase(tokens.begin(), tokens.begin() + static_cast<long>(sent_bytes / 8));
      has_unsent_output = has_unsent_output || !tokens.empty();
    }
    channel.poll();
    if (has_unsent_output) std::this_thread::yield();
    is_terminated = active.empty() && !has_unsent_output &&
                    channel.wait_while_idle() == AsyncChannel::WaitResult::terminated;
  }
  return handled_count;
}

std::uint64_t count_tokens(std::uint64_t token) {
  std::uint64_t total = 1;
  for (std::uint64_t value = 1; value <= token; ++value) total = 1 + (2 - value % 2) * total;
  return total;
}

class AsyncJob : public ::testing::TestWithParam<std::tuple<const char*, int>> {};

TEST_P(AsyncJob, EndsOnlyWhenEveryTokenIsHandled) {
  const auto [provider, ranks] = GetParam();
  const LaunchOptions small_ring_options{
      .ranks = ranks, .threads = 1, .provider = provider, .ring_budget_bytes = 1024};
  run_job_in_threads(small_ring_options, [&](RankContext& context) {
    std::mt19937 rng(context.comm.rank());
    for (std::uint64_t token = 0; token < 24; token += 4) {
      // Two epochs in a row, then a round.
      std::uint64_t handled_count = relay_tokens(context.comm, token, rng);
      handled_count += relay_tokens(context.comm, token + 1, rng);
      EXPECT_EQ(all_reduce(context.comm, handled_count),
                count_tokens(token) + count_tokens(token + 1));
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Providers, AsyncJob,
                         ::testing::Combine(::testing::Values("tcp", "shm"),
                                            ::testing::Values(1, 2, 3, 5, 8, 10)));

TEST(AsyncChannel, SlowReceiverBoundsBytesInFlight) {
  constexpr std::size_t kTotalBytes = 1 << 20;
  constexpr std::size_t kThreshold = 16 << 10;
  std::atomic<std::size_t> received = 0;
  const auto receive_slowly = [&](int, Bytes batch) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    received += batch.size();
  };
  const LaunchOptions options{
      .ranks = 2, .threads = 1, .provider = "tcp", .ring_budget_bytes = kThreshold};
  std::size_t max_in_flight = 0;
  int rejection_count = 0;
  run_job_in_threads(options, [&](RankContext& context) {
    AsyncChannel channel(context.comm, receive_slowly);
    const std::vector<std::byte> data(context.comm.rank() == 1 ? kTotalBytes : 0);
    for (std::size_t sent = 0; sent < data.size(); channel.poll()) {
      const std::size_t sent_bytes = channel.try_send(0, std::span(data).subspan(sent), 8);
      sent += sent_bytes;
      rejection_count += sent_bytes == 0 ? 1 : 0;
      max_in_flight = std::max(max_in_flight, sent - received);
    }
    while (channel.wait_while_idle() == AsyncChannel::WaitResult::received) {
    }
  });
  EXPECT_EQ(received, kTotalBytes);
  EXPECT_GT(rejection_count, 0);
  EXPECT_LE(max_in_flight, kThreshold);
}

}  // namespace
}  // namespace hubwire
