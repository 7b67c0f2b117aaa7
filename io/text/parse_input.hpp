#pragma once

#include <vector>

#include "io/text/shard_assembly.hpp"
#include "io/text/text_input.hpp"

namespace hubwire {

/// This rank's blocks of `input`, in input order.
std::vector<ParsedBlock> parse_blocks(TextInput& input, const TextLayout& layout,
                                      const ReadOptions& options, IdDictionaries& dictionaries,
                                      ThreadPool& pool);

/// Parses `options.vertices_file`. `graph` is the layout of the edges, or null.
ParsedInput parse_vertex_list(const ReadOptions& options, const TextLayout* graph,
                              IdDictionaries& dictionaries, RankContext& context);

}  // namespace hubwire
