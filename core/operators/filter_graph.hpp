#pragma once

#include <absl/functional/function_ref.h>

#include "core/engine.hpp"

namespace hubwire {

/// The graph of the edge records for which `keep_edge(source, target, weight)` holds. Every vertex
/// keeps its owner and its local and global id, so vertex arrays serve both graphs; a vertex is
/// filtered out by rejecting its edges. Both ranks of a cut edge must decide alike. The weight is 1
/// in an unweighted graph. Edge columns are dropped. Collective.
Graph filter_graph(
    const Engine& engine,
    absl::FunctionRef<bool(LocalId source, LocalId target, double weight)> keep_edge);

}  // namespace hubwire
