#include "partition/multilevel/multilevel.hpp"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "partition/multilevel/clustering.hpp"
#include "partition/multilevel/moves.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {
namespace {

/// A cluster has at most 1/16 of a part's load, so that whole clusters can be balanced.
constexpr std::uint64_t kMinClustersPerPart = 16;
/// The limit on a cluster's load, in multiples of the mean load of its level's vertices.
constexpr std::uint64_t kMaxClusterGrowth = 64;
/// A level of at most this many vertices plus arcs is quicker to finish on one rank.
constexpr std::uint64_t kMaxSingleRankSize = 1 << 17;
/// The coarsest level keeps each vertex's heaviest arcs, or its size would be quadratic in ranks.
constexpr std::size_t kMaxCoarsestDegree = 24;

template <class T>
Array<T> gather_on_root(const Array<T>& items, RankContext& context) {
  return shuffle_items<T>(context, items.size(), kArrayGrain,
                          [&](std::size_t begin, std::size_t end, ShuffleWriter<T>& writer) {
                            for (std::size_t i = begin; i < end; ++i) writer.emit(0, items[i]);
                          });
}

Array<CoarseArc> gather_arcs_on_root(const CoarseGraph& graph, std::size_t max_degree,
                                     RankContext& context) {
  const auto emit_arcs = [&](std::size_t begin, std::size_t end, ShuffleWriter<CoarseArc>& writer) {
    std::vector<WeightedNeighbor> arcs;
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      arcs.assign(graph[vertex].begin(), graph[vertex].end());
      if (arcs.size() > max_degree) {
        std::ranges::stable_sort(arcs, std::greater<>(), &WeightedNeighbor::weight);
        arcs.resize(max_degree);
      }
      for (const WeightedNeighbor arc : arcs) {
        writer.emit(0, {graph.get_global_id(arc.neighbor),
                        static_cast<LocalId>(graph.first_id + vertex), arc.weight});
      }
    }
  };
  return shuffle_items<CoarseArc>(context, graph.held_count(), 1024, emit_arcs);
}

/// Calls `solve(whole_graph, single_rank_context)` on rank 0, and distributes the parts and order.
ClusterOrder solve_on_root(CoarseGraph& graph, std::size_t max_degree, RankContext& context,
                           absl::FunctionRef<ClusterOrder(CoarseGraph&, RankContext&)> solve) {
  Communicator single_rank_comm;
  RankContext single_rank_context{context.pool, single_rank_comm, context.progress};
  const std::uint64_t vertex_count = context.comm.rank() == 0 ? graph.distribution.total() : 0;
  CoarseGraph whole(BlockDistribution(vertex_count, single_rank_comm),
                    gather_arcs_on_root(graph, max_degree, context), single_rank_context);
  whole.loads = gather_on_root(graph.loads, context);
  whole.parts = gather_on_root(graph.parts, context);
  const ClusterOrder order = vertex_count > 0 ? solve(whole, single_rank_context) : ClusterOrder();

  const auto ids = tabulate_array(context.pool, graph.held_count(),
                                  [&](std::size_t vertex) { return graph.first_id + vertex; });
  const GatherScatterPlan plan(BlockDistribution(vertex_count, context.comm), ids.span(), context);
  graph.parts = plan.gather(whole.parts, context);
  return plan.gather(order, context);
}

/// The BFS order of a graph that one rank holds.
ClusterOrder order_coarsest_level(const CoarseGraph& graph) {
  ClusterOrder order(graph.held_count(), kNoVertex);
  std::vector<LocalId> queue;
  std::uint64_t position = 0;
  const auto visit = [&](LocalId vertex) {
    if (order[vertex] != kNoVertex) return;
    order[vertex] = std::exchange(position, position + graph.loads[vertex].stored);
    queue.push_back(vertex);
  };
  std::size_t next = 0;
  for (LocalId root = 0; root < graph.held_count(); ++root) {
    for (visit(root); next < queue.size(); ++next) {
      for (const WeightedNeighbor arc : graph[queue[next]]) visit(arc.neighbor);
    }
  }
  return order;
}

class MultilevelPartitioner {
 public:
  explicit MultilevelPartitioner(const PartTargets& targets)
      : targets_(targets), min_cluster_count_(kMinClustersPerPart * targets.part_count()) {
    for (const Load& load : targets.loads) total_load_ += load.stored + load.summed;
  }

  /// `is_stalled` means that the last clustering removed under a fifth of the vertices.
  ClusterOrder partition(CoarseGraph& graph, bool is_stalled, RankContext& context) const {
    const std::uint64_t vertex_count = graph.distribution.total();
    // Forced grouping shrinks any larger level, so the recursion ends.
    if (vertex_count <= 4 * min_cluster_count_) {
      return solve_on_root(graph, kMaxCoarsestDegree, context,
                           [&](CoarseGraph& whole, RankContext&) {
                             anneal_parts(whole, targets_);
                             return order_coarsest_level(whole);
                           });
    }
    if (context.comm.size() > 1 && vertex_count + graph.total_arc_count <= kMaxSingleRankSize) {
      return solve_on_root(graph, kMaxSingleRankSize, context,
                           [&](CoarseGraph& whole, RankContext& root) {
                             return partition(whole, is_stalled, root);
                           });
    }
    ClusterOrder order = partition_clusters(graph, is_stalled, context);
    if (targets_.part_count() > 1) move_vertices(graph, targets_, context);
    return order;
  }

 private:
  ClusterOrder partition_clusters(CoarseGraph& graph, bool is_stalled, RankContext& context) const {
    const std::uint64_t vertex_count = graph.distribution.total();
    const std::uint64_t max_load =
        total_load_ / std::max(min_cluster_count_, vertex_count / kMaxClusterGrowth) + 1;
    const Clustering clustering = find_clusters(graph, {max_load, is_stalled}, context);
    CoarseGraph coarse = contract_clusters(graph, clustering, context);
    const ClusterOrder coarse_order =
        partition(coarse, coarse.distribution.total() > vertex_count - vertex_count / 5, context);
    graph.parts = clustering.project_to_fine_level(coarse.parts, context);
    ClusterOrder order = clustering.project_to_fine_level(coarse_order, context);
    context.pool.parallel_for(
        order.size(), [&](std::size_t vertex) { order[vertex] += clustering.offsets[vertex]; });
    return order;
  }

  const PartTargets& targets_;
  std::uint64_t min_cluster_count_;
  std::uint64_t total_load_ = 0;
};

}  // namespace

ClusterOrder partition_multilevel(CoarseGraph& graph, const PartTargets& targets,
                                  RankContext& context) {
  return MultilevelPartitioner(targets).partition(graph, false, context);
}

bool has_better_locality(const CoarseGraph& graph, const ClusterOrder& order,
                         RankContext& context) {
  // About the number of vertices whose values fit a core's cache.
  constexpr std::uint64_t kNearVertexCount = 8192;
  constexpr LocalId kSampleSize = 4096;
  const std::uint64_t total_load =
      all_reduce(context.comm, sum_terms(context.pool, graph.held_count(),
                                         [&](std::size_t i) { return graph.loads[i].stored; }));
  const std::uint64_t near_load = kNearVertexCount * total_load / (graph.distribution.total() + 1);
  const auto get_distance = [](std::uint64_t a, std::uint64_t b) {
    return std::max(a, b) - std::min(a, b);
  };
  std::vector<LocalId> vertices;
  std::vector<std::uint64_t> neighbors;
  for (LocalId i = 0; i < std::min(kSampleSize, graph.held_count()); ++i) {
    const LocalId vertex = pick_below(graph.held_count(), mix_hash(i));
    for (const WeightedNeighbor arc : graph[vertex]) {
      vertices.push_back(vertex);
      neighbors.push_back(graph.get_global_id(arc.neighbor));
    }
  }
  const ClusterOrder positions =
      graph.distribution.gather<std::uint64_t>(neighbors, order.span(), context);
  // The ids must lose by a margin, because where their order is good it is the finer one.
  double advantage = -static_cast<double>(vertices.size()) / 16;
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    advantage +=
        get_distance(graph.get_global_id(vertices[i]), neighbors[i]) > kNearVertexCount ? 1 : 0;
    advantage -= get_distance(order[vertices[i]], positions[i]) > near_load ? 2 : 0;
  }
  return all_reduce(context.comm, advantage) > 0;
}

}  // namespace hubwire
