#pragma once

#include <span>
#include <string>

#include "io/text/parsed_block.hpp"
#include "io/text/text_id_encoder.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

struct UnifiedIds {
  IdSchema schema;
  /// As in EdgeShard.
  StringTable names;
  /// If the ids are strings, one that is not an integer; may be empty.
  std::string example_name;
};

/// Finds the most specific type that holds the ids of all ranks' blocks, and converts the blocks to
/// its keys. Empties `dictionaries`.
UnifiedIds unify_ids(std::span<ParsedBlock> blocks, IdDictionaries& dictionaries,
                     const ReadOptions& options, RankContext& context);

}  // namespace hubwire
