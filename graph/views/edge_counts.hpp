#pragma once

#include <span>

#include "graph/views/csr.hpp"

namespace hubwire {

/// Counts the distinct edges by grouping one arc per record. Collective.
EdgeCounts count_edges(const Fragment& fragment, RankContext& context);

/// Counts them from an unsorted CSR and the self-loops that it omits. In a directed graph, its
/// direction must not be `both`. Collective.
EdgeCounts count_edges(const Csr& unsorted, std::span<const LocalId> self_loops, bool is_directed,
                       RankContext& context);

}  // namespace hubwire
