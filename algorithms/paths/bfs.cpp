// Hops from the nearest source, along out-edges.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "algorithms/algorithm.hpp"
#include "algorithms/paths/shortest_paths.hpp"
#include "core/propagation.hpp"

namespace hubwire {
namespace {

struct HopCount {
  using State = std::uint32_t;
  static constexpr Traits kTraits{.idempotent = true, .distance = true};
  static constexpr State kNothing = std::numeric_limits<State>::max();

  static State along(State hops, double) { return hops + 1; }
  static State combine(State a, State b) { return std::min(a, b); }
};

/// A type of its own, so that an unbounded search does not pay for the comparison.
struct BoundedHopCount : HopCount {
  State max_hops;

  State along(State hops, double) const { return hops < max_hops ? hops + 1 : kNothing; }
};

Answer compute_bfs(Engine& engine, const Parameters& parameters, const Sources& sources) {
  Array<std::uint32_t> hops = compute_hops(engine, parameters, sources);
  if (!parameters.get_flag("predecessors")) return {std::move(hops)};
  VertexReferences predecessors{find_predecessors(engine, hops, sources.owned)};
  return {std::move(hops), std::move(predecessors)};
}

}  // namespace

Array<std::uint32_t> compute_hops(Engine& engine, const Parameters& parameters,
                                  const Sources& sources) {
  if (!parameters.has_value("max-distance")) {
    return propagate_from(engine, HopCount{}, sources.owned, 0);
  }
  const auto max_hops = static_cast<std::uint32_t>(
      std::min<double>(parameters.get_real("max-distance"), HopCount::kNothing));
  return propagate_from(engine, BoundedHopCount{{}, max_hops}, sources.owned, 0);
}

AlgorithmSpec make_bfs_spec() {
  return {.name = "bfs",
          .compute = compute_bfs,
          .sources = Use::always,
          .summary = "Hops from the nearest source",
          .options = make_shortest_path_options(),
          .columns = {{.name = "value", .can_be_infinite = true}, {.name = "predecessor"}},
          .is_single_pass = true};
}

}  // namespace hubwire
