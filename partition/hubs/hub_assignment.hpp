#pragma once

#include <cstdint>

#include "partition/hubs/roles.hpp"
#include "partition/ingest/assembly.hpp"
#include "partition/load.hpp"

namespace hubwire {

/// Builds the hub table from the vertices' hubs and clusters, and applies the allocation table.
class HubAssignment {
 public:
  /// The arrays are parallel to the dictionary shard; see EdgeScanner::assign_hubs(). Collective.
  HubAssignment(const NumberedGraph& graph, const Array<GlobalId>& assigned_hubs,
                Array<std::int32_t> clusters, const Array<Load>& loads, RankContext& context);

  const HubTablePart& hub_table() const { return hub_table_; }

  /// Puts each allocated hub and its assigned neighbors in the hub's space, and any other vertex in
  /// its cluster's space. `allocation` has the hubs of this dictionary shard. Collective.
  Owners apply_allocation(const Allocation& allocation, RankContext& context) const;

 private:
  GlobalId first_id_;
  Array<std::int32_t> clusters_;
  /// The vertices that have a hub, and the index of each one's hub among the plan's items.
  Array<LocalId> assigned_vertices_;
  Array<std::uint32_t> hub_indices_;
  GatherScatterPlan hub_plan_;
  HubTablePart hub_table_;
};

}  // namespace hubwire
