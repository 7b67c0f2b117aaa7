#include "core/operators/edge_map.hpp"

#include "core/operators/reductions.hpp"

namespace hubwire {
namespace {

const Csr& get_edge_map_csr(Engine& engine, EdgeView view) {
  // A single-pass computation has declared that its default view may be the unsorted one.
  return view == EdgeView{view.direction} ? engine.graph.get_csr(view.direction, engine.context)
                                          : engine.graph.get_csr(view, engine.context);
}

}  // namespace

EdgeMapPlanner::EdgeMapPlanner(Engine& engine, EdgeView view, EdgeMapStrategy strategy)
    : engine_(engine), view_(view), strategy_(strategy), edges_(get_edge_map_csr(engine, view)) {}

EdgeMapPlanner::Step EdgeMapPlanner::choose_step(Frontier& frontier) {
  // Costs are relative to pulling over one arc, which reads memory in order and writes none.
  constexpr std::uint64_t kPushArcCost = 6;
  constexpr std::uint64_t kPushVertexCost = 12;
  constexpr std::uint64_t kPullVertexCost = 3;
  const std::span<const LocalId> sources = frontier.get_list(engine_);
  const std::uint64_t arc_count = sum_terms(
      engine_.pool(), sources.size(), [&](std::size_t i) { return edges_.degree(sources[i]); });
  const std::uint64_t push_cost =
      reduce_ranks(engine_, kPushArcCost * arc_count + kPushVertexCost * sources.size());
  if (push_cost == 0) return Step::none;
  const std::uint64_t pull_cost =
      edges_.total_arc_count + kPullVertexCost * engine_.fragment().total_vertices();
  if (strategy_ == EdgeMapStrategy::automatic ? pull_cost < push_cost
                                              : strategy_ == EdgeMapStrategy::pull) {
    return Step::pull;
  }
  engine_.edges_examined += arc_count;
  const bool is_small = arc_count + sources.size() <= 2 * ArcChunks::kChunkCost;
  return is_small || engine_.pool().size() == 1 ? Step::serial_push : Step::parallel_push;
}

const Csr& EdgeMapPlanner::get_reversed_edges() {
  if (reversed_edges_ == nullptr) {
    EdgeView reversed = view_;
    reversed.direction = opposite(view_.direction);
    reversed_edges_ = &get_edge_map_csr(engine_, reversed);
  }
  return *reversed_edges_;
}

}  // namespace hubwire
