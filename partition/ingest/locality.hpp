#pragma once

#include "graph/fragment.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// Renumbers the vertices of a one-rank fragment in BFS order, if it is a large road network or
/// mesh whose ids lack locality. Otherwise nearly every edge would cost a cache miss.
void reorder_breadth_first(Fragment& fragment, RankContext& context);

}  // namespace hubwire
