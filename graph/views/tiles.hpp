#pragma once

#include <array>
#include <cstdint>

#include "graph/views/csr.hpp"

namespace hubwire {

/// The arcs from one column block into one row block, as 16-bit offsets into each. They are stored
/// as groups of a row and its sources, in descending order of width. A fixed width lets a group be
/// summed in registers without branches.
struct Tile {
  static constexpr std::array<std::size_t, 5> kWidths = {16, 4, 3, 2, 1};

  /// In a paired tile, the first hub index; its sources are doubled offsets from that index.
  LocalId first_source;
  std::array<std::uint32_t, kWidths.size()> groups;
  std::uint64_t first_code;
  std::uint64_t first_weight;
};

/// Consecutive rows whose sums stay in cache while their tiles are streamed.
struct RowBlock {
  LocalId first_row;
  LocalId row_count;
  std::uint64_t first_tile;
  /// The paired tiles come first, then the others in ascending order of source.
  std::uint32_t tiles;
  std::uint32_t paired_tiles;
  std::uint64_t codes;
};

/// A hub's value and one thread's partial sum for it.
using HubSlot = double __attribute__((vector_size(16)));

/// The arcs that this rank sums, as a tiled sparse matrix for SpMV.
struct Tiles {
  static constexpr LocalId kColumnBlockSize = 1 << 15;
  static constexpr LocalId kMaxBlockRowCount = 1 << 15;

  /// The row blocks of owned vertices, then those of ghosts.
  Array<RowBlock> row_blocks;
  std::uint64_t owned_block_count = 0;
  Array<Tile> tiles;
  Array<std::uint16_t> codes;
  /// The local id of each hub index: see SymmetricHubBlock.
  Array<LocalId> hubs;
  /// Parallel to the sources in `codes`, if weighted.
  Array<double> weights;
  /// Indexed by owned vertex: the divisor of its value, applied before `weights`. That is the
  /// out-degree, or 1 if normalised; and 0 for a dangling vertex.
  Array<std::uint32_t> out_degrees;
  /// The ghosts that are sources on this rank, and need their owners' values.
  HaloExchangePlan source_links;
  /// The ghosts that are rows on this rank, and have partial sums for their owners.
  HaloExchangePlan row_links;
  /// A paired arc counts twice.
  std::uint64_t arc_count = 0;
  EdgeCounts counts;

  std::span<const Tile> get_paired_tiles(const RowBlock& row_block) const {
    return tiles.span().subspan(row_block.first_tile, row_block.paired_tiles);
  }
  std::span<const Tile> get_unpaired_tiles(const RowBlock& row_block) const {
    return tiles.span()
        .subspan(row_block.first_tile, row_block.tiles)
        .subspan(row_block.paired_tiles);
  }

  /// Adds to `sums[i]` the `values` of the sources of row i, over unpaired tiles of one row block.
  void add_arcs(std::span<const Tile> tile_range, const double* values, double* sums) const;
  /// The same for the paired tiles, which also add the rows' values to the hubs' `slots`.
  void add_pairs(const RowBlock& row_block, HubSlot* slots, const double* values,
                 double* sums) const;
};

struct TileOptions {
  /// A row sums over its neighbors in this direction.
  Direction direction = Direction::in;
  bool is_weighted = false;
  /// Divides each weight by its source's out-weight, which gives a random walk's transition matrix.
  bool should_normalize = false;
};

Tiles build_tiles(const Fragment& fragment, TileOptions options, RankContext& context);

}  // namespace hubwire
