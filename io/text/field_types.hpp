#pragma once

#include <vector>

#include "io/graphbuffer/record.hpp"
#include "io/text/layout/layout.hpp"
#include "io/text/parsed_block.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// Gives each kept column the narrowest type that all its cells on all ranks have, and turns the
/// blocks' `cells` into `records`. With `is_nullable`, every column is nullable.
Schema encode_records(const TextLayout& layout, bool is_nullable, std::vector<ParsedBlock>& blocks,
                      RankContext& context);

}  // namespace hubwire
