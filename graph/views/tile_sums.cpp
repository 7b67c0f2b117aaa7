#include <cstring>

#include "graph/views/tiles.hpp"
#include "platform/hot.hpp"

namespace hubwire {
namespace {

/// Sums `load_source(code)` over the codes of a group.
template <std::size_t kWidth, class Take>
inline auto sum_codes(const std::uint16_t* codes, const Take& load_source) {
  if constexpr (kWidth == 1) {
    return load_source(*codes);
  } else if constexpr (kWidth == 4) {
    // One load fetches all four codes; the kernel is bound by loads.
    std::uint64_t packed = 0;
    std::memcpy(&packed, codes, sizeof packed);
    const auto first = load_source(packed & 0xffff) + load_source(packed >> 16 & 0xffff);
    return first + (load_source(packed >> 32 & 0xffff) + load_source(packed >> 48));
  } else {
    const auto first = sum_codes<kWidth / 2>(codes, load_source);
    return first + sum_codes<kWidth - kWidth / 2>(codes + kWidth / 2, load_source);
  }
}

/// Calls `visit.operator()<width>(row, codes)` for the groups of one width and all narrower ones.
/// The narrowest are visited first: they read their sources sequentially, which warms the cache.
template <std::size_t kWidthIndex = 0, class Visit>
inline void for_each_group(const Tile& tile, const std::uint16_t* code, const Visit& visit) {
  constexpr std::size_t kWidth = Tile::kWidths[kWidthIndex];
  constexpr std::size_t kPrefetchDistance = 512;
  const std::uint16_t* const end = code + tile.groups[kWidthIndex] * (kWidth + 1);
  if constexpr (kWidthIndex + 1 < Tile::kWidths.size())
    for_each_group<kWidthIndex + 1>(tile, end, visit);
#pragma GCC unroll 2
  for (; code != end; code += kWidth + 1) {
    if (kWidth >= 4) __builtin_prefetch(code + kPrefetchDistance);
    visit.template operator()<kWidth>(code[0], code + 1);
  }
}

HUBWIRE_HOT void sum_tile(const Tile& tile, const std::uint16_t* code, const double* values,
                          double* sums) {
  for_each_group(tile, code, [=]<std::size_t kWidth>(std::size_t row, const std::uint16_t* codes) {
    sums[row] += sum_codes<kWidth>(codes, [=](std::size_t source) { return values[source]; });
  });
}

HUBWIRE_HOT void sum_paired_tile(const Tile& tile, const std::uint16_t* code, HubSlot* hubs,
                                 const double* row_values, double* sums) {
  // Codes index doubles instead of slots, because an addressing mode can scale by 8 but not 16.
  double* const slot_values = reinterpret_cast<double*>(hubs);
  for_each_group(tile, code, [=]<std::size_t kWidth>(std::size_t row, const std::uint16_t* codes) {
    const HubSlot row_contribution = {0, row_values[row]};
    sums[row] += sum_codes<kWidth>(codes, [=](std::size_t offset) {
      HubSlot& slot = *reinterpret_cast<HubSlot*>(slot_values + offset);
      return std::exchange(slot, slot + row_contribution);
    })[0];
  });
}

void sum_weighted_tile(const Tile& tile, const std::uint16_t* code, const double* weight,
                       const double* values, double* sums) {
#pragma GCC unroll 5
  for (std::size_t width_index = 0; width_index < Tile::kWidths.size(); ++width_index) {
    for (std::uint32_t remaining = tile.groups[width_index]; remaining > 0; --remaining) {
      double& sum = sums[*code++];
      double part = 0;
      for (std::size_t i = 0; i < Tile::kWidths[width_index]; ++i)
        part += *weight++ * values[*code++];
      sum += part;
    }
  }
}

}  // namespace

void Tiles::add_arcs(std::span<const Tile> tile_range, const double* values, double* sums) const {
  for (const Tile& tile : tile_range) {
    if (weights.empty()) {
      sum_tile(tile, &codes[tile.first_code], values + tile.first_source, sums);
    } else {
      sum_weighted_tile(tile, &codes[tile.first_code], &weights[tile.first_weight],
                        values + tile.first_source, sums);
    }
  }
}

void Tiles::add_pairs(const RowBlock& row_block, HubSlot* slots, const double* values,
                      double* sums) const {
  for (const Tile& tile : get_paired_tiles(row_block)) {
    sum_paired_tile(tile, &codes[tile.first_code], slots + tile.first_source,
                    values + row_block.first_row, sums);
  }
}

}  // namespace hubwire
