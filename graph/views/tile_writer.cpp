#include "graph/views/tile_writer.hpp"

#include <atomic>
#include <numeric>

#include "platform/radix_sort.hpp"

namespace hubwire {
namespace {

struct UnweightedEntry {
  std::uint16_t row;
  std::uint16_t source;
};
struct WeightedEntry : UnweightedEntry {
  double weight;
};

/// Converts row blocks of a CSR to tiles. Each thread has its own.
template <class Entry>
class TileWriter {
  static constexpr bool kWeighted = std::is_same_v<Entry, WeightedEntry>;
  static constexpr std::size_t kColumnBlockSize = Tiles::kColumnBlockSize;

 public:
  TileWriter(const Csr& arcs, const SymmetricHubBlock* hub_block, Tiles& matrix,
             std::atomic<std::uint64_t>& code_count)
      : arcs_(arcs),
        hub_block_(hub_block),
        paired_column_block_count_((2 * matrix.hubs.size() + kColumnBlockSize - 1) /
                                   kColumnBlockSize),
        matrix_(matrix),
        code_count_(code_count) {}

  std::vector<Tile> write(RowBlock& row_block) {
    const std::uint64_t first_arc = arcs_.offsets[row_block.first_row];
    const std::vector<std::uint64_t> ends = bucket_by_column_block(row_block);
    std::vector<Tile> tiles;
    std::uint64_t begin = 0;
    code_ = codes_.data();
    for (std::size_t column_block = 0; column_block < ends.size(); begin = ends[column_block++]) {
      if (begin == ends[column_block]) continue;
      const bool paired = column_block < paired_column_block_count_;
      const std::size_t first_source =
          (paired ? column_block : 2 * (column_block - paired_column_block_count_)) *
          kColumnBlockSize / 2;
      row_block.paired_tiles += paired;
      tiles.push_back({.first_source = static_cast<LocalId>(first_source),
                       .first_code = static_cast<std::uint64_t>(code_ - codes_.data()),
                       .first_weight = first_arc + begin});
      write_groups(entries_.span().subspan(begin, ends[column_block] - begin), tiles.back());
    }
    row_block.tiles = tiles.size();
    row_block.codes = code_ - codes_.data();
    const std::uint64_t first_code = code_count_.fetch_add(row_block.codes);
    std::copy(codes_.data(), code_, matrix_.codes.data() + first_code);
    for (Tile& tile : tiles) tile.first_code += first_code;
    return tiles;
  }

 private:
  /// Calls `visit(row_in_block, arc, column)`. The hub slots are the first columns, and the sources
  /// of unpaired arcs start at the next column block.
  template <class Visit>
  void for_each_arc(const RowBlock& row_block, const Visit& visit) const {
    const std::uint64_t* const offsets = &arcs_.offsets[row_block.first_row];
    const LocalId* const sources = arcs_.neighbors.data();
    const SymmetricHubBlock* const hub_block = hub_block_;
    const std::uint64_t first_plain = paired_column_block_count_ * kColumnBlockSize;
    for (LocalId row = 0; row < row_block.row_count; ++row) {
      for (std::uint64_t arc = offsets[row], end = offsets[row + 1]; arc < end; ++arc) {
        const LocalId source = sources[arc];
        const bool paired =
            hub_block != nullptr && hub_block->is_paired(row_block.first_row + row, source);
        visit(row, arc,
              paired ? std::uint64_t{2} * hub_block->get_hub_index(source) : first_plain + source);
      }
    }
  }

  /// Fills `entries_` in order of column block and then row, and returns the end offset of each
  /// column block.
  std::vector<std::uint64_t> bucket_by_column_block(const RowBlock& row_block) {
    const std::uint64_t* offsets = &arcs_.offsets[row_block.first_row];
    const std::uint64_t size = offsets[row_block.row_count] - offsets[0];
    if (entries_.size() < size) {
      entries_ = Array<Entry>(size + size / 4);
      scratch_ = Array<Entry>(entries_.size());
      codes_ = Array<std::uint16_t>(2 * entries_.size());
    }
    std::vector<std::uint64_t> next(paired_column_block_count_ +
                                    arcs_.row_count() / kColumnBlockSize + 1);
    std::uint64_t* const cursors = next.data();
    for_each_arc(row_block, [=](LocalId, std::uint64_t, std::uint64_t column) {
      ++cursors[column / kColumnBlockSize];
    });
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint64_t{0});
    for_each_arc(row_block, [&, cursors, entries = entries_.data()](LocalId row, std::uint64_t arc,
                                                                    std::uint64_t column) {
      Entry& entry = entries[cursors[column / kColumnBlockSize]++];
      entry.row = row;
      entry.source = column % kColumnBlockSize;
      if constexpr (kWeighted) entry.weight = arcs_.weights[arc];
    });
    return next;
  }

  void write_groups(std::span<Entry> entries, Tile& tile) {
    weight_ = kWeighted ? &matrix_.weights[tile.first_weight] : nullptr;
    // Narrow groups are profitable only if nearly every row has entries, as near the diagonal of a
    // mesh.
    const bool is_dense = entries.size() > 3 * (entries.back().row - entries.front().row + 1U) / 2;
    tile.groups[0] = emit_groups<Tile::kWidths[0]>(entries);
    tile.groups[1] = emit_groups<Tile::kWidths[1]>(entries);
    tile.groups[2] = is_dense ? emit_groups<Tile::kWidths[2]>(entries) : 0;
    tile.groups[3] = is_dense ? emit_groups<Tile::kWidths[3]>(entries) : 0;
    // The remaining entries are too sparse to reuse a source's cache line, so they are sorted by
    // source.
    std::span<Entry> scratch = scratch_.span().first(entries.size());
    radix_sort(entries, scratch, [](const Entry& entry) { return entry.source / 16U; });
    tile.groups[4] = emit_groups<Tile::kWidths[4]>(entries);
  }

  /// Writes all full groups of `kWidth`, and shrinks `entries` to the remainder.
  template <std::size_t kWidth>
  std::uint32_t emit_groups(std::span<Entry>& entries) {
    std::uint16_t* code = code_;
    Entry* leftover = entries.data();
    const Entry* const end = leftover + entries.size();
    const Entry* entry = leftover;
    while (end - entry >= std::ptrdiff_t{kWidth}) {
      if (entry->row != entry[kWidth - 1].row) {
        *leftover++ = *entry++;
        continue;
      }
      *code++ = entry->row;
      for (std::size_t i = 0; i < kWidth; ++i, ++entry) {
        *code++ = entry->source;
        if constexpr (kWeighted) *weight_++ = entry->weight;
      }
    }
    while (entry != end) *leftover++ = *entry++;
    entries = {entries.data(), leftover};
    return (code - std::exchange(code_, code)) / (kWidth + 1);
  }

  const Csr& arcs_;
  const SymmetricHubBlock* hub_block_;
  std::size_t paired_column_block_count_;
  Tiles& matrix_;
  std::atomic<std::uint64_t>& code_count_;
  Array<Entry> entries_;
  Array<Entry> scratch_;
  Array<std::uint16_t> codes_;
  std::uint16_t* code_ = nullptr;
  double* weight_ = nullptr;
};

template <class Entry>
void write_row_blocks(Csr& arcs, const SymmetricHubBlock* hub_block, Tiles& matrix,
                      RankContext& context) {
  std::atomic<std::uint64_t> code_count = 0;
  matrix.codes = Array<std::uint16_t>(2 * arcs.arc_count());
  std::vector<TileWriter<Entry>> writers;
  writers.reserve(context.pool.size());
  for (int thread_index = 0; thread_index < context.pool.size(); ++thread_index) {
    writers.emplace_back(arcs, hub_block, matrix, code_count);
  }
  std::vector<std::vector<Tile>> tile_lists(matrix.row_blocks.size());
  context.progress.begin("tiling edges", tile_lists.size());
  context.pool.parallel_for_tasks(tile_lists.size(), [&](std::size_t index, int thread_index) {
    RowBlock& row_block = matrix.row_blocks[index];
    tile_lists[index] = writers[thread_index].write(row_block);
    arcs.neighbors.discard(arcs.offsets[row_block.first_row],
                           arcs.offsets[row_block.first_row + row_block.row_count]);
    context.progress.advance(1);
  });
  matrix.codes.truncate(code_count);

  std::vector<Tile> tiles;
  for (std::size_t index = 0; index < tile_lists.size(); ++index) {
    matrix.row_blocks[index].first_tile = tiles.size();
    tiles.insert(tiles.end(), tile_lists[index].begin(), tile_lists[index].end());
  }
  matrix.tiles = Array<Tile>::copy_of(tiles);
}

}  // namespace

void write_tiles(Csr arcs, const SymmetricHubBlock* hub_block, Tiles& matrix,
                 RankContext& context) {
  if (arcs.weights.empty())
    return write_row_blocks<UnweightedEntry>(arcs, hub_block, matrix, context);
  matrix.weights = Array<double>(arcs.arc_count());
  write_row_blocks<WeightedEntry>(arcs, hub_block, matrix, context);
}

}  // namespace hubwire
