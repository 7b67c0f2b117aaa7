#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <thread>

#include "transport/collectives/collectives.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Job : public ::testing::TestWithParam<std::tuple<const char*, int>> {
 protected:
  static int get_rank_count() { return std::get<1>(GetParam()); }

  /// The rings are so small that they wrap all the time.
  static void run(absl::FunctionRef<void(Communicator&)> body, std::size_t ring_budget = 4096) {
    run_job_in_threads({.ranks = get_rank_count(),
                        .threads = 1,
                        .provider = std::get<0>(GetParam()),
                        .ring_budget_bytes = ring_budget},
                       [&](RankContext& context) { body(context.comm); });
  }
};

/// The items from `sender` to `receiver` in a round; often none.
std::vector<std::uint64_t> make_payload(int round, int sender, int receiver,
                                        std::size_t max_item_count) {
  std::mt19937_64 rng((round * 100 + sender) * 100 + receiver);
  std::vector<std::uint64_t> items(rng() % 3 == 0 ? 0 : rng() % max_item_count);
  std::iota(items.begin(), items.end(), rng());
  return items;
}

void exchange_payloads(Communicator& comm, int rounds, std::size_t max_item_count) {
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::uint64_t> items;
    const auto received = all_to_all<std::uint64_t>(comm, [&](int peer) {
      items = make_payload(round, comm.rank(), peer, max_item_count);
      return std::span<const std::uint64_t>(items);
    });
    for (int sender = 0; sender < comm.size(); ++sender) {
      EXPECT_TRUE(received[sender] == make_payload(round, sender, comm.rank(), max_item_count));
    }
  }
}

TEST_P(Job, ItemsArriveInOrderAndInTheirRound) {
  run([](Communicator& comm) { exchange_payloads(comm, 12, 400); });
}

TEST_P(Job, SendsLargerThanTheRingsArriveWhole) {
  run(
      [](Communicator& comm) {
        exchange_payloads(comm, 3, 800'000 / get_rank_count() / get_rank_count());
      },
      1 << 20);
}

TEST_P(Job, SummariesFoldInRankOrder) {
  struct Range {
    int first;
    int last;
  };
  run([](Communicator& comm) {
    const Range all = all_reduce(comm, Range{comm.rank(), comm.rank()}, [](Range low, Range high) {
      EXPECT_EQ(low.last + 1, high.first);
      return Range{low.first, high.last};
    });
    EXPECT_EQ(all.first, 0);
    EXPECT_EQ(all.last, get_rank_count() - 1);
  });
}

TEST_P(Job, ControlMessagesKeepTheirChannelAndOrder) {
  run([](Communicator& comm) {
    const int next = (comm.rank() + 1) % get_rank_count();
    const std::string large(300'000, 'x');
    const auto send_text = [&](int channel, std::string_view text) {
      comm.send_control_message(next, channel, std::as_bytes(std::span(text)));
    };
    send_text(1, large);
    send_text(1, "");
    send_text(0, "other");
    const ControlMessage other = comm.receive_control_message(0);
    EXPECT_EQ(other.body, "other");
    EXPECT_EQ((other.sender + 1) % get_rank_count(), comm.rank());
    EXPECT_EQ(comm.receive_control_message(1).body, large);
    EXPECT_EQ(comm.receive_control_message(1).body, "");
  });
}

TEST_P(Job, FailureOnOneRankCancelsWaitsOnTheOthers) {
  const auto fail_last = [](Communicator& comm) {
    if (comm.rank() == get_rank_count() - 1) throw InputError("line 7 is bad");
    barrier(comm);
    ADD_FAILURE() << "the barrier let a rank through";
  };
  EXPECT_THAT([&] { run(fail_last); }, ThrowsMessage<InputError>(HasSubstr("line 7 is bad")));
}

TEST_P(Job, SmallGatherAndBroadcastKeepRankOrder) {
  run([](Communicator& comm) {
    std::vector<int> expected(comm.size());
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(all_gather_one(comm, comm.rank()), expected);
    const std::string text(5000, 'x');
    EXPECT_EQ(broadcast(comm, comm.rank() == comm.size() - 1 ? text : "", comm.size() - 1), text);
    exchange_payloads(comm, 1, 50);
  });
}

TEST_P(Job, RecoverableErrorReachesEveryRankAndTheJobContinues) {
  const auto body = [](Communicator& comm) {
    const std::vector<std::uint64_t> items(100'000);
    for (const int failing_rank : {0, comm.size() - 1}) {
      const auto fail_in_receiver = [&] {
        comm.send_control_message(0, 0, {});
        Exchange<std::uint64_t> exchange(comm, [&](int, std::span<const std::uint64_t>) {
          if (comm.rank() == failing_rank) throw InputError("invalid item");
        });
        exchange.send((comm.rank() + 1) % comm.size(), items);
        exchange.finish();
        barrier(comm);
      };
      EXPECT_THAT([&] { comm.run_recoverable(fail_in_receiver); },
                  ThrowsMessage<InputError>(::testing::StrEq("invalid item")));
      comm.run_recoverable([&] {
        EXPECT_FALSE(comm.try_receive_control_message(0));
        exchange_payloads(comm, 2, 400);
      });
    }
  };
  run(body, 1 << 20);
}

TEST_P(Job, InterruptCancelsOnlyTheCurrentRecoverableSection) {
  run_job_in_threads({.ranks = get_rank_count(), .threads = 1, .provider = std::get<0>(GetParam())},
                     [](RankContext& context) {
                       Communicator& comm = context.comm;
                       comm.interrupt();
                       const auto loop_until_interrupted = [&] {
                         for (int round = 0;; ++round) {
                           if (round == 3 && comm.rank() == 0)
                             std::jthread([&] { comm.interrupt(); }).join();
                           context.pool.check_cancelled();
                           barrier(comm);
                         }
                       };
                       EXPECT_THROW(comm.run_recoverable(loop_until_interrupted), Cancelled);
                       context.pool.check_cancelled();
                       EXPECT_EQ(all_reduce(comm, 1), comm.size());
                       comm.send_control_message((comm.rank() + 1) % comm.size(), 0, {});
                       EXPECT_EQ((comm.wait_for_control_message(0).sender + 1) % comm.size(),
                                 comm.rank());
                     });
}

// Eleven ranks end their rounds by a tree of two levels.
INSTANTIATE_TEST_SUITE_P(Providers, Job,
                         ::testing::Combine(::testing::Values("tcp", "shm"),
                                            ::testing::Values(1, 2, 3, 11)));

TEST(Provider, UnknownProviderIsAnInputError) {
  EXPECT_THAT(
      [] { run_job_in_threads({.ranks = 2, .provider = "nonexistent"}, [](RankContext&) {}); },
      ThrowsMessage<InputError>(HasSubstr("'nonexistent' is not available")));
}

TEST(Provider, AutoIsSharedMemoryOnOneHost) {
  run_job_in_threads({.ranks = 2},
                     [](RankContext& context) { EXPECT_EQ(context.comm.provider(), "shm"); });
}

TEST(Stall, DeadlockFailsTheJob) {
  const auto deadlock = [] {
    run_job_in_threads({.ranks = 2, .heartbeat_timeout_seconds = 0.5},
                       [](RankContext& context) { context.comm.receive_control_message(0); });
  };
  EXPECT_THAT(deadlock, ThrowsMessage<RunError>(HasSubstr("no data has moved")));
}

TEST(Stall, SlowProgressDoesNotFailTheJob) {
  run_job_in_threads({.ranks = 2, .heartbeat_timeout_seconds = 0.8}, [](RankContext& context) {
    for (int turn = 0; turn < 16; ++turn) {
      if (turn % 2 == context.comm.rank()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(70));
        context.comm.send_control_message(1 - context.comm.rank(), 0, {});
      } else {
        EXPECT_EQ(context.comm.receive_control_message(0).sender, turn % 2);
      }
    }
  });
}

}  // namespace
}  // namespace hubwire
