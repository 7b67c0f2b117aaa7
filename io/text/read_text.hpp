#pragma once

#include "io/read_graph.hpp"

namespace hubwire {

/// read_graph() for every text format.
EdgeShard read_text_graph(const ReadOptions& options, RankContext& context);

/// Reads only `options.vertices_file`, as a shard without edges. Its assumptions concern only the
/// list.
EdgeShard read_text_vertices(const ReadOptions& options, RankContext& context);

}  // namespace hubwire
