#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "job/load.hpp"

// Graphs derived from another, with its ids and columns. They are placed again, so a small subgraph
// costs only its own size. All functions are collective.

namespace hubwire {

/// The global ids of this rank's dictionary shard.
Array<GlobalId> list_dictionary_vertices(const Fragment& fragment, RankContext& context);

/// Decides on record `index` of a chunk of the fragment, whose endpoints are local ids.
using RecordPredicate = absl::FunctionRef<bool(const EdgeChunk& chunk, std::size_t index)>;

/// The records that satisfy `should_keep`, in global ids. Each is on its source's owner only.
std::vector<EdgeChunk> select_records(Graph& graph, RecordPredicate should_keep,
                                      RankContext& context);

/// `conditions` are as for `--where`, on the weight or an edge column.
LoadedGraph filter_edges(Graph& graph, const std::vector<std::string>& conditions,
                         bool should_drop_isolated, const PlacementOptions& placement,
                         RankContext& context);

/// `vertices` are ascending, and the same on every rank.
LoadedGraph extract_subgraph(Graph& graph, std::span<const GlobalId> vertices,
                             const PlacementOptions& placement, RankContext& context);

LoadedGraph reverse_edges(Graph& graph, const PlacementOptions& placement, RankContext& context);

}  // namespace hubwire
