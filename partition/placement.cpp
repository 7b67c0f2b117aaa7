#include "partition/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "partition/baselines.hpp"
#include "partition/hubs/budget.hpp"
#include "partition/hubs/hub_placer.hpp"
#include "partition/ingest/degrees.hpp"
#include "partition/ingest/locality.hpp"
#include "platform/stopwatch.hpp"

namespace hubwire {
namespace {

/// The hub table goes to one rank over the control plane, so it must stay small.
constexpr std::uint64_t kMaxHubTableSize = 1 << 22;

struct PlacementPlan {
  Placement placement;
  Owners owners;
  /// Empty to keep the order of the ids.
  Array<std::uint32_t> order;
  std::uint32_t mirror_degree = Fragment::kNoMirrors;
};

/// The converter's work between numbering the vertices and moving them.
class PlacementPlanner {
 public:
  PlacementPlanner(const NumberedGraph& graph, const PlacementOptions& options,
                   std::optional<std::uint64_t> hub_threshold, RankContext& context)
      : graph_(graph),
        options_(options),
        context_(context),
        comm_(context.comm),
        sums_(sum_degrees(graph.shard_degrees, context)),
        demand_(compute_storage_demand(graph, context.pool)),
        memory_bytes_(get_rank_memory_bytes(options.memory_bytes, context.comm)),
        requested_threshold_(hub_threshold) {
    record.hub_threshold = hub_threshold.value_or(std::max(1.0, std::ceil(4 * sums_.get_mean())));
  }

  PlacementPlan make_plan() {
    const bool is_single_rank = comm_.size() == 1;
    switch (options_.placement) {
      case Placement::hash:
        run_roles({});
        return {Placement::hash, place_by_hash(graph_, context_)};
      case Placement::range:
        return plan_ranges();
      case Placement::hub:
        // One rank chooses only its vertex order, and in a graph with hubs that is by degree.
        if (is_single_rank && sums_.has_hubs()) return {Placement::hub, plan_ranges().owners};
        return plan_hub_placement();
      case Placement::automatic:
        break;
    }
    if (is_single_rank) return plan_ranges();
    if (options_.has_moving_frontier && !sums_.has_hubs()) {
      // Several ranges per rank keep all ranks busy as the frontier moves, but each adds to the
      // cut.
      const std::uint64_t vertices_per_rank = graph_.dictionary.distribution.total() / comm_.size();
      return plan_ranges(std::clamp<std::uint64_t>(vertices_per_rank >> 16, 1, 8));
    }
    if (options_.expected_rounds == 0) return plan_ranges();
    if (is_hub_placement_profitable()) return plan_hub_placement();
    return sums_.has_hubs() && options_.uses_mirrors ? plan_mirrored_ranges() : plan_ranges();
  }

  PlacementRecord record;

 private:
  /// Runs this rank's roles from the hub table to the allocation table.
  Allocation run_roles(const HubTablePart& hub_table) {
    const RoleRanks roles;
    Converter converter(comm_, roles);
    converter.send_hub_table(hub_table, demand_, memory_bytes_);
    if (comm_.rank() == 0) {
      Balancer balancer(comm_, roles);
      balancer.request_resources();
      Master(comm_).answer_resource_request();
      balancer.request_storage();
      MetadataServer(comm_).answer_storage_request();
      record.allocation = balancer.allocate_hubs();
    }
    return converter.receive_allocation();
  }

  /// The sizes that the metadata server will allocate.
  std::vector<std::uint64_t> predict_space_sizes() const {
    const StorageDemand total_demand = all_reduce(comm_, demand_);
    return compute_space_sizes(total_demand, all_gather_one(comm_, memory_bytes_));
  }

  PlacementPlan plan_ranges(std::size_t ranges_per_rank = 1) {
    run_roles({});
    return {Placement::range, place_by_range(graph_, context_, ranges_per_rank)};
  }

  std::uint32_t choose_mirror_degree() const {
    if (options_.placement == Placement::automatic && !options_.uses_mirrors)
      return Fragment::kNoMirrors;
    if (comm_.size() == 1 || !(requested_threshold_ || sums_.has_hubs()))
      return Fragment::kNoMirrors;
    const std::uint64_t max_mirror_count = compute_max_mirror_count(all_min(comm_, memory_bytes_));
    const std::uint64_t min_degree = raise_degree_threshold(
        requested_threshold_.value_or(2), max_mirror_count, graph_.shard_degrees, context_);
    return std::min<std::uint64_t>(min_degree - 1, Fragment::kNoMirrors);
  }

  PlacementPlan plan_mirrored_ranges() {
    // In an input that is sorted by degree, one rank would store most edges and sum few.
    constexpr double kMaxOverload = 2;
    const std::uint32_t mirror_degree = choose_mirror_degree();
    const Array<Load> loads = EdgeScanner(graph_, mirror_degree, context_).compute_loads();
    const PartTargets targets = compute_part_targets(loads, predict_space_sizes(), context_);
    Owners owners = split_input_order(loads, targets, context_);
    if (measure_max_load(loads, owners.span(), targets, context_) > kMaxOverload)
      return plan_ranges();
    run_roles({});
    return {
        .placement = Placement::range, .owners = std::move(owners), .mirror_degree = mirror_degree};
  }

  bool is_hub_placement_profitable() const {
    const RefinementCostModel model{
        sums_.endpoint_count / 2, graph_.dictionary.distribution.total(), options_.expected_rounds};
    if (!model.is_profitable(model.get_max_traffic(comm_), comm_)) return false;
    const EdgeScanner scanner(graph_, choose_mirror_degree(), context_);
    return model.is_profitable(scanner.count_traffic(place_by_range(graph_, context_)), comm_);
  }

  void limit_hub_table_size() {
    const std::uint64_t threshold = raise_degree_threshold(record.hub_threshold, kMaxHubTableSize,
                                                           graph_.shard_degrees, context_);
    if (requested_threshold_ && threshold != record.hub_threshold) {
      throw InputError(fmt::format("--hub-threshold {} gives more than {} hubs; try {}",
                                   record.hub_threshold, kMaxHubTableSize, threshold));
    }
    record.hub_threshold = threshold;
  }

  PlacementPlan plan_hub_placement() {
    limit_hub_table_size();
    const std::uint32_t mirror_degree = choose_mirror_degree();
    HubPlacer placer(graph_, sums_, record.hub_threshold, mirror_degree, predict_space_sizes(),
                     context_);
    record.refined = placer.is_refined();
    return {Placement::hub, placer.place_vertices(run_roles(placer.hub_table())),
            placer.take_order(), mirror_degree};
  }

  const NumberedGraph& graph_;
  const PlacementOptions& options_;
  RankContext& context_;
  Communicator& comm_;
  DegreeSums sums_;
  StorageDemand demand_;
  std::uint64_t memory_bytes_;
  std::optional<std::uint64_t> requested_threshold_;
};

}  // namespace

PlacedFragment place_graph(const ReadOptions& read, ConvertGraph convert,
                           const PlacementOptions& options, RankContext& context) {
  Communicator& comm = context.comm;
  if (comm.rank() == 0) {
    Master(comm).order_conversion({read.address, read.ids, options.hub_threshold});
  }
  const ConversionOrder order = Converter(comm, {}).receive_order();
  NumberedGraph graph = convert(order);
  const Stopwatch stopwatch;
  PlacementPlanner planner(graph, options, order.hub_threshold, context);
  const PlacementPlan plan = planner.make_plan();
  planner.record.seconds = stopwatch.seconds();
  Fragment fragment = assemble_fragment(std::move(graph), plan.owners, context, plan.order.span());
  fragment.mirror_degree = plan.mirror_degree;
  if (comm.size() == 1 && options.placement == Placement::automatic && !options.is_single_pass) {
    reorder_breadth_first(fragment, context);
  }
  return {std::move(fragment), plan.placement, std::move(planner.record)};
}

PlacedFragment place_graph(EdgeShard shard, const PlacementOptions& options, RankContext& context) {
  const auto convert = [&](const ConversionOrder&) {
    return number_vertices(std::move(shard), context);
  };
  return place_graph({}, convert, options, context);
}

}  // namespace hubwire
