#include "core/multi_source/level_sums.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>

#include "core/operators/arc_chunks.hpp"
#include "platform/hot.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {
namespace {

using DoubleVector = double __attribute__((vector_size(32)));

constexpr std::size_t kLevelEntryGrain = 2048;
/// The entries whose sums go to the consumer at once, while they are in the L1 cache.
constexpr std::size_t kSumGroupSize = 64;

struct LaneRows {
  const std::uint32_t* masks;
  double* rows;
  std::size_t width;
};

/// A range of arcs whose targets' rows are summed in the lanes of `mask`.
struct SumRequest {
  std::uint64_t first_arc;
  std::uint64_t end_arc;
  LaneMask mask;
};

struct SegmentSums {
  std::size_t index;
  std::array<double, LevelSums::kMaxWidth> sums;
};

HUBWIRE_HOT void count_lanes(std::span<const LaneMask> masks, std::uint64_t* counts) {
  for (const LaneMask mask : masks) *counts++ = std::popcount(mask);
}

/// Sets `level.offsets`, starting at `first_offset`.
void assign_value_offsets(ThreadPool& pool, PackedLevel& level, std::uint64_t first_offset) {
  const std::size_t count = level.masks.size();
  level.offsets = Array<std::uint64_t>(count + 1);
  level.offsets[count] = 0;
  pool.parallel_for_ranges(count, kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
    count_lanes(level.masks.span().subspan(begin, end - begin), &level.offsets[begin]);
  });
  level.offsets[0] += first_offset;
  scan_counts(pool, level.offsets.span());
  level.offsets[0] = first_offset;
}

/// The values of entries [rank_offsets[rank], rank_offsets[rank + 1]) of `level`.
std::span<std::byte> get_rank_bytes(const PackedLevel& level,
                                    std::span<const std::uint64_t> rank_offsets, int rank,
                                    Array<double>& values) {
  return std::as_writable_bytes(std::span(values.data() + level.offsets[rank_offsets[rank]],
                                          values.data() + level.offsets[rank_offsets[rank + 1]]));
}

template <std::size_t kWidth>
void unpack_entries(const PackedLevel& level, std::size_t begin, std::size_t end,
                    const double* values, double* rows) {
  const double* value = values + level.offsets[begin];
  for (std::size_t index = begin; index < end; ++index) {
    double* const row = rows + level.vertices[index] * kWidth;
    const DoubleVector zero{};
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < kWidth; lane += 4)
      std::memcpy(row + lane, &zero, sizeof zero);
    for_each_bit(level.masks[index], 0, [&](std::size_t lane) { row[lane] = *value++; });
  }
}

HUBWIRE_HOT void unpack_entry_range(const PackedLevel& level, std::size_t begin, std::size_t end,
                                    const double* values, const LaneRows& table) {
  if (table.width == 8) return unpack_entries<8>(level, begin, end, values, table.rows);
  if (table.width == 16) return unpack_entries<16>(level, begin, end, values, table.rows);
  unpack_entries<32>(level, begin, end, values, table.rows);
}

/// The first pass reads only masks, which are small enough to stay in cache. It lists the rows to
/// add, so that the second pass can prefetch across the ends of short lists.
template <std::size_t kWidth>
double* sum_rows(const LaneRows& table, const LocalId* neighbors,
                 std::span<const SumRequest> requests, double* sums) {
  constexpr std::size_t kPrefetchDistance = 12;
  std::array<LocalId, 2 * ArcChunks::kChunkCost + kPrefetchDistance> hits;
  std::array<std::size_t, kSumGroupSize> hit_ends;
  const std::uint32_t* const masks = table.masks;
  const double* const rows = table.rows;
  std::size_t hit_count = 0;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const auto [first_arc, end_arc, mask] = requests[i];
    for (std::uint64_t arc = first_arc; arc < end_arc; ++arc) {
      const LocalId neighbor = neighbors[arc];
      hits[hit_count] = neighbor;
      hit_count += (masks[neighbor] & mask) != 0;
    }
    hit_ends[i] = hit_count;
  }
  std::fill_n(hits.begin() + hit_count, kPrefetchDistance, 0);

  std::size_t hit = 0;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    DoubleVector totals[kWidth / 4] = {};
    for (; hit < hit_ends[i]; ++hit) {
      const double* const next_row = rows + hits[hit + kPrefetchDistance] * kWidth;
      const double* const row = rows + hits[hit] * kWidth;
#pragma GCC unroll 8
      for (std::size_t part = 0; part < kWidth / 4; ++part) {
        if (part % 2 == 0) __builtin_prefetch(next_row + 4 * part);
        DoubleVector values;
        std::memcpy(&values, row + 4 * part, sizeof values);
        totals[part] += values;
      }
    }
    alignas(32) std::array<double, kWidth> by_lane;
#pragma GCC unroll 8
    for (std::size_t part = 0; part < kWidth / 4; ++part) {
      const DoubleVector total = totals[part];
      std::memcpy(&by_lane[4 * part], &total, sizeof total);
    }
    for_each_bit(requests[i].mask, 0, [&](std::size_t lane) { *sums++ = by_lane[lane]; });
  }
  return sums;
}

/// Writes the packed sums of at most kSumGroupSize requests from one chunk, and returns their end.
HUBWIRE_HOT double* sum_requested_rows(const LaneRows& table, const LocalId* neighbors,
                                       std::span<const SumRequest> requests, double* sums) {
  if (table.width == 8) return sum_rows<8>(table, neighbors, requests, sums);
  if (table.width == 16) return sum_rows<16>(table, neighbors, requests, sums);
  return sum_rows<32>(table, neighbors, requests, sums);
}

/// Returns the number of arcs examined.
std::uint64_t sum_level_chunk(const LaneRows& table, const Csr& edges, const PackedLevel& level,
                              const ArcChunk& chunk, LevelSums::ConsumeSums consume,
                              std::vector<SegmentSums>& segments) {
  std::array<SumRequest, kSumGroupSize> requests;
  std::array<double, kSumGroupSize * LevelSums::kMaxWidth> sums;
  const LocalId* const neighbors = edges.neighbors.data();
  std::uint64_t arc_count = 0;
  for (std::size_t first = chunk.begin; first < chunk.end; first += kSumGroupSize) {
    const std::size_t count = std::min(kSumGroupSize, chunk.end - first);
    for (std::size_t i = 0; i < count; ++i) {
      const LocalId vertex = level.vertices[first + i];
      requests[i] = {edges.offsets[vertex], edges.offsets[vertex + 1], level.masks[first + i]};
      __builtin_prefetch(neighbors + requests[i].first_arc);
      arc_count += requests[i].end_arc - requests[i].first_arc;
    }
    const double* const end =
        sum_requested_rows(table, neighbors, {requests.data(), count}, sums.data());
    consume(first, first + count, {std::as_const(sums).data(), end});
  }
  for (const ListSegment& segment : chunk.get_segments()) {
    const SumRequest request{segment.first_arc, segment.end_arc, level.masks[segment.index]};
    segments.push_back({.index = segment.index});
    sum_requested_rows(table, neighbors, {&request, 1}, segments.back().sums.data());
    arc_count += segment.end_arc - segment.first_arc;
  }
  return arc_count;
}

}  // namespace

std::vector<PackedLevel> pack_levels(ThreadPool& pool, std::vector<BfsLevel> levels) {
  std::vector<PackedLevel> packed;
  packed.reserve(levels.size());
  std::uint64_t offset = 0;
  for (BfsLevel& level : levels) {
    packed.push_back({std::move(level), {}});
    assign_value_offsets(pool, packed.back(), offset);
    offset = packed.back().offsets.span().back();
  }
  return packed;
}

LevelSums::LevelSums(Engine& engine, std::size_t lane_count)
    : engine_(engine),
      width_(std::max<std::size_t>(8, std::bit_ceil(lane_count))),
      masks_(engine, 0),
      rows_(width_ * engine.fragment().local_count()) {}

void LevelSums::unpack_rows(const PackedLevel& level, const double* values) {
  engine_.pool().parallel_for_ranges(
      level.vertices.size(), kLevelEntryGrain, [&](std::size_t begin, std::size_t end, int) {
        for (std::size_t i = begin; i < end; ++i) masks_[level.vertices[i]] = level.masks[i];
        unpack_entry_range(level, begin, end, values, {masks_.data(), rows_.data(), width_});
      });
}

/// `vertices` with their present masks. Grows `values` to hold theirs.
PackedLevel LevelSums::pack_vertices(Array<LocalId> vertices, Array<double>& values) const {
  PackedLevel level;
  level.masks = tabulate_array(engine_.pool(), vertices.size(),
                               [&](std::size_t i) { return LaneMask{masks_[vertices[i]]}; });
  level.vertices = std::move(vertices);
  assign_value_offsets(engine_.pool(), level, 0);
  const std::uint64_t value_count = level.offsets.span().back();
  if (values.size() < value_count) values = Array<double>(2 * value_count);
  return level;
}

/// Values travel packed, so each is sent once however many levels its vertex is in. Returns the
/// ghosts in `level`.
Array<LocalId> LevelSums::update_ghost_rows(const PackedLevel& level) {
  if (engine_.rank_count() == 1) return {};
  ThreadPool& pool = engine_.pool();
  const Fragment& fragment = engine_.fragment();
  const auto get_address = [&](LocalId ghost) {
    return fragment.ghost_addresses[ghost - fragment.owned_count];
  };
  Frontier frontier(level.vertices.share());
  const Array<LocalId> updated = update_ghosts(engine_, masks_, frontier);
  BucketedItems<LocalId> by_rank =
      bucket_items(pool, updated.span(), engine_.rank_count(),
                   [&](LocalId ghost) { return get_address(ghost).rank; });
  PackedLevel ghosts = pack_vertices(std::move(by_rank.items), received_values_);
  ShuffleResult<LocalId> requests = shuffle_items_with_offsets<LocalId>(
      engine_.context, updated.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<LocalId>& writer) {
        for (const LocalId ghost : ghosts.vertices.span().subspan(begin, end - begin)) {
          writer.emit(get_address(ghost).rank, get_address(ghost).vertex);
        }
      });
  pool.parallel_for(requests.items.size(), [&](std::size_t i) {
    validate_owned(requests.items[i], fragment.owned_count);
  });
  const PackedLevel sent = pack_vertices(std::move(requests.items), sent_values_);
  const auto pack_range = [&](std::size_t begin, std::size_t end, int) {
    double* value = sent_values_.data() + sent.offsets[begin];
    for (std::size_t i = begin; i < end; ++i) {
      const double* const row = rows_.data() + sent.vertices[i] * width_;
      for_each_bit(sent.masks[i], 0, [&](std::size_t lane) { *value++ = row[lane]; });
    }
  };
  pool.parallel_for_ranges(sent.vertices.size(), kLevelEntryGrain, pack_range);
  exchange_buffers(
      engine_.comm(),
      [&](int rank) { return get_rank_bytes(sent, requests.sender_offsets, rank, sent_values_); },
      [&](int rank) { return get_rank_bytes(ghosts, by_rank.offsets, rank, received_values_); });
  unpack_rows(ghosts, received_values_.data());
  return std::move(ghosts.vertices);
}

void LevelSums::sum_neighbors(Direction direction, const PackedLevel& from, const double* values,
                              const PackedLevel& to, ConsumeSums consume) {
  ThreadPool& pool = engine_.pool();
  const Csr& edges = engine_.graph.get_csr(direction, engine_.context);
  unpack_rows(from, values);
  const Array<LocalId> ghosts = update_ghost_rows(from);

  const LaneRows table{masks_.data(), rows_.data(), width_};
  const ArcChunks chunks(pool, edges, to.vertices.span());
  std::atomic<std::uint64_t> arc_count = 0;
  Array<SegmentSums> segments = collect_items<SegmentSums>(
      pool, chunks.size(), 1, [&](std::size_t index, std::size_t, std::vector<SegmentSums>& added) {
        arc_count += sum_level_chunk(table, edges, to, chunks[index], consume, added);
      });
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const auto& [index, sums] = segments[i];
    if (i + 1 < segments.size() && segments[i + 1].index == index) {
      auto& next_sums = segments[i + 1].sums;
      std::ranges::transform(sums, next_sums, next_sums.begin(), std::plus());
    } else {
      consume(index, index + 1, std::span(sums).first(std::popcount(to.masks[index])));
    }
  }

  for (const std::span<const LocalId> vertices : {from.vertices.span(), ghosts.span()}) {
    pool.parallel_for(vertices.size(), [&](std::size_t i) { masks_[vertices[i]] = 0; });
  }
  engine_.edges_examined += arc_count;
  ++engine_.rounds;
}

}  // namespace hubwire
