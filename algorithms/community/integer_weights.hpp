#pragma once

#include <cstdint>

#include "core/engine.hpp"
#include "core/operators/aggregate_neighbors.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {

/// The undirected graph with its weights scaled to integers, whose sums do not depend on their
/// order. The largest weight has up to 36 bits, and a positive weight stays positive.
struct IntegerWeightedGraph {
  WeightedRows rows;
  /// The weighted degrees, in which a self-loop counts twice.
  VertexArray<std::int64_t> volumes;
  std::int64_t total_volume;
};

/// Collective.
IntegerWeightedGraph make_integer_weighted_graph(Engine& engine);

}  // namespace hubwire
