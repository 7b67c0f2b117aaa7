#pragma once

#include <string>
#include <vector>

#include "io/text/layout/layout.hpp"
#include "io/text/parsed_block.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// This rank's blocks of one input: the edges, or a vertex list.
struct ParsedInput {
  /// What messages call it.
  std::string name;
  TextLayout layout;
  /// In input order.
  std::vector<ParsedBlock> blocks;
};

/// Rejects declared vertex counts that exceed the memory of the ranks.
void validate_declared_vertices(const ParsedInput& edges, Communicator& comm);

/// Checks the counts that the inputs declare, unifies the ids and types the kept columns. Either
/// input may have no blocks.
EdgeShard assemble_shard(ParsedInput edges, ParsedInput vertices, IdDictionaries& dictionaries,
                         const ReadOptions& options, RankContext& context);

}  // namespace hubwire
