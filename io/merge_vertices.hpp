#pragma once

#include <cstdint>
#include <span>

#include "io/edge_shard.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// Adds the declared vertices of `vertices` to `shard`, before those that it already has. Their ids
/// are converted to the shard's id type, or else both to a type that holds all ids. If `vertices`
/// has fields, the earlier vertices get empty records.
void merge_vertex_shard(EdgeShard vertices, EdgeShard& shard, RankContext& context);

/// Whether the top bit of one of this rank's integer keys is set.
bool has_id_with_high_bit(const EdgeShard& shard, ThreadPool& pool);

Array<std::uint64_t> concatenate_words(std::span<const Array<std::uint64_t>> parts,
                                       ThreadPool& pool);
StringTable concatenate_string_tables(std::span<const StringTable> parts, ThreadPool& pool);

}  // namespace hubwire
