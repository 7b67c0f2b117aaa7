// Strongly connected components, each labelled by its smallest id.
//
// In a small world the giant component is what one high-degree pivot reaches both forwards and
// backwards. The rest is found by Tarjan's algorithm on one rank, and by colouring on several.

#include "algorithms/components/scc.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "algorithms/registry.hpp"
#include "core/operators/reductions.hpp"
#include "core/traversal/direction_optimizing_bfs.hpp"

namespace hubwire {
namespace {

/// The vertex likeliest to be in the giant component, on the rank that owns it.
std::vector<LocalId> select_scc_pivot(const Engine& engine, const Csr& out, const Csr& in) {
  // In degree order the highest come first. Otherwise the best of a few will do.
  LocalId pivot = 0;
  std::uint64_t best_score = 0;
  for (LocalId vertex = 0; vertex < std::min<LocalId>(out.row_count(), 1024); ++vertex) {
    const std::uint64_t score =
        std::min(out.degree(vertex), in.degree(vertex)) << 32 | (engine.rank() + 1);
    if (score > best_score) pivot = vertex;
    best_score = std::max(best_score, score);
  }
  if (reduce_ranks(engine, best_score, Maximum()) != best_score || best_score == 0) return {};
  return {pivot};
}

Bitmap find_pivot_component(Engine& engine, const std::vector<LocalId>& pivot) {
  const Bitmap descendants = DirectionOptimizingBfs(engine, Direction::out, pivot).finish();
  Bitmap others(engine.fragment().local_count());
  engine.pool().parallel_for(others.words.size(), [&](std::size_t word) {
    others.words[word] =
        ~descendants.words[word] & Bitmap::below(engine.fragment().owned_count, word);
  });
  Bitmap component =
      DirectionOptimizingBfs(engine, Direction::in, pivot, std::move(others)).finish();
  engine.pool().parallel_for(component.words.size(), [&](std::size_t word) {
    component.words[word] &= descendants.words[word];
  });
  return component;
}

/// Also labels the sources and sinks, which in a small world are nearly all other vertices.
void label_giant_component(Engine& engine, const Csr& out, Array<GlobalId>& labels) {
  const Csr& in = engine.graph.get_csr(Direction::in, engine.context);
  const GlobalId* const ids = engine.fragment().global_ids.data();
  const Bitmap giant = find_pivot_component(engine, select_scc_pivot(engine, out, in));
  // No branch on membership, which in a graph without hubs follows no pattern.
  const auto get_member_id = [&](LocalId v) { return ids[v] | (GlobalId{giant.test(v)} - 1); };
  const GlobalId label = reduce_vertices(engine, get_member_id, Minimum(), kNoVertex);
  engine.pool().parallel_for_ranges(
      out.row_count(), kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
        std::fill(labels.data() + begin, labels.data() + end, label);
        giant.for_each<false>(begin, end, [&](LocalId v) {
          labels[v] = ids[v] | -GlobalId{std::min(out.degree(v), in.degree(v)) != 0};
        });
      });
}

Answer compute_scc(Engine& engine, const Parameters& parameters, const Sources& sources) {
  if (!engine.fragment().description.directed) {
    return find_algorithm("wcc").compute(engine, parameters, sources);
  }
  const Csr& out = engine.graph.get_csr(Direction::out, engine.context);
  const DiameterClass diameter = engine.graph.get_diameter_class(out, engine.context);
  Array<GlobalId> labels(engine.fragment().local_count());
  const std::optional<std::uint64_t> saved_pass = engine.restore({labels});
  if (!saved_pass) {
    if (diameter == DiameterClass::small_world) {
      label_giant_component(engine, out, labels);
    } else {
      fill_array(engine.pool(), labels.span(), kNoVertex);
    }
    if (engine.is_checkpoint_due()) engine.checkpoints->save(0, {labels});
  }
  if (engine.rank_count() == 1) {
    label_by_tarjan(engine, labels, diameter == DiameterClass::high);
  } else {
    label_by_coloring(engine, labels, saved_pass.value_or(0));
  }
  labels.truncate(out.row_count());
  return {VertexLabels{std::move(labels)}};
}

}  // namespace

AlgorithmSpec make_scc_spec() {
  return {.name = "scc",
          .compute = compute_scc,
          .summary = "Strongly connected components, labelled by their smallest id"};
}

}  // namespace hubwire
