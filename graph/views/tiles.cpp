#include "graph/views/tiles.hpp"

#include <cmath>
#include <numeric>
#include <optional>

#include "graph/views/spmv_schedule.hpp"
#include "graph/views/tile_writer.hpp"

namespace hubwire {
namespace {

/// Splits the rows into blocks that are small enough to balance the threads. No block has both
/// owned and ghost rows.
std::vector<RowBlock> split_row_blocks(const Csr& arcs, LocalId owned, int thread_count) {
  const std::uint64_t max_arc_count =
      std::clamp<std::uint64_t>(arcs.arc_count() / 8 / thread_count, 1 << 15, 1 << 22);
  std::vector<RowBlock> row_blocks;
  for (LocalId first = 0; first < arcs.row_count(); first += row_blocks.back().row_count) {
    const LocalId max_row_count = std::min<LocalId>(
        Tiles::kMaxBlockRowCount, (first < owned ? owned : arcs.row_count()) - first);
    const std::uint64_t* start = &arcs.offsets[first];
    const auto* end = std::lower_bound(start + 1, start + max_row_count, *start + max_arc_count);
    row_blocks.push_back({.first_row = first, .row_count = static_cast<LocalId>(end - start)});
  }
  return row_blocks;
}

/// Calls `visit(source, weight_index)` for each unpaired arc. All arcs of a source are visited by
/// one thread.
template <class Visit>
void for_each_arc_by_source(const Tiles& matrix, LocalId sources, ThreadPool& pool,
                            const Visit& visit) {
  std::vector<std::vector<const Tile*>> tile_lists(sources / Tiles::kColumnBlockSize + 1);
  for (const RowBlock& row_block : matrix.row_blocks) {
    for (const Tile& tile : matrix.get_unpaired_tiles(row_block)) {
      tile_lists[tile.first_source / Tiles::kColumnBlockSize].push_back(&tile);
    }
  }
  pool.parallel_for_tasks(tile_lists.size(), [&](std::size_t column_block, int) {
    for (const Tile* tile : tile_lists[column_block]) {
      const LocalId first_source = tile->first_source;
      const std::uint16_t* code = &matrix.codes[tile->first_code];
      std::uint64_t arc = tile->first_weight;
#pragma GCC unroll 5
      for (std::size_t width_index = 0; width_index < Tile::kWidths.size(); ++width_index) {
        for (std::uint32_t remaining = tile->groups[width_index]; remaining > 0; --remaining) {
          ++code;
          for (std::size_t i = 0; i < Tile::kWidths[width_index]; ++i)
            visit(first_source + *code++, arc++);
        }
      }
    }
  });
}

/// Divides each weight by its source's out-weight.
void normalize_weights(Tiles& matrix, const Fragment& fragment, RankContext& context) {
  Array<double> totals(fragment.local_count(), 0);
  for_each_arc_by_source(
      matrix, fragment.local_count(), context.pool,
      [&](LocalId source, std::uint64_t arc) { totals[source] += matrix.weights[arc]; });
  reduce_ghosts(context, matrix.source_links, totals.data());
  context.pool.parallel_for(fragment.owned_count, [&](std::size_t vertex) {
    if (!std::isfinite(totals[vertex])) {
      throw InputError("the weights of one vertex's edges add up to infinity; scale them down");
    }
    matrix.out_degrees[vertex] = totals[vertex] > 0 ? 1 : 0;
  });
  update_ghosts(context, matrix.source_links, totals.data());
  for_each_arc_by_source(matrix, fragment.local_count(), context.pool,
                         [&](LocalId source, std::uint64_t arc) {
                           if (totals[source] > 0) matrix.weights[arc] /= totals[source];
                         });
}

/// The paired arc count of each local vertex, computed as the product with a vector of ones.
Array<double> count_pairs(const Tiles& matrix, LocalId vertices, ThreadPool& pool) {
  const Array<double> ones(vertices, 1);
  Array<double> pairs(vertices);
  SpmvSchedule(matrix, pool).sum(ones.data(), pairs.data(), 0);
  return pairs;
}

}  // namespace

Tiles build_tiles(const Fragment& fragment, TileOptions options, RankContext& context) {
  std::optional<SymmetricHubBlock> hubs;
  if (fragment.is_degree_ordered && !fragment.description.directed && !options.is_weighted) {
    hubs.emplace(fragment, context.pool.size());
  }
  const SymmetricHubBlock* const hub_block = hubs ? &*hubs : nullptr;
  Csr arcs =
      build_summed_arcs(fragment, options.direction, options.is_weighted, hub_block, context);
  const Array<std::uint64_t> row_starts = arcs.offsets.share();
  const std::uint64_t total_arc_count = arcs.total_arc_count;
  Tiles matrix{.row_blocks = Array<RowBlock>::copy_of(
                   split_row_blocks(arcs, fragment.owned_count, context.pool.size())),
               .hubs = hubs ? hubs->hubs().share() : Array<LocalId>(),
               .arc_count = arcs.arc_count(),
               .counts = arcs.counts};
  for (const RowBlock& row_block : matrix.row_blocks) {
    matrix.owned_block_count += row_block.first_row < fragment.owned_count;
  }
  write_tiles(std::move(arcs), hub_block, matrix, context);

  matrix.out_degrees = Array<std::uint32_t>(fragment.local_count(), 0);
  std::uint32_t* const out_degrees = matrix.out_degrees.data();
  if (hubs) {
    const Array<double> pair_counts = count_pairs(matrix, fragment.local_count(), context.pool);
    const auto store_counts = [&](std::size_t begin, std::size_t end) {
      std::copy(pair_counts.data() + begin, pair_counts.data() + end, out_degrees + begin);
      return std::reduce(out_degrees + begin, out_degrees + end, std::uint64_t{0});
    };
    const std::uint64_t pairs = context.pool.parallel_reduce(pair_counts.size(), std::uint64_t{0},
                                                             store_counts, std::plus()) /
                                2;
    matrix.arc_count += pairs;
    matrix.counts.edges =
        (total_arc_count + all_reduce(context.comm, pairs) + matrix.counts.self_loops) / 2;
  }
  matrix.row_links = fragment.build_halo_plan(
      [&](LocalId ghost) {
        return out_degrees[ghost] > 0 || row_starts[ghost + 1] > row_starts[ghost];
      },
      context);
  for_each_arc_by_source(matrix, fragment.local_count(), context.pool,
                         [out_degrees](LocalId source, std::uint64_t) { ++out_degrees[source]; });
  matrix.source_links =
      fragment.build_halo_plan([&](LocalId ghost) { return out_degrees[ghost] > 0; }, context);
  if (options.is_weighted && options.should_normalize) {
    normalize_weights(matrix, fragment, context);
  } else {
    reduce_ghosts(context, matrix.source_links, out_degrees);
  }
  matrix.out_degrees.truncate(fragment.owned_count);
  return matrix;
}

}  // namespace hubwire
