// The edges of a minimum spanning forest, ignoring direction. Ties go to the edge with the smaller
// ids, so the forest is unique.
//
// It works on the edge records, with no CSR. On a dense graph the minimum-weight edges are
// contracted first, after which most other edges lie inside one component and are filtered out in
// one pass.

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/structure/boruvka.hpp"
#include "core/operators/compute_or_restore.hpp"
#include "core/operators/reductions.hpp"
#include "platform/error.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {
namespace {

/// Adding zero turns -0 into 0, which would otherwise tie with it.
double get_record_weight(const EdgeChunk& chunk, std::size_t index) {
  return chunk.weights.empty() ? 1 : chunk.weights[index] + 0.0;
}

/// An edge that about two edges per vertex are less than, unless the graph has few more than that.
std::optional<ForestEdge> sample_pivot_edge(const Engine& engine, std::span<const EdgeChunk> chunks,
                                            const Boruvka& boruvka) {
  const Fragment& fragment = engine.fragment();
  if (fragment.total_record_count <= 4 * fragment.total_vertices()) return std::nullopt;
  std::vector<ForestEdge> local;
  for (int i = 0; i <= 4096 / engine.rank_count() && !chunks.empty(); ++i) {
    const EdgeChunk& chunk = chunks[pick_below(chunks.size(), mix_hash(i, 1))];
    if (chunk.size() == 0) continue;
    const std::size_t index = pick_below(chunk.size(), mix_hash(i, 2));
    const double weight = get_record_weight(chunk, index);
    if (!std::isnan(weight)) local.push_back(boruvka.make_forest_edge(weight, chunk.narrow[index]));
  }
  std::vector<ForestEdge> sample = gather_ranks<ForestEdge>(engine, local);
  if (sample.empty()) return std::nullopt;
  std::sort(sample.begin(), sample.end());
  return sample[sample.size() * 2 * fragment.total_vertices() / fragment.total_record_count];
}

/// The records between two components that are at most `max_edge`, if given. A record between two
/// ranks is taken by the owner of its source.
Array<ComponentEdge> select_component_edges(Engine& engine, std::span<const EdgeChunk> chunks,
                                            const Boruvka& boruvka,
                                            const std::optional<ForestEdge>& max_edge) {
  const LocalId owned_count = engine.fragment().owned_count;
  for (const EdgeChunk& chunk : chunks) engine.edges_examined += chunk.size();
  const auto select_from = [&](std::size_t index, std::size_t, std::vector<ComponentEdge>& edges) {
    const EdgeChunk& chunk = chunks[index];
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      const double weight = get_record_weight(chunk, i);
      if (max_edge && weight > max_edge->weight) continue;
      const Edge<LocalId> endpoints = chunk.narrow[i];
      if (std::isnan(weight))
        throw InputError("msf needs numeric weights, but an edge's weight is NaN");
      if (max_edge && weight == max_edge->weight &&
          *max_edge < boruvka.make_forest_edge(weight, endpoints)) {
        continue;
      }
      const Edge<LocalId> slots{boruvka.get_slot(endpoints.source),
                                boruvka.get_slot(endpoints.target)};
      if (slots.source != slots.target && endpoints.source < owned_count) {
        edges.push_back({weight, endpoints, slots});
      }
    }
  };
  return collect_items<ComponentEdge>(engine.pool(), chunks.size(), 1, select_from);
}

Array<ForestEdge> find_spanning_forest(Engine& engine) {
  const std::span<const EdgeChunk> chunks = engine.graph.get_records(engine.context);
  Boruvka boruvka(engine);
  if (const std::optional<ForestEdge> pivot = sample_pivot_edge(engine, chunks, boruvka)) {
    boruvka.contract_edges(select_component_edges(engine, chunks, boruvka, pivot));
    boruvka.flatten_slots();
  }
  boruvka.contract_edges(select_component_edges(engine, chunks, boruvka, std::nullopt));
  return std::move(boruvka).take_forest();
}

Answer compute_msf(Engine& engine, const Parameters&, const Sources&) {
  const Array<ForestEdge> forest =
      compute_or_restore(engine, [&] { return find_spanning_forest(engine); });
  const Array<LocalId> rows = collect_items<LocalId>(
      engine.pool(), forest.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<LocalId>& vertices) {
        for (LocalId vertex = begin; vertex < end; ++vertex) {
          if (forest[vertex].min_id != kNoVertex) vertices.push_back(vertex);
        }
      });
  const auto make_column = [&](auto field) {
    return tabulate_array(engine.pool(), rows.size(),
                          [&](std::size_t i) { return forest[rows[i]].*field; });
  };
  Array<double> weights = make_column(&ForestEdge::weight);
  const double total_weight =
      reduce_items(engine, weights.size(), [&](std::size_t i) { return weights[i]; });
  Answer answer{VertexReferences{make_column(&ForestEdge::min_id)},
                VertexReferences{make_column(&ForestEdge::max_id)}, std::move(weights)};
  answer.scalars["total_weight"] = total_weight;
  return answer;
}

}  // namespace

AlgorithmSpec make_msf_spec() {
  return {.name = "msf",
          .compute = compute_msf,
          .weights = Use::always,
          .summary = "The edges of a minimum spanning forest",
          .row_key = RowKey::edge,
          .columns = {{.name = "source"}, {.name = "target"}, {.name = "value"}},
          .allows_negative_weights = true};
}

}  // namespace hubwire
