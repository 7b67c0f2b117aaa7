#include "graph/views/spmv_schedule.hpp"

namespace hubwire {

SpmvSchedule::SpmvSchedule(const Tiles& matrix, ThreadPool& pool)
    : matrix_(matrix), pool_(pool), assignments_(pool.size()) {
  for (ThreadAssignment& assignment : assignments_)
    assignment.slots = Array<HubSlot>(matrix.hubs.size());
  for (const RowBlock& row_block : matrix.row_blocks) {
    ThreadAssignment& assignment =
        *std::ranges::min_element(assignments_, {}, &ThreadAssignment::work);
    assignment.row_blocks.push_back(&row_block);
    assignment.work += row_block.codes + row_block.row_count;
  }
}

void SpmvSchedule::sum(const double* values, double* sums, std::uint64_t end) {
  const std::span<const LocalId> hubs = matrix_.hubs.span();
  pool_.run([&](int thread_index) {
    HubSlot* const slots = assignments_[thread_index].slots.data();
    for (std::size_t hub_index = 0; hub_index < hubs.size(); ++hub_index)
      slots[hub_index] = HubSlot{values[hubs[hub_index]], 0};
    for (const RowBlock* row_block : assignments_[thread_index].row_blocks) {
      pool_.check_cancelled();
      double* const rows = sums + row_block->first_row;
      std::fill_n(rows, row_block->row_count, 0.0);
      matrix_.add_pairs(*row_block, slots, values, rows);
      matrix_.add_arcs(find_plain_tiles(*row_block, 0, end), values, rows);
    }
  });
  pool_.parallel_for_ranges(hubs.size(), 4096, [&](std::size_t first, std::size_t last, int) {
    for (const ThreadAssignment& assignment : assignments_) {
      for (std::size_t hub_index = first; hub_index < last; ++hub_index)
        sums[hubs[hub_index]] += assignment.slots[hub_index][1];
    }
  });
}

void SpmvSchedule::add(const double* values, double* sums, std::uint64_t begin,
                       std::uint64_t end) const {
  pool_.parallel_for_tasks(matrix_.row_blocks.size(), [&](std::size_t index, int) {
    const RowBlock& row_block = matrix_.row_blocks[index];
    matrix_.add_arcs(find_plain_tiles(row_block, begin, end), values, sums + row_block.first_row);
  });
}

std::span<const Tile> SpmvSchedule::find_plain_tiles(const RowBlock& row_block, std::uint64_t begin,
                                                     std::uint64_t end) const {
  const std::span<const Tile> tiles = matrix_.get_unpaired_tiles(row_block);
  return {std::ranges::lower_bound(tiles, begin, {}, &Tile::first_source),
          std::ranges::lower_bound(tiles, end, {}, &Tile::first_source)};
}

}  // namespace hubwire
