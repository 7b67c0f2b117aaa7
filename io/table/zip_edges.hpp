#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "io/edge_shard.hpp"
#include "io/table/decoded_column.hpp"

namespace hubwire {

/// The chunk of the edges (sources[i], targets[i]); narrow if they allow.
EdgeChunk zip_edge_chunk(std::span<const std::uint64_t> sources,
                         std::span<const std::uint64_t> targets);

/// The same in one pass over Arrow's buffers. Nothing unless the selection is contiguous, and the
/// columns are plain 32-bit or 64-bit integers without nulls in which no top bit is set.
std::optional<EdgeChunk> try_zip_integer_columns(const BatchColumn& sources,
                                                 const BatchColumn& targets,
                                                 const RowSelection& selection);

}  // namespace hubwire
