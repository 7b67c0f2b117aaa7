#pragma once

#include <string>

#include "graph/fragment.hpp"
#include "io/edge_shard.hpp"
#include "io/result_table.hpp"
#include "io/vertex_ids.hpp"

namespace hubwire {

/// A share with no edges: the vertices whose home is here, each with one of `records`.
EdgeShard make_value_shard(const Fragment& fragment, const std::string& schema,
                           const StringTable& records);

/// The fragment as a share of the input again, with each record on one rank. Collective.
EdgeShard make_fragment_shard(const Fragment& fragment, RankContext& context);

}  // namespace hubwire
