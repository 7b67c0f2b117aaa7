#include "core/operators/multiply_matrix.hpp"

#include <string>

namespace hubwire {
namespace {

/// If every row block reads a little of nearly every column block, the columns are read a panel at
/// a time, so that they come from the shared cache and not from memory.
std::uint64_t choose_panel_width(const Tiles& tiles, LocalId column_count) {
  constexpr std::uint64_t kPanelWidth = 1 << 20;
  const std::uint64_t column_block_count = column_count / Tiles::kColumnBlockSize + 1;
  const bool is_scattered =
      tiles.hubs.empty() && 2 * tiles.tiles.size() > column_block_count * tiles.row_blocks.size();
  return is_scattered && column_count > 2 * kPanelWidth ? kPanelWidth : column_count;
}

const Tiles& get_adjacency_tiles(Engine& engine, Direction direction, bool is_weighted) {
  const GraphDescription& description = engine.fragment().description;
  const TileOptions options{.direction = description.directed ? direction : Direction::in,
                            .is_weighted = is_weighted && description.weighted};
  if (options.direction == Direction::in && !options.is_weighted) {
    return engine.graph.get_tiles(false, engine.context);
  }
  const std::string name = std::string("adjacency_tiles/") +
                           (options.is_weighted ? "weighted/" : "") +
                           std::to_string(static_cast<int>(options.direction));
  return engine.graph.get_or_build_view<Tiles>(name, engine.context, [&] {
    return build_tiles(engine.fragment(), options, engine.context);
  });
}

}  // namespace

MatrixMultiplier::MatrixMultiplier(Engine& engine, Direction direction, bool is_weighted)
    : MatrixMultiplier(engine, get_adjacency_tiles(engine, direction, is_weighted)) {}

MatrixMultiplier::MatrixMultiplier(Engine& engine, const Tiles& tiles)
    : engine_(engine),
      tiles_(tiles),
      schedule_(tiles, engine.pool()),
      panel_width_(choose_panel_width(tiles, engine.fragment().local_count())),
      block_sums_(std::size_t{Tiles::kMaxBlockRowCount} * engine.pool().size()) {}

void MatrixMultiplier::multiply(Array<double>& vector, Array<double>& product) {
  multiply_blocks(vector, product, [&](std::size_t index, std::span<const double> sums) {
    double* const rows = &product[tiles_.row_blocks[index].first_row];
    if (rows != sums.data()) std::ranges::copy(sums, rows);
  });
}

void MatrixMultiplier::multiply_blocks(
    Array<double>& vector, Array<double>& scratch,
    absl::FunctionRef<void(std::size_t, std::span<const double>)> visit) {
  update_ghosts(engine_.context, tiles_.source_links, vector.data());
  const bool has_mirrors = engine_.fragment().mirror_degree != Fragment::kNoMirrors;
  // If a row block's own tiles give all of its sums, it is finished while they are in cache.
  const bool is_self_contained =
      !has_mirrors && tiles_.hubs.empty() && panel_width_ == vector.size();
  if (!is_self_contained) {
    schedule_.sum(vector.data(), scratch.data(), panel_width_);
    for (std::uint64_t first = panel_width_; first < vector.size(); first += panel_width_) {
      schedule_.add(vector.data(), scratch.data(), first, first + panel_width_);
    }
  }
  if (has_mirrors) reduce_ghosts(engine_.context, tiles_.row_links, scratch.data());
  engine_.pool().parallel_for_tasks(
      tiles_.owned_block_count, [&](std::size_t index, int thread_index) {
        const RowBlock& block = tiles_.row_blocks[index];
        if (!is_self_contained)
          return visit(index, scratch.span().subspan(block.first_row, block.row_count));
        const std::span<double> sums = block_sums_.span().subspan(
            std::size_t{Tiles::kMaxBlockRowCount} * thread_index, block.row_count);
        std::ranges::fill(sums, 0.0);
        tiles_.add_arcs(tiles_.get_unpaired_tiles(block), vector.data(), sums.data());
        visit(index, sums);
      });
  engine_.edges_examined += tiles_.arc_count;
  engine_.end_round();
}

}  // namespace hubwire
