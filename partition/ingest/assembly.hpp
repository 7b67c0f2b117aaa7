#pragma once

#include <cstdint>
#include <span>

#include "graph/fragment.hpp"
#include "partition/ingest/numbering.hpp"

namespace hubwire {

/// Parallel to this rank's dictionary shard: the rank that is to own each vertex.
using Owners = Array<std::int32_t>;

/// Moves vertices and their records to their owners, and assigns local ids. In a graph without hubs
/// those follow `order`, which is parallel to `owners`, or the global ids if it is empty.
/// Collective.
Fragment assemble_fragment(NumberedGraph graph, const Owners& owners, RankContext& context,
                           std::span<const std::uint32_t> order = {});

}  // namespace hubwire
