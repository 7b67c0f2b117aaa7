// Two ranks as pinned threads, over the real providers on loopback.
#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <vector>

#include "core/async/async_channel.hpp"
#include "platform/stopwatch.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/fabric/discovery.hpp"
#include "transport/fabric/endpoint.hpp"
#include "transport/fabric/rings.hpp"
#include "transport/launch/host.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kStreamBytes = std::size_t{64} << 20;

/// Repeats the collective `step` on both ranks, timed on rank 0.
void repeat_on_two_ranks(benchmark::State& state, const char* provider,
                         absl::FunctionRef<void(Communicator&)> step) {
  run_job_in_threads({.ranks = 2, .threads = 1, .provider = provider}, [&](RankContext& context) {
    if (context.comm.rank() == 0) {
      while (state.KeepRunning()) step(context.comm);
    } else {
      for (auto remaining = state.max_iterations; remaining > 0; --remaining) step(context.comm);
    }
  });
}

/// A round in which each rank sends the other 8 bytes.
void measure_round_latency(benchmark::State& state, const char* provider) {
  repeat_on_two_ranks(state, provider, [](Communicator& comm) {
    const std::array<std::uint64_t, 1> item{};
    Exchange<std::uint64_t> exchange(comm, [](int, std::span<const std::uint64_t>) {});
    exchange.send(1 - comm.rank(), item);
    exchange.finish();
  });
}

/// One way, in sends of the argument's size.
void measure_ring_bandwidth(benchmark::State& state, const char* provider) {
  const std::vector<std::uint64_t> items(state.range(0) / 8, 1);
  repeat_on_two_ranks(state, provider, [&](Communicator& comm) {
    Exchange<std::uint64_t> exchange(comm, [](int, std::span<const std::uint64_t>) {});
    for (std::size_t sent = 0; comm.rank() == 0 && sent < kStreamBytes; sent += state.range(0)) {
      exchange.send(1, items);
    }
    exchange.finish();
  });
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(kStreamBytes));
}

/// Writes `count` times from one buffer, each to the next offset in the receive buffer.
void write_raw(RmaEndpoint& endpoint, std::size_t bytes, std::size_t count) {
  for (std::size_t done = 0; done < count || !endpoint.is_flushed(); endpoint.poll()) {
    const std::size_t offset = done * bytes % endpoint.get_receive_buffer().size();
    if (done < count &&
        endpoint.try_write(1, endpoint.get_send_buffer().first(bytes), {}, offset, 0))
      ++done;
  }
}

/// What the provider itself does, in writes of the argument's size: no copy, header or credit.
void measure_raw_bandwidth(benchmark::State& state, const std::string& provider) {
  configure_fabric(2);
  // The shm provider caches a closed endpoint's name, and crashes if it is reused.
  static int opened_count = 0;
  const std::array<RingBuffers, 2> buffers{RingBuffers(Rings::get_default_budget(2)),
                                           RingBuffers(Rings::get_default_budget(2))};
  std::array<std::unique_ptr<Endpoint>, 2> endpoints;
  for (int rank = 0; rank < 2; ++rank) {
    endpoints[rank] = open_endpoint(
        {.device = {.provider = provider, .address = provider == "shm" ? "" : kLoopbackAddress},
         .shared_memory_name = fmt::format("hubwire-{}-{}", getpid(), opened_count++),
         .rank_count = 2},
        buffers[rank]);
    std::ranges::fill(endpoints[rank]->get_send_buffer(), std::byte{1});
  }
  for (int rank = 0; rank < 2; ++rank) {
    endpoints[rank]->insert_peer_address(1 - rank, endpoints[1 - rank]->get_address());
  }
  const std::size_t write_count = kStreamBytes / state.range(0);
  const Topology topology;
  ThreadPool(topology, topology.assign_cpus(0, 1, 2)).run([&](int thread_index) {
    if (thread_index == 0) {
      while (state.KeepRunning()) write_raw(*endpoints[0], state.range(0), write_count);
    } else {
      for (auto remaining = write_count * state.max_iterations; remaining > 0;)
        remaining -= endpoints[1]->poll().size();
    }
  });
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(kStreamBytes));
}

/// An epoch in which a token crosses between the ranks `hop_count` times, each waking an idle rank.
void pass_token(Communicator& comm, std::int64_t hop_count, absl::FunctionRef<void()> on_last_hop) {
  std::int64_t token = comm.rank() == 0 ? hop_count : 0;
  AsyncChannel channel(comm, [&](int, Bytes batch) {
    token = view_items<std::int64_t>(batch)[0];
    if (token == 0) on_last_hop();
  });
  do {
    if (token == 0) continue;
    const std::int64_t next = std::exchange(token, 0) - 1;
    while (channel.try_send(1 - comm.rank(), std::as_bytes(std::span(&next, 1)), 8) == 0) {
      channel.poll();
    }
  } while (channel.wait_while_idle() == AsyncChannel::WaitResult::received);
}

void measure_wake_latency(benchmark::State& state, const char* provider) {
  constexpr std::int64_t kHops = 1000;
  repeat_on_two_ranks(state, provider, [](Communicator& comm) { pass_token(comm, kHops, [] {}); });
  state.counters["per_wake"] = {
      kHops, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

/// From the delivery of the last message until rank 1 detects termination.
void measure_termination_delay(benchmark::State& state, const char* provider) {
  double total_seconds = 0;
  repeat_on_two_ranks(state, provider, [&](Communicator& comm) {
    Stopwatch since_last_message;
    pass_token(comm, 1, [&] { since_last_message.lap(); });
    if (comm.rank() == 1) total_seconds += since_last_message.seconds();
  });
  state.counters["delay"] = {total_seconds, benchmark::Counter::kAvgIterations};
}

[[maybe_unused]] const bool kTransportRegistered = [] {
  for (const char* provider : {"tcp", "shm"}) {
    const auto register_case = [&](const char* name, auto function) {
      return benchmark::RegisterBenchmark(fmt::format("transport/{}/{}", name, provider).c_str(),
                                          function, provider)
          ->UseRealTime()
          ->Unit(benchmark::kMicrosecond);
    };
    register_case("round_latency", measure_round_latency);
    register_case("raw_bandwidth", measure_raw_bandwidth)
        ->Arg(64 << 10)
        ->Arg(256 << 10)
        ->Arg(1 << 20);
    register_case("ring_bandwidth", measure_ring_bandwidth)
        ->Arg(64 << 10)
        ->Arg(256 << 10)
        ->Arg(1 << 20);
    register_case("wake_latency", measure_wake_latency);
    register_case("termination_delay", measure_termination_delay);
  }
  return true;
}();

}  // namespace
}  // namespace hubwire
