#include "partition/hubs/hub_placer.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

#include "partition/baselines.hpp"
#include "partition/multilevel/moves.hpp"
#include "partition/multilevel/multilevel.hpp"

namespace hubwire {
namespace {

std::vector<std::uint64_t> list_stored_loads(const PartTargets& targets) {
  std::vector<std::uint64_t> loads(targets.part_count());
  std::ranges::transform(targets.loads, loads.begin(), &Load::stored);
  return loads;
}

/// The partitioner's starting point: hubs are split by load in id order, each with its neighbors,
/// and other vertices are in their `ranges`. Annealing rarely reunites a hub and its neighbors.
Owners group_around_hubs(const NumberedGraph& graph, const EdgeScanner& scanner,
                         std::uint64_t hub_threshold, const Array<Load>& loads,
                         const Owners& ranges, const PartTargets& targets, RankContext& context) {
  const auto one_cluster = make_filled_array<std::int32_t>(context.pool, ranges.size(), 0);
  const HubAssignment assignment(graph, scanner.assign_hubs(hub_threshold, one_cluster),
                                 ranges.share(), loads, context);
  const std::vector<ClusteredHub>& rows = assignment.hub_table().rows;
  const Owners hub_parts = split_by_weight(
      tabulate_array(context.pool, rows.size(), [&](std::size_t i) { return rows[i].hub.load; }),
      list_stored_loads(targets), context);
  Allocation allocation{.cluster_spaces = std::vector<std::int32_t>(targets.part_count())};
  std::iota(allocation.cluster_spaces.begin(), allocation.cluster_spaces.end(), 0);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    allocation.hubs.push_back({.id = rows[i].hub.id, .space = hub_parts[i]});
  }
  return assignment.apply_allocation(allocation, context);
}

}  // namespace

Owners split_input_order(const Array<Load>& loads, const PartTargets& targets,
                         RankContext& context) {
  return split_by_weight(tabulate_array(context.pool, loads.size(),
                                        [&](std::size_t i) { return 8 * loads[i].summed + 1; }),
                         list_stored_loads(targets), context);
}

HubPlacer::HubPlacer(const NumberedGraph& graph, const DegreeSums& sums,
                     std::uint64_t hub_threshold, std::uint32_t mirror_degree,
                     std::vector<std::uint64_t> space_sizes, RankContext& context)
    : context_(context) {
  ThreadPool& pool = context.pool;
  context.progress.begin("clustering vertices");
  const EdgeScanner scanner(graph, mirror_degree, context);
  loads_ = scanner.compute_loads();
  std::ranges::sort(space_sizes, std::greater<>());
  const PartTargets targets = compute_part_targets(loads_, space_sizes, context);
  Owners ranges = split_input_order(loads_, targets, context);

  const BlockDistribution& distribution = graph.dictionary.distribution;
  CoarseGraph& level =
      finest_level_.emplace(distribution, scanner.sample_arcs(sums.get_mean()), context);
  level.parts = group_around_hubs(graph, scanner, hub_threshold, loads_, ranges, targets, context);
  // A hub that fills a part by itself would leave that rank no arcs to sum.
  const std::uint64_t total_load = sums.endpoint_count + distribution.total();
  const std::uint64_t max_load = total_load / context.comm.size() / 2 + 1;
  level.loads = tabulate_array(pool, loads_.size(), [&](std::size_t vertex) {
    return Load{std::min(loads_[vertex].stored, max_load), loads_[vertex].summed};
  });
  const ClusterOrder order = partition_multilevel(level, targets, context);
  if (!sums.has_hubs() && has_better_locality(level, order, context)) {
    const int shift = std::max(0, static_cast<int>(std::bit_width(total_load)) - 32);
    order_ = tabulate_array(pool, order.size(), [&](std::size_t vertex) {
      return static_cast<std::uint32_t>(order[vertex] >> shift);
    });
  }

  context.progress.begin("allocating hubs");
  if (context.comm.size() > 1) {
    // Ranges that overflow the spaces would not survive the allocation.
    const double load_limit =
        std::max(1 + PartTargets::kTolerance,
                 measure_max_load(loads_, level.parts.span(), targets, context));
    if (measure_max_load(loads_, ranges.span(), targets, context) <= load_limit) {
      const std::uint64_t range_traffic = scanner.count_traffic(ranges);
      is_refined_ = scanner.count_traffic(level.parts) < range_traffic;
    }
  }
  Array<std::int32_t> clusters = std::move(is_refined_ ? level.parts : ranges);
  const Array<GlobalId> assigned_hubs = scanner.assign_hubs(hub_threshold, clusters);
  assignment_.emplace(graph, assigned_hubs, std::move(clusters), loads_, context);
}

Owners HubPlacer::place_vertices(const Allocation& allocation) {
  CoarseGraph& level = *finest_level_;
  level.parts = assignment_->apply_allocation(allocation, context_);
  if (is_refined_ && context_.comm.size() > 1) {
    context_.progress.begin("refining placement");
    Bitmap pinned(level.held_count());
    for (const Hub& hub : allocation.hubs) {
      if (hub.space != Hub::kNoSpace) pinned.set(hub.id - level.first_id);
    }
    std::vector<std::uint64_t> space_sizes(allocation.spaces.size());
    std::ranges::transform(allocation.spaces, space_sizes.begin(), &Space::size);
    move_vertices(level, compute_part_targets(loads_, space_sizes, context_), context_, &pinned);
  }
  return std::move(level.parts);
}

}  // namespace hubwire
