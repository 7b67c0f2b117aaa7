#include "core/operators/filter_graph.hpp"

#include <atomic>

#include "core/operators/vertex_array.hpp"

namespace hubwire {

Graph filter_graph(const Engine& engine,
                   absl::FunctionRef<bool(LocalId, LocalId, double)> keep_edge) {
  engine.graph.get_records(engine.context);
  const Fragment& whole = engine.fragment();
  const auto share_lists = [](const PeerLists& lists) {
    return PeerLists{lists.vertices.share(), lists.starts.share()};
  };
  Fragment filtered{.description = whole.description,
                    .dictionary = {.distribution = whole.dictionary.distribution},
                    .owned_count = whole.owned_count,
                    .global_ids = whole.global_ids.share(),
                    .ghost_addresses = whole.ghost_addresses.share(),
                    .links = {share_lists(whole.links.ghosts), share_lists(whole.links.owned)}};
  filtered.description.edge_schema.clear();
  filtered.records.resize(whole.records.size());
  VertexArray<std::uint32_t> degrees(engine, 0);
  std::atomic<std::uint64_t> record_count = 0;
  engine.pool().parallel_for_tasks(whole.records.size(), [&](std::size_t index, int) {
    const EdgeChunk& chunk = whole.records[index];
    const bool is_weighted = !chunk.weights.empty();
    EdgeChunk kept{.narrow = Array<Edge<LocalId>>(chunk.size()),
                   .weights = Array<double>(chunk.weights.size())};
    std::size_t kept_count = 0;
    std::uint64_t owned_source_count = 0;
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      const Edge<LocalId> edge = chunk.narrow[i];
      if (!keep_edge(edge.source, edge.target, is_weighted ? chunk.weights[i] : 1)) continue;
      if (is_weighted) kept.weights[kept_count] = chunk.weights[i];
      kept.narrow[kept_count++] = edge;
      owned_source_count += edge.source < whole.owned_count;
      for (const LocalId endpoint : {edge.source, edge.target}) {
        std::atomic_ref(degrees[endpoint]).fetch_add(1, std::memory_order_relaxed);
      }
    }
    filtered.records[index] = {
        .narrow = Array<Edge<LocalId>>::copy_of(kept.narrow.span().first(kept_count)),
        .weights = Array<double>::copy_of(kept.weights.span().first(is_weighted ? kept_count : 0))};
    record_count += owned_source_count;
  });
  update_ghosts(engine, degrees);
  filtered.degrees = std::move(degrees);
  filtered.total_record_count = all_reduce(engine.comm(), record_count.load());
  return Graph(std::move(filtered));
}

}  // namespace hubwire
