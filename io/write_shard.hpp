#pragma once

#include "io/edge_shard.hpp"
#include "io/table_writer.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// Writes every rank's edge records, with weights and fields. In place of a header, an edge list
/// has only the comments that are needed to read it back.
void write_edge_table(const EdgeShard& shard, TableWriter& writer, RankContext& context);

/// Writes the declared vertices, with their fields.
void write_vertex_table(const EdgeShard& shard, TableWriter& writer, RankContext& context);

}  // namespace hubwire
