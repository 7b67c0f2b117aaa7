#include "partition/load.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

PartTargets compute_part_targets(const Array<Load>& loads,
                                 std::span<const std::uint64_t> capacities, RankContext& context) {
  const Load total = all_reduce(
      context.comm,
      sum_terms<Load>(context.pool, loads.size(), [&](std::size_t i) { return loads[i]; }));
  const auto total_capacity =
      static_cast<double>(std::reduce(capacities.begin(), capacities.end()));
  PartTargets targets;
  for (const std::uint64_t capacity : capacities) {
    const double fraction = static_cast<double>(capacity) / std::max(total_capacity, 1.0);
    targets.loads.push_back({static_cast<std::uint64_t>(std::ceil(fraction * total.stored)),
                             static_cast<std::uint64_t>(std::ceil(fraction * total.summed))});
  }
  return targets;
}

std::vector<Load> sum_part_loads(const Array<Load>& loads, std::span<const std::int32_t> parts,
                                 std::size_t part_count, RankContext& context) {
  struct PartLoad {
    Load load;
    std::uint64_t part;
  };
  const auto sum_range = [&](std::size_t begin, std::size_t end, ShuffleWriter<PartLoad>& writer) {
    std::vector<Load> sums(part_count);
    for (std::size_t i = begin; i < end; ++i) {
      if (parts[i] >= 0) sums[parts[i]] += loads[i];
    }
    for (std::size_t part = 0; part < part_count; ++part) {
      if (sums[part].stored > 0)
        writer.emit(get_part_owner(part, context.comm), {sums[part], part});
    }
  };
  std::vector<Load> totals(part_count);
  for (const PartLoad& item :
       shuffle_items<PartLoad>(context, loads.size(), kArrayGrain, sum_range)) {
    totals[item.part] += item.load;
  }
  return totals;
}

double measure_max_load(const Array<Load>& loads, std::span<const std::int32_t> parts,
                        const PartTargets& targets, RankContext& context) {
  const std::vector<Load> totals = sum_part_loads(loads, parts, targets.part_count(), context);
  double max_ratio = 0;
  for (std::size_t part = 0; part < totals.size(); ++part) {
    const Load& target = targets.loads[part];
    max_ratio = std::max({max_ratio, totals[part].stored / std::max<double>(target.stored, 1),
                          totals[part].summed / std::max<double>(target.summed, 1)});
  }
  return all_max(context.comm, max_ratio);
}

}  // namespace hubwire
