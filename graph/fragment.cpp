#include "graph/fragment.hpp"

#include <algorithm>

#include "platform/parallel_algorithms.hpp"

namespace hubwire {

HaloExchangePlan Fragment::build_halo_plan(absl::FunctionRef<bool(LocalId)> is_included,
                                           RankContext& context) const {
  const int rank_count = context.comm.size();
  // Ghosts start with those of the next rank, but the plan's lists start with rank 0.
  const std::size_t ghost_count = ghost_addresses.size();
  const std::size_t rotation =
      std::ranges::partition_point(
          ghost_addresses,
          [&](GhostAddress address) { return address.rank > context.comm.rank(); }) -
      ghost_addresses.begin();
  const auto get_ghost = [&](std::size_t i) {
    const std::size_t rotated = i + rotation;
    return static_cast<LocalId>(owned_count + rotated - (rotated < ghost_count ? 0 : ghost_count));
  };
  HaloExchangePlan plan;
  Array<LocalId>& ghosts = plan.ghosts.vertices;
  ghosts = select_indices<LocalId>(context.pool, ghost_count,
                                   [&](std::size_t i) { return is_included(get_ghost(i)); });
  context.pool.parallel_for(ghosts.size(),
                            [&](std::size_t i) { ghosts[i] = get_ghost(ghosts[i]); });

  const auto get_owner = [&](LocalId ghost) { return ghost_addresses[ghost - owned_count].rank; };
  plan.ghosts.starts = Array<std::uint64_t>(rank_count + 1);
  for (int rank = 0; rank <= rank_count; ++rank) {
    plan.ghosts.starts[rank] =
        std::ranges::lower_bound(ghosts, rank, {}, get_owner) - ghosts.begin();
  }
  plan.owned.starts = exchange_offsets(context.comm, plan.ghosts.starts.span());
  plan.owned.vertices = exchange_ranges(
      context, plan.ghosts.starts.span(),
      [&](std::size_t i) { return ghost_addresses[ghosts[i] - owned_count].vertex; },
      plan.owned.starts.span());
  return plan;
}

std::vector<LocalId> Fragment::find_owned(std::vector<GlobalId> vertices, ThreadPool& pool) const {
  if (vertices.empty()) return {};
  std::sort(vertices.begin(), vertices.end());
  const GlobalId min_id = vertices.front();
  const GlobalId range = vertices.back() - min_id;
  const Array<LocalId> found = select_indices<LocalId>(pool, owned_count, [&](std::size_t vertex) {
    const GlobalId id = global_ids[vertex];
    return id - min_id <= range && std::binary_search(vertices.begin(), vertices.end(), id);
  });
  return {found.begin(), found.end()};
}

}  // namespace hubwire
