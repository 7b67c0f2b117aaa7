#include "job/commands/info_placement.hpp"

#include <algorithm>
#include <tuple>

#include "graph/record_ranges.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

struct OwnedHub {
  GlobalId id;
  std::uint32_t degree;
  std::int32_t rank;
};

std::vector<OwnedHub> select_top_hubs(std::span<const OwnedHub> hubs) {
  constexpr std::size_t kTopHubCount = 10;
  std::vector<OwnedHub> top(std::min(hubs.size(), kTopHubCount));
  std::partial_sort_copy(hubs.begin(), hubs.end(), top.begin(), top.end(),
                         [](const OwnedHub& a, const OwnedHub& b) {
                           return std::tie(b.degree, a.id) < std::tie(a.degree, b.id);
                         });
  return top;
}

void measure_hubs(const LoadedGraph& loaded, PlacementStats& stats, RankContext& context) {
  const Fragment& fragment = loaded.graph.fragment();
  const auto vertices = select_indices<LocalId>(
      context.pool, fragment.owned_count,
      [&](std::size_t vertex) { return fragment.degrees[vertex] >= loaded.record.hub_threshold; });
  const auto owned_hubs = tabulate_array(context.pool, vertices.size(), [&](std::size_t i) {
    return OwnedHub{fragment.global_ids[vertices[i]], fragment.degrees[vertices[i]],
                    context.comm.rank()};
  });
  stats.hub_count = all_reduce(context.comm, owned_hubs.size());
  const std::vector<OwnedHub> top =
      select_top_hubs(all_gather<OwnedHub>(context.comm, select_top_hubs(owned_hubs.span())));
  std::vector<GlobalId> ids(top.size());
  std::ranges::transform(top, ids.begin(), &OwnedHub::id);
  const VertexIds keys = fragment.dictionary.gather_keys(ids, context);
  const IdSchema schema = fragment.description.ids;
  const std::vector<Hub>& table = loaded.record.allocation.hubs;
  for (std::size_t i = 0; i < top.size(); ++i) {
    const auto row = std::ranges::find(table, top[i].id, &Hub::id);
    HubStats hub{.vertex = format_external_id(keys, i, schema),
                 .degree = top[i].degree,
                 .rank = top[i].rank,
                 .space = row == table.end() ? Hub::kNoSpace : row->space};
    if (schema.is_bipartite) hub.side = static_cast<Side>(std::get<StringTable>(keys)[i][0]);
    stats.top_hubs.push_back(std::move(hub));
  }
}

}  // namespace

PlacementStats measure_placement(LoadedGraph& loaded, RankContext& context) {
  Communicator& comm = context.comm;
  const Fragment& fragment = loaded.graph.fragment();
  PlacementStats stats;
  measure_hubs(loaded, stats, context);
  if (comm.size() == 1) return stats;

  const Tiles& tiles = loaded.graph.get_tiles(false, context);
  const RankStats own{.vertex_count = fragment.owned_count,
                      .record_count = count_records(fragment.records),
                      .summed_arc_count = tiles.arc_count,
                      .ghost_count = fragment.ghost_addresses.size(),
                      .mirror_count = tiles.row_links.ghosts.vertices.size()};
  stats.ranks = all_gather_one(comm, own);
  // A cut record is stored on two ranks.
  stats.cut_record_count = all_reduce(comm, own.record_count) - fragment.total_record_count;
  stats.values_per_round =
      all_reduce(comm, own.mirror_count + tiles.source_links.ghosts.vertices.size());
  return stats;
}

}  // namespace hubwire
