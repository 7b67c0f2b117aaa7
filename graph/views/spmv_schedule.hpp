#pragma once

#include <vector>

#include "graph/views/tiles.hpp"

namespace hubwire {

/// Multiplies all row blocks of a tiled matrix. Each thread has private hub slots and a static set
/// of row blocks, so that rounding is reproducible.
class SpmvSchedule {
 public:
  SpmvSchedule(const Tiles& matrix, ThreadPool& pool);

  /// Sets `sums`, indexed by local id, from the paired arcs and the unpaired arcs with a source
  /// below `end`.
  void sum(const double* values, double* sums, std::uint64_t end);
  /// Adds the unpaired arcs with a source in [begin, end). Both are multiples of the column block
  /// size.
  void add(const double* values, double* sums, std::uint64_t begin, std::uint64_t end) const;

 private:
  struct ThreadAssignment {
    std::vector<const RowBlock*> row_blocks;
    std::uint64_t work = 0;
    Array<HubSlot> slots;
  };

  std::span<const Tile> find_plain_tiles(const RowBlock& row_block, std::uint64_t begin,
                                         std::uint64_t end) const;

  const Tiles& matrix_;
  ThreadPool& pool_;
  std::vector<ThreadAssignment> assignments_;
};

}  // namespace hubwire
