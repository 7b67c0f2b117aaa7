#include "partition/hubs/budget.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "partition/hubs/edge_scanner.hpp"
#include "platform/cgroup_limits.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {
namespace {

/// Collective.
std::uint64_t count_ranks_on_host(Communicator& comm) {
  const std::uint64_t own_host = std::hash<std::string>()(get_host_name());
  const std::vector<std::uint64_t> hosts = all_gather_one(comm, own_host);
  return std::count(hosts.begin(), hosts.end(), own_host);
}

/// The time to pack, send, receive and unpack one value. Between hosts, tcp is assumed to run at a
/// few Gbit/s.
double estimate_nanoseconds_per_value(Communicator& comm) {
  const bool is_single_host = std::cmp_equal(count_ranks_on_host(comm), comm.size());
  if (comm.provider().find("tcp") == std::string::npos) return 4;
  return is_single_host ? 8 : 32;
}

}  // namespace

std::uint64_t get_rank_memory_bytes(std::span<const std::uint64_t> requested_bytes,
                                    Communicator& comm) {
  if (requested_bytes.empty()) {
    return get_memory_limit() / count_ranks_on_host(comm);
  }
  if (requested_bytes.size() == 1) return requested_bytes[0];
  if (std::cmp_equal(requested_bytes.size(), comm.size())) return requested_bytes[comm.rank()];
  throw InputError(
      fmt::format("--memory lists {} sizes for {} ranks", requested_bytes.size(), comm.size()));
}

StorageDemand compute_storage_demand(const NumberedGraph& graph, ThreadPool& pool) {
  // A key, a global id, a degree, a CSR offset and a value.
  constexpr std::uint64_t kVertexBytes = 36;
  const std::uint64_t arc_bytes = sizeof(LocalId) * (graph.description.directed ? 1 : 2);
  const std::uint64_t vertex_count = graph.shard_degrees.size();
  StorageDemand demand{.load = sum_terms(pool, vertex_count,
                                         [&](std::size_t i) { return graph.shard_degrees[i] + 1; }),
                       .bytes = vertex_count * kVertexBytes};
  for (const EdgeChunk& chunk : graph.records) {
    demand.bytes += chunk.size() * (sizeof(Edge<LocalId>) + arc_bytes) +
                    chunk.weights.span().size_bytes() + chunk.fields.bytes.size();
  }
  return demand;
}

std::uint64_t compute_max_mirror_count(std::uint64_t memory_bytes) {
  // An entry in the halo plan on each side, and a partial sum at the owner.
  constexpr std::uint64_t kMirrorBytes = 2 * sizeof(LocalId) + sizeof(double);
  return memory_bytes / 16 / kMirrorBytes;
}

std::uint64_t RefinementCostModel::get_max_traffic(const Communicator& comm) const {
  return std::min(2 * record_count, vertex_count * (comm.size() - 1));
}

bool RefinementCostModel::is_profitable(std::uint64_t traffic, Communicator& comm) const {
  constexpr double kNanosecondsPerRecord = 40;
  constexpr double kNanosecondsPerSampledEdge = 600;
  constexpr double kLatencyNanosecondsPerRank = 2e6;
  constexpr double kExpectedSaving = 0.5;
  const double cost = kNanosecondsPerRecord * record_count +
                      kNanosecondsPerSampledEdge *
                          std::min(record_count, vertex_count * kSampledEdgesPerVertex / 2) +
                      kLatencyNanosecondsPerRank * comm.size();
  return kExpectedSaving * estimate_nanoseconds_per_value(comm) * traffic * round_count > cost;
}

}  // namespace hubwire
