#include "partition/multilevel/coarse_graph.hpp"

#include <utility>
#include <vector>

#include "graph/views/csr.hpp"
#include "partition/ingest/local_id_table.hpp"

namespace hubwire {
namespace {

/// The arcs as records, with ids counted from `first_id` modulo `total`.
std::vector<EdgeChunk> convert_coarse_arcs(const Array<CoarseArc>& arcs, std::uint64_t first_id,
                                           std::uint64_t total, ThreadPool& pool) {
  constexpr std::size_t kChunkSize = std::size_t{1} << 15;
  std::vector<EdgeChunk> records((arcs.size() + kChunkSize - 1) / kChunkSize);
  pool.parallel_for_ranges(arcs.size(), kChunkSize, [&](std::size_t begin, std::size_t end, int) {
    EdgeChunk& chunk = records[begin / kChunkSize];
    chunk.weights = Array<double>(end - begin);
    const auto convert = [&]<class Id>(Array<Edge<Id>>& edges) {
      edges = Array<Edge<Id>>(end - begin);
      for (std::size_t i = 0; i < edges.size(); ++i) {
        const CoarseArc arc = arcs[begin + i];
        edges[i] = {arc.vertex, static_cast<Id>(arc.neighbor - first_id +
                                                (arc.neighbor < first_id ? total : 0))};
        chunk.weights[i] = arc.weight;
      }
    };
    if (total < UINT32_MAX) {
      convert(chunk.narrow);
    } else {
      convert(chunk.wide);
    }
  });
  return records;
}

}  // namespace

CoarseGraph::CoarseGraph(BlockDistribution vertex_distribution, Array<CoarseArc> arcs,
                         RankContext& context)
    : distribution(std::move(vertex_distribution)),
      first_id(distribution.start(context.comm.rank())) {
  ThreadPool& pool = context.pool;
  const auto vertex_count = static_cast<LocalId>(distribution.size(context.comm.rank()));
  const std::uint64_t total = distribution.total();
  std::vector<EdgeChunk> records = convert_coarse_arcs(arcs, first_id, total, pool);
  arcs = {};
  if (context.comm.size() > 1) ghost_ids = number_ghosts(records, vertex_count, pool);
  pool.parallel_for(ghost_ids.size(), [&](std::size_t ghost) {
    ghost_ids[ghost] = (ghost_ids[ghost] + first_id) % total;
  });

  // The builder's stages are not worth showing for each level.
  Progress hidden_progress;
  RankContext quiet_context{pool, context.comm, hidden_progress};
  Csr csr = build_csr({.records = records,
                       .row_count = vertex_count,
                       .column_count = static_cast<LocalId>(vertex_count + ghost_ids.size())},
                      {Direction::out, WeightMerge::sum}, quiet_context);
  records.clear();
  neighbors = tabulate_array(pool, csr.arc_count(), [&](std::size_t arc) {
    return WeightedNeighbor{csr.neighbors[arc], static_cast<std::uint32_t>(std::min<double>(
                                                    csr.weights[arc], UINT32_MAX))};
  });
  offsets = std::move(csr.offsets);
  total_arc_count = csr.total_arc_count;
  ghost_plan = GatherScatterPlan(distribution, ghost_ids.span(), context);
}

}  // namespace hubwire
