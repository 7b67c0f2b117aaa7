#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "graph/block_distribution.hpp"
#include "partition/load.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {

struct WeightedNeighbor {
  LocalId neighbor;
  /// The estimated cost of cutting the arc.
  std::uint32_t weight;
};

/// An arc of a CoarseGraph, as it is sent to the rank that holds its vertex.
struct CoarseArc {
  std::uint64_t neighbor;
  LocalId vertex;
  std::uint32_t weight;
};

inline void emit_coarse_arc(ShuffleWriter<CoarseArc>& writer, const BlockDistribution& distribution,
                            std::uint64_t vertex, std::uint64_t neighbor, std::uint32_t weight) {
  const int rank = distribution.find_rank(vertex);
  writer.emit(rank, {neighbor, static_cast<LocalId>(vertex - distribution.start(rank)), weight});
}

/// A rank's shard of one level of the multilevel partitioner. The vertices of the finest level are
/// the graph's, and those of each coarser level are the clusters of the level before.
struct CoarseGraph {
  /// Sums the weights of duplicate arcs. The caller fills in `loads` and `parts`. Collective.
  CoarseGraph(BlockDistribution vertex_distribution, Array<CoarseArc> arcs, RankContext& context);

  LocalId held_count() const { return static_cast<LocalId>(offsets.size() - 1); }
  std::size_t local_count() const { return held_count() + ghost_ids.size(); }
  std::span<const WeightedNeighbor> operator[](LocalId vertex) const {
    return {neighbors.data() + offsets[vertex], offsets[vertex + 1] - offsets[vertex]};
  }
  std::uint64_t get_global_id(LocalId vertex) const {
    return vertex < held_count() ? first_id + vertex : ghost_ids[vertex - held_count()];
  }

  /// shuffle_items() of what `visit(vertex, ShuffleWriter<Item>&)` emits for each held vertex. The
  /// `values` of the vertex's neighbors are prefetched.
  template <class Item, class T, class Visit>
  Array<Item> shuffle_from_vertices(const Array<T>& values, RankContext& context,
                                    const Visit& visit) const {
    constexpr std::uint64_t kPrefetchDistance = 24;
    const bool exceeds_cache = values.size() > (1 << 16);
    return shuffle_items<Item>(
        context, held_count(), 2048,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<Item>& writer) {
          std::uint64_t next = offsets[begin];
          for (LocalId vertex = begin; vertex < end; ++vertex) {
            const std::uint64_t last =
                std::min(offsets[vertex + 1] + kPrefetchDistance, offsets[end]);
            for (; exceeds_cache && next < last; ++next) {
              __builtin_prefetch(&values[neighbors[next].neighbor]);
            }
            visit(vertex, writer);
          }
        });
  }

  /// Copies the held vertices' `values` to their ghosts, which follow them in the array.
  template <class T>
  void update_ghosts(Array<T>& values, RankContext& context) const {
    if (context.comm.size() > 1)
      ghost_plan.gather(values.data(), values.data() + held_count(), context);
  }

  /// The held vertices' `values`, followed by their ghosts'.
  template <class T>
  Array<T> extend_to_ghosts(const Array<T>& values, RankContext& context) const {
    Array<T> extended(local_count());
    copy_items(context.pool, values.span().first(held_count()), extended.data());
    update_ghosts(extended, context);
    return extended;
  }

  BlockDistribution distribution;
  /// The global id of this rank's first vertex.
  std::uint64_t first_id = 0;
  Array<std::uint64_t> offsets;
  Array<WeightedNeighbor> neighbors;
  /// Summed over all ranks.
  std::uint64_t total_arc_count = 0;
  Array<std::uint64_t> ghost_ids;
  GatherScatterPlan ghost_plan;

  // Indexed by held vertex.
  Array<Load> loads;
  Array<std::int32_t> parts;
};

}  // namespace hubwire
