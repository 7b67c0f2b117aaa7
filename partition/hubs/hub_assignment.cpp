#include "partition/hubs/hub_assignment.hpp"

#include <utility>

#include "graph/keys/key_index.hpp"
#include "partition/ingest/local_id_table.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {

HubAssignment::HubAssignment(const NumberedGraph& graph, const Array<GlobalId>& assigned_hubs,
                             Array<std::int32_t> clusters, const Array<Load>& loads,
                             RankContext& context)
    : first_id_(graph.dictionary.distribution.start(context.comm.rank())),
      clusters_(std::move(clusters)) {
  ThreadPool& pool = context.pool;
  const std::size_t vertex_count = assigned_hubs.size();
  const auto has_hub = [&](std::size_t vertex) { return assigned_hubs[vertex] != kNoVertex; };
  assigned_vertices_ = select_indices<LocalId>(pool, vertex_count, has_hub);
  const auto select = [&](const auto& get_value) {
    return tabulate_array(pool, assigned_vertices_.size(),
                          [&](std::size_t i) { return get_value(assigned_vertices_[i]); });
  };
  auto hubs =
      index_keys(select([&](LocalId vertex) { return assigned_hubs[vertex]; }).span(), pool);
  hub_indices_ = std::move(hubs.indices);
  hub_plan_ = GatherScatterPlan(graph.dictionary.distribution, hubs.keys.span(), context);

  const Array<std::uint64_t> partial_loads = sum_by_index(
      hub_indices_.span(), select([&](LocalId vertex) { return loads[vertex].stored; }).span(),
      hubs.keys.size(), pool);
  auto hub_loads = make_filled_array<std::uint64_t>(pool, vertex_count, 0);
  hub_plan_.scatter([&](std::size_t i) { return partial_loads[i]; }, context,
                    [&](LocalId hub, std::uint64_t load) { hub_loads[hub] += load; });
  for (const LocalId hub : select_indices<LocalId>(pool, vertex_count, [&](std::size_t vertex) {
         return assigned_hubs[vertex] == first_id_ + vertex;
       })) {
    hub_table_.rows.push_back({{first_id_ + hub, graph.shard_degrees[hub], hub_loads[hub]},
                               static_cast<std::uint64_t>(clusters_[hub])});
  }

  const auto unassigned_clusters = tabulate_array(pool, vertex_count, [&](std::size_t vertex) {
    return has_hub(vertex) ? -1 : clusters_[vertex];
  });
  hub_table_.unassigned_load = sum_part_loads(loads, unassigned_clusters.span(),
                                              context.comm.size(), context)[context.comm.rank()]
                                   .stored;
}

Owners HubAssignment::apply_allocation(const Allocation& allocation, RankContext& context) const {
  ThreadPool& pool = context.pool;
  Owners owners = tabulate_array(pool, clusters_.size(), [&](std::size_t vertex) {
    return allocation.cluster_spaces[clusters_[vertex]];
  });
  pool.parallel_for(allocation.hubs.size(), [&](std::size_t i) {
    const Hub& hub = allocation.hubs[i];
    if (hub.space != Hub::kNoSpace)
      owners[hub.id - first_id_] = static_cast<std::int32_t>(hub.space);
  });
  const Owners hub_owners = hub_plan_.gather(owners, context);
  pool.parallel_for(assigned_vertices_.size(), [&](std::size_t i) {
    owners[assigned_vertices_[i]] = hub_owners[hub_indices_[i]];
  });
  return owners;
}

}  // namespace hubwire
