#pragma once

#include <cstdint>
#include <span>

#include "io/edge_shard.hpp"

namespace hubwire {

/// The chunk whose sources and targets alternate in `ends`; narrow if they allow.
EdgeChunk make_edge_chunk(std::span<const std::uint64_t> ends, std::span<const double> weights);

inline Edge<std::uint64_t> get_edge(const EdgeChunk& chunk, std::size_t index) {
  if (chunk.narrow.empty()) return chunk.wide[index];
  return {chunk.narrow[index].source, chunk.narrow[index].target};
}

}  // namespace hubwire
