#pragma once

#include <string>
#include <vector>

#include "io/edge_shard.hpp"
#include "io/read_graph.hpp"
#include "io/table/arrow_abi.hpp"
#include "io/table/table_source.hpp"

// Typed tables to edge shards. Parquet, Arrow IPC and Python tables all take this path.

namespace hubwire {

/// Ignores `options.vertices_file`. Under WeightUse::keep, a weight that is null or not a number is
/// kept as NaN.
EdgeShard read_edge_table(TableSource& source, const ReadOptions& options, RankContext& context);

/// A shard of declared vertices, for merge_vertex_shard(). `edge_ids` helps to select the id
/// column.
EdgeShard read_vertex_table(TableSource& source, const ReadOptions& options, IdSchema edge_ids,
                            RankContext& context);

/// Takes ownership of `stream`. Messages call it `options.address`, or "the table" if that is
/// empty.
EdgeShard read_edge_stream(ArrowArrayStream* stream, const ReadOptions& options,
                           RankContext& context);

/// Takes ownership of `stream`, and declares its rows as vertices of `shard`.
void add_vertex_stream(ArrowArrayStream* stream, const ReadOptions& options, EdgeShard& shard,
                       RankContext& context);

/// The ids in a Parquet or Arrow IPC vertex table, as text. Not collective.
std::vector<std::string> read_table_vertex_list(const std::string& address);

}  // namespace hubwire
