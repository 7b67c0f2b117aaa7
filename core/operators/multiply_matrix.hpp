#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "core/operators/vertex_array.hpp"
#include "graph/views/spmv_schedule.hpp"

namespace hubwire {

/// Multiplies vectors by an adjacency matrix in tiles. The methods are collective.
class MatrixMultiplier {
 public:
  /// A product sums over each vertex's neighbors in `direction`, self-loops included. The matrix
  /// has the summed weights of duplicate edges if `is_weighted`, and otherwise ones.
  MatrixMultiplier(Engine& engine, Direction direction, bool is_weighted);
  MatrixMultiplier(Engine& engine, const Tiles& tiles);

  /// Sets the owned vertices' items of `product`. Overwrites the ghosts' items of both arrays.
  void multiply(Array<double>& vector, Array<double>& product);

  /// Passes the product to `epilogue(first_row, sums)` a block of owned rows at a time, while they
  /// are in cache, and returns the sum of its results over all ranks. `scratch` has an item for
  /// each local vertex; `epilogue` may overwrite the items of its own rows, where `sums` may be.
  template <class Totals, class Epilogue>
  Totals multiply(Array<double>& vector, Array<double>& scratch, const Epilogue& epilogue) {
    std::vector<Totals> totals(tiles_.owned_block_count);
    multiply_blocks(vector, scratch, [&](std::size_t index, std::span<const double> sums) {
      totals[index] = epilogue(tiles_.row_blocks[index].first_row, sums);
    });
    return all_reduce(engine_.comm(), std::accumulate(totals.begin(), totals.end(), Totals{}));
  }

 private:
  void multiply_blocks(
      Array<double>& vector, Array<double>& scratch,
      absl::FunctionRef<void(std::size_t index, std::span<const double> sums)> visit);

  Engine& engine_;
  const Tiles& tiles_;
  SpmvSchedule schedule_;
  /// The number of columns that one pass over the row blocks reads.
  std::uint64_t panel_width_;
  /// One row block's sums for each thread.
  Array<double> block_sums_;
};

}  // namespace hubwire
