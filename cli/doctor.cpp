#include "cli/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <string>
#include <vector>

#include "cli/doctor_host_report.hpp"
#include "platform/stopwatch.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/fabric/discovery.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {
namespace {

constexpr int kMinDoctorRankCount = 2;

/// Half of the median round trip between rank 0 and `peer`, measured on rank 0. Collective.
double measure_latency(Communicator& comm, int peer) {
  constexpr int kTripCount = 200;
  int received_count = 0;
  comm.begin_epoch([&](int, Bytes) { ++received_count; });
  std::vector<double> seconds(kTripCount);
  const bool is_initiator = comm.rank() == 0;
  for (int trip = 0; trip < kTripCount && (is_initiator || comm.rank() == peer); ++trip) {
    const Stopwatch round_trip;
    if (!is_initiator) comm.wait_until([&] { return received_count > trip; });
    const Bytes ping = std::as_bytes(std::span(&trip, 1));
    comm.wait_until([&] { return comm.try_send(is_initiator ? peer : 0, ping, ping.size()) > 0; });
    comm.wait_until([&] { return received_count > trip; });
    seconds[trip] = round_trip.seconds();
  }
  comm.end_epoch();
  barrier(comm);
  std::ranges::sort(seconds);
  return seconds[kTripCount / 2] / 2;
}

/// Bytes per second from rank 0 to `peer`. Collective.
double measure_bandwidth(Communicator& comm, int peer) {
  constexpr std::size_t kBlockBytes = 1 << 20;
  constexpr std::size_t kBlockCount = 32;
  const std::vector<char> block(comm.rank() == 0 ? kBlockBytes : 0);
  const auto send_blocks = [&](std::size_t count) {
    Exchange<char> exchange(comm, [](int, std::span<const char>) {});
    for (std::size_t index = 0; index < count; ++index) exchange.send(peer, block);
    exchange.finish();
    barrier(comm);
  };
  send_blocks(kBlockCount / 8);
  const Stopwatch since_warm_up;
  send_blocks(kBlockCount);
  return kBlockCount * kBlockBytes / since_warm_up.seconds();
}

/// Every rank's `text`, on rank 0.
std::vector<std::string> gather_texts(Communicator& comm, const std::string& text) {
  std::vector<std::string> texts;
  const auto get_items = [&](int rank) {
    return std::span(text).first(rank == 0 ? text.size() : 0);
  };
  for (const auto& part : all_to_all<char>(comm, get_items)) {
    texts.emplace_back(part.begin(), part.end());
  }
  return texts;
}

/// Returns, on rank 0, how many hosts have a problem.
int examine_job(Communicator& comm) {
  const std::vector<std::string> networks = gather_texts(comm, comm.describe_network());
  const std::vector<std::string> hosts = gather_texts(comm, get_host_name());
  const std::size_t host_hash = std::hash<std::string>()(get_host_name());
  const auto local_rank_count = std::ranges::count(all_gather_one(comm, host_hash), host_hash);
  // A job on shm already occupies its space in /dev/shm.
  const int shm_rank_count = comm.provider() == "shm" ? 0 : static_cast<int>(local_rank_count);
  const std::vector<std::string> reports = gather_texts(comm, make_host_report(shm_rank_count));
  int problem_host_count = 0;
  std::vector<int> peers;
  if (comm.rank() == 0) {
    std::set<std::string> seen_hosts;
    for (int rank = 0; rank < comm.size(); ++rank) {
      const bool is_first_on_host = seen_hosts.insert(hosts[rank]).second;
      if (rank == 1 || (rank > 0 && is_first_on_host)) peers.push_back(rank);
      if (!is_first_on_host) continue;
      fmt::print("{}\n", reports[rank]);
      if (reports[rank].find(kProblemPrefix) != std::string::npos) ++problem_host_count;
    }
    fmt::print("Devices\n");
    for (int rank = 0; rank < comm.size(); ++rank) {
      fmt::print("  rank {} on {}: {}\n", rank, hosts[rank], networks[rank]);
    }
    fmt::print("\nLinks from rank 0 on {}, over {}\n", hosts[0], comm.provider());
  }
  for (const int peer : all_gather<int>(comm, peers)) {
    const double latency = measure_latency(comm, peer);
    const double bandwidth = measure_bandwidth(comm, peer);
    if (comm.rank() != 0) continue;
    fmt::print("  to rank {} on {}: latency {:.1f} us, bandwidth {:.2f} GB/s\n", peer, hosts[peer],
               latency * 1e6, bandwidth / 1e9);
  }
  return problem_host_count;
}

}  // namespace

void run_doctor(LaunchOptions options) {
  options.min_ranks = kMinDoctorRankCount;
  options.threads = 1;
  int problem_host_count = 0;
  try {
    run_job(options, [&](RankContext& context) { problem_host_count = examine_job(context.comm); });
  } catch (const std::runtime_error&) {
    // A problem on this host may be why the job did not form.
    configure_fabric(kMinDoctorRankCount, options.provider);
    fmt::print("{}\n", make_host_report(kMinDoctorRankCount));
    std::fflush(stdout);
    throw;
  }
  std::fflush(stdout);
  if (problem_host_count > 0) {
    throw RunError(fmt::format("found problems on {} of the hosts", problem_host_count));
  }
}

}  // namespace hubwire
