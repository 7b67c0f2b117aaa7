#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "core/engine.hpp"
#include "core/multi_source/bit_parallel_bfs.hpp"
#include "core/multi_source/distance_search.hpp"
#include "core/multi_source/source_list.hpp"

namespace hubwire {

/// The distances from each of many sources, a batch of sources at a time. A batch is a
/// BitParallelBfs where that pays, and otherwise separate searches in lanes.
class BatchedDistances {
 public:
  struct Options {
    Direction direction = Direction::out;
    /// Requires a graph with weights.
    bool is_weighted = false;
    /// If set, only these owned vertices need their distances, and a search may stop early.
    std::optional<std::vector<LocalId>> targets;
    /// At most kMaxLaneCount.
    std::size_t max_batch_size = kMaxLaneCount;
  };

  /// `sources` must outlive this object. Collective.
  BatchedDistances(Engine& engine, const SourceList& sources, Options options);

  /// Searches from some sources, of which lane 0 has index `first`, and returns their count.
  /// Collective.
  std::size_t search_batch(std::uint64_t first);

  /// Calls `visit(vertex, LaneMask lanes, double distance)` in parallel, so that it covers every
  /// lane of the last batch that reaches an owned vertex. The calls for one vertex are never
  /// concurrent.
  template <class Visit>
  void for_each_distance(const Visit& visit) const {
    if (!levels_) {
      return for_each_reached_vertex(
          engine_, batch_size_, [&](std::size_t lane) { return searches_[lane].get_reached(); },
          [&](std::size_t lane, LocalId vertex) {
            const double distance = searches_[lane].get_distance(vertex);
            if (distance != HUGE_VAL) visit(vertex, LaneMask{1} << lane, distance);
          });
    }
    for (std::size_t depth = 0; depth < levels_->size(); ++depth) {
      const BfsLevel& level = (*levels_)[depth];
      engine_.pool().parallel_for(level.vertices.size(), [&](std::size_t index) {
        visit(level.vertices[index], level.masks[index], static_cast<double>(depth));
      });
    }
  }

 private:
  void search_separately(std::uint64_t first);

  Engine& engine_;
  const SourceList& sources_;
  Options options_;
  std::size_t batch_size_ = 0;
  std::optional<BitParallelBfs> bfs_;
  /// Set if the last batch was bit-parallel.
  std::optional<std::vector<BfsLevel>> levels_;
  /// Created on first use.
  std::deque<DistanceSearch> searches_;
};

}  // namespace hubwire
