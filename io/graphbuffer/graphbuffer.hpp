#pragma once

#include <string>

#include "io/read_graph.hpp"

namespace hubwire {

/// Whether `path` is a directory with a GraphBuffer's .meta and edge/ in it. Not collective.
bool is_graphbuffer(const std::string& path);

/// read_graph() for a GraphBuffer directory, written by any number of ranks.
EdgeShard read_graphbuffer(const ReadOptions& options, RankContext& context);

/// Throws the InputError that write_graphbuffer() would for this `directory`. Not collective.
void validate_graphbuffer_destination(const std::string& directory);

/// Writes each rank's declared vertices and edges, with their fields, as its part files. The
/// directory is created atomically. It replaces a GraphBuffer or an empty directory, and nothing
/// else.
void write_graphbuffer(const EdgeShard& shard, const std::string& directory, RankContext& context);

}  // namespace hubwire
