#include "partition/baselines.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "platform/mix_hash.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {

Owners place_by_hash(const NumberedGraph& graph, RankContext& context) {
  const GlobalId first = graph.dictionary.distribution.start(context.comm.rank());
  const std::uint64_t rank_count = context.comm.size();
  return tabulate_array(context.pool, graph.shard_degrees.size(), [=](std::size_t i) {
    return static_cast<std::int32_t>(pick_below(rank_count, mix_hash(first + i)));
  });
}

Owners place_by_range(const NumberedGraph& graph, RankContext& context,
                      std::size_t ranges_per_rank) {
  const std::size_t vertex_count = graph.shard_degrees.size();
  if (context.comm.size() == 1)
    return make_filled_array<std::int32_t>(context.pool, vertex_count, 0);
  // A vertex weighs as much as an endpoint, so that isolated vertices are spread too.
  auto weights = tabulate_array(context.pool, vertex_count,
                                [&](std::size_t i) { return graph.shard_degrees[i] + 1; });
  const std::vector<std::uint64_t> capacities(ranges_per_rank * context.comm.size(), 1);
  return split_by_weight(std::move(weights), capacities, context);
}

Owners split_by_weight(Array<std::uint64_t> weights, std::span<const std::uint64_t> capacities,
                       RankContext& context) {
  Array<std::uint64_t> offsets = std::move(weights);
  const std::uint64_t own_weight = scan_counts(context.pool, offsets.span());
  const BlockDistribution distribution(own_weight, context.comm);
  std::vector<double> ends(capacities.size());
  std::inclusive_scan(capacities.begin(), capacities.end(), ends.begin());
  const double scale = static_cast<double>(distribution.total()) / std::max(ends.back(), 1.0);
  const auto first = static_cast<double>(distribution.start(context.comm.rank()));
  const std::uint32_t rank_count = context.comm.size();
  Owners owners(offsets.size());
  context.pool.parallel_for_ranges(
      owners.size(), kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
        std::uint32_t range = 0;
        for (std::size_t i = begin; i < end; ++i) {
          const std::uint64_t next_offset = i + 1 < offsets.size() ? offsets[i + 1] : own_weight;
          const double midpoint = first + static_cast<double>(offsets[i] + next_offset) / 2;
          while (range + 1 < ends.size() && midpoint >= ends[range] * scale) ++range;
          owners[i] = static_cast<std::int32_t>(range % rank_count);
        }
      });
  return owners;
}

}  // namespace hubwire
