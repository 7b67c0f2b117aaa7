#pragma once

#include "graph/views/tiles.hpp"

namespace hubwire {

/// Converts `arcs` to the tiles of the row blocks of `matrix`, and frees them incrementally.
/// `hub_block` is the one that `arcs` was built with.
void write_tiles(Csr arcs, const SymmetricHubBlock* hub_block, Tiles& matrix, RankContext& context);

}  // namespace hubwire
