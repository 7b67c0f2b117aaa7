#include "graph/views/diameter.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>
#include <vector>

namespace hubwire {

DiameterClass probe_diameter(const Fragment& fragment, const Csr& csr, RankContext& context) {
  constexpr int kProbeDepth = 24;
  constexpr std::uint64_t kProbeCount = 4;
  constexpr std::uint64_t kMaxArcCount = 1 << 17;
  if (fragment.is_degree_ordered) return DiameterClass::small_world;

  Communicator& comm = context.comm;
  absl::flat_hash_set<LocalId> visited;
  std::vector<LocalId> frontier;
  const auto visit = [&](LocalId vertex) {
    if (visited.insert(vertex).second) frontier.push_back(vertex);
  };
  for (std::uint64_t probe = comm.rank(); probe < kProbeCount && fragment.owned_count > 0;
       probe += comm.size()) {
    visit(fragment.owned_count * (2 * probe + 1) / (2 * kProbeCount));
  }
  std::uint64_t total_arc_count = 0;
  std::uint64_t far_arc_count = 0;
  for (int depth = 0; depth < kProbeDepth; ++depth) {
    std::uint64_t arc_count = 0;
    const auto expand_frontier = [&](std::size_t, std::size_t, ShuffleWriter<LocalId>& writer) {
      for (const LocalId vertex : std::exchange(frontier, {})) {
        arc_count += csr.degree(vertex);
        if (arc_count > kMaxArcCount) break;
        for (const LocalId neighbor : csr[vertex]) {
          far_arc_count += are_far_apart(vertex, neighbor);
          if (neighbor < fragment.owned_count) {
            visit(neighbor);
          } else {
            const GhostAddress address = fragment.ghost_addresses[neighbor - fragment.owned_count];
            writer.emit(address.rank, address.vertex);
          }
        }
      }
    };
    for (const LocalId vertex : shuffle_items<LocalId>(context, 1, 1, expand_frontier))
      visit(vertex);
    arc_count = all_reduce(comm, arc_count);
    total_arc_count += arc_count;
    if (arc_count == 0 || total_arc_count > kMaxArcCount) return DiameterClass::small_world;
  }
  return is_scattered(all_reduce(comm, far_arc_count), total_arc_count)
             ? DiameterClass::high_scattered
             : DiameterClass::high;
}

WeightScale sample_weights(const Csr& csr, Communicator& comm) {
  struct Sample {
    double weight;
    double degree;
  };
  std::vector<Sample> local_samples;
  std::mt19937_64 rng(comm.rank());
  for (int i = 0; i <= 2048 / comm.size() && csr.arc_count() > 0; ++i) {
    const std::uint64_t arc = rng() % csr.arc_count();
    const auto* end = std::upper_bound(csr.offsets.begin(), csr.offsets.end(), arc);
    const double weight = csr.weights[arc];
    if (std::isnormal(weight))
      local_samples.push_back({weight, static_cast<double>(end[0] - end[-1])});
  }
  std::vector<Sample> samples = all_gather<Sample>(comm, local_samples);
  if (samples.empty()) return {};

  std::sort(samples.begin(), samples.end(), [](Sample a, Sample b) { return a.degree < b.degree; });
  double degree_sum = 0;
  for (const Sample sample : samples) degree_sum += sample.degree;
  const double median_degree = samples[samples.size() / 2].degree;
  std::sort(samples.begin(), samples.end(), [](Sample a, Sample b) { return a.weight < b.weight; });
  // In a small graph, rounds cost more than repeated work.
  const double quantile =
      std::min(0.6, std::max(2 / median_degree, std::min(0.1, 56000.0 / csr.total_arc_count)));
  const double step = samples[static_cast<std::size_t>(quantile * samples.size())].weight;
  return {.step = std::ldexp(1.0, std::ilogb(step)),
          .max_weight = samples.back().weight,
          .list_length = degree_sum / samples.size()};
}

}  // namespace hubwire
