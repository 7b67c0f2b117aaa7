#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "partition/hubs/edge_scanner.hpp"
#include "partition/hubs/hub_assignment.hpp"
#include "partition/ingest/degrees.hpp"
#include "partition/multilevel/coarse_graph.hpp"

namespace hubwire {

/// Splits the id order into ranges whose summed loads are proportional to `targets`. Collective.
Owners split_input_order(const Array<Load>& loads, const PartTargets& targets,
                         RankContext& context);

/// The converter's side of hub placement. It clusters the graph before the hubs are allocated, so
/// that the balancer can keep related hubs together, and then obeys the allocation table.
class HubPlacer {
 public:
  /// Finds one cluster for each of `space_sizes`, and builds the hub table. Collective.
  HubPlacer(const NumberedGraph& graph, const DegreeSums& sums, std::uint64_t hub_threshold,
            std::uint32_t mirror_degree, std::vector<std::uint64_t> space_sizes,
            RankContext& context);

  const HubTablePart& hub_table() const { return assignment_->hub_table(); }
  /// False if the clusters are ranges of the input order, which sends less.
  bool is_refined() const { return is_refined_; }
  /// The order within a rank for assemble_fragment(); empty if that of the ids is as good.
  Array<std::uint32_t> take_order() { return std::move(order_); }

  /// Applies `allocation`, and refines the result without moving any allocated hub. Collective.
  Owners place_vertices(const Allocation& allocation);

 private:
  RankContext& context_;
  std::optional<CoarseGraph> finest_level_;
  std::optional<HubAssignment> assignment_;
  /// Without the cap that the finest level's loads have.
  Array<Load> loads_;
  Array<std::uint32_t> order_;
  bool is_refined_ = true;
};

}  // namespace hubwire
