#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "core/multi_source/bit_parallel_bfs.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {

/// A level's part of an array that has one value for each vertex and each lane that reaches it.
struct PackedLevel : BfsLevel {
  /// Entry i has the values [offsets[i], offsets[i + 1]), in lane order.
  Array<std::uint64_t> offsets;
};

/// Assigns consecutive ranges of values to `levels`, starting at 0.
std::vector<PackedLevel> pack_levels(ThreadPool& pool, std::vector<BfsLevel> levels);

/// Sums values along the arcs between two levels of a BitParallelBfs, with the lanes in SIMD
/// registers. It always pulls, so it needs no atomics.
class LevelSums {
 public:
  static constexpr std::size_t kMaxWidth = 32;
  /// For each lane and vertex: a row item here, and a value in the caller's array.
  static constexpr std::size_t kBytesPerLane = 2 * sizeof(double);

  /// `sums` belong to entries [begin, end) and are packed like their values.
  using ConsumeSums =
      absl::FunctionRef<void(std::size_t begin, std::size_t end, std::span<const double> sums)>;

  /// `lane_count` is at most kMaxWidth.
  LevelSums(Engine& engine, std::size_t lane_count);

  /// For each entry of `to` and each of its lanes, sums that lane's `values` over the vertex's
  /// neighbors in `from`. Calls `consume` in parallel, which may overwrite `values`. Collective.
  void sum_neighbors(Direction direction, const PackedLevel& from, const double* values,
                     const PackedLevel& to, ConsumeSums consume);

 private:
  void unpack_rows(const PackedLevel& level, const double* values);
  PackedLevel pack_vertices(Array<LocalId> vertices, Array<double>& values) const;
  Array<LocalId> update_ghost_rows(const PackedLevel& level);

  Engine& engine_;
  /// The items in a row: 8, 16 or 32.
  std::size_t width_;
  /// The lanes of each vertex in `from`. All zero between calls.
  VertexArray<std::uint32_t> masks_;
  /// For each vertex in `from`, its values by lane, with zeros in the other lanes.
  Array<double> rows_;
  /// Kept between calls, since clearing fresh pages would cost as much as sending them.
  Array<double> sent_values_;
  Array<double> received_values_;
};

}  // namespace hubwire
