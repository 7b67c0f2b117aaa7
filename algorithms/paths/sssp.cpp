// The minimum sum of weights from the nearest source, along out-edges.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "algorithms/algorithm.hpp"
#include "algorithms/paths/shortest_paths.hpp"
#include "core/propagation.hpp"

namespace hubwire {
namespace {

struct PathLength {
  using State = double;
  static constexpr Traits kTraits{.weighted = true, .idempotent = true, .distance = true};
  static constexpr State kNothing = std::numeric_limits<State>::infinity();

  static State along(State length, double weight) { return length + weight; }
  static State combine(State a, State b) { return std::min(a, b); }
};

/// A type of its own, so that an unbounded search does not pay for the comparison.
struct BoundedPathLength : PathLength {
  State max_length;

  State along(State length, double weight) const {
    return length + weight <= max_length ? length + weight : kNothing;
  }
};

Array<double> compute_lengths(Engine& engine, const Parameters& parameters,
                              const Sources& sources) {
  if (!engine.fragment().description.weighted) {
    const Array<std::uint32_t> hops = compute_hops(engine, parameters, sources);
    return tabulate_array(engine.pool(), hops.size(),
                          [&](std::size_t vertex) { return convert_to_length(hops[vertex]); });
  }
  if (!parameters.has_value("max-distance")) {
    return propagate_from(engine, PathLength{}, sources.owned, 0);
  }
  return propagate_from(engine, BoundedPathLength{{}, parameters.get_real("max-distance")},
                        sources.owned, 0);
}

Answer compute_sssp(Engine& engine, const Parameters& parameters, const Sources& sources) {
  Array<double> lengths = compute_lengths(engine, parameters, sources);
  if (!parameters.get_flag("predecessors")) return {std::move(lengths)};
  VertexReferences predecessors{find_predecessors(engine, lengths, sources.owned)};
  return {std::move(lengths), std::move(predecessors)};
}

}  // namespace

AlgorithmSpec make_sssp_spec() {
  return {.name = "sssp",
          .compute = compute_sssp,
          .sources = Use::always,
          .weights = Use::always,
          .summary = "Minimum sum of weights from the nearest source",
          .options = make_shortest_path_options(),
          .columns = {{.name = "value"}, {.name = "predecessor"}}};
}

}  // namespace hubwire
