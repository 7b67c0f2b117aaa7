// Weakly connected components, each labelled by its smallest id.

#include <algorithm>

#include "algorithms/algorithm.hpp"
#include "core/flood.hpp"

namespace hubwire {
namespace {

struct SmallestId {
  using State = GlobalId;
  static constexpr Traits kTraits{.follows = Direction::both, .idempotent = true, .floods = true};
  static constexpr State kNothing = kNoVertex;

  static State along(State label, double) { return label; }
  static State combine(State a, State b) { return std::min(a, b); }
};

Answer compute_wcc(Engine& engine, const Parameters&, const Sources&) {
  const auto own_id = [ids = engine.fragment().global_ids.data()](LocalId v) { return ids[v]; };
  return {VertexLabels{flood(engine, SmallestId{}, own_id)}};
}

}  // namespace

AlgorithmSpec make_wcc_spec() {
  return {.name = "wcc",
          .compute = compute_wcc,
          .summary = "Weakly connected components, labelled by their smallest id",
          .is_single_pass = true};
}

}  // namespace hubwire
