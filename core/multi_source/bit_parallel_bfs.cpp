#include "core/multi_source/bit_parallel_bfs.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "core/multi_source/source_list.hpp"
#include "core/operators/reductions.hpp"
#include "platform/hot.hpp"

namespace hubwire {
namespace {

/// Costs are in arcs.
struct LevelSummary {
  LaneMask active_lanes = 0;
  /// Of visiting each vertex once.
  std::uint64_t shared_cost = 0;
  /// Of visiting each vertex once for each of its lanes.
  std::uint64_t separate_cost = 0;

  LevelSummary operator+(const LevelSummary& other) const {
    return {active_lanes | other.active_lanes, shared_cost + other.shared_cost,
            separate_cost + other.separate_cost};
  }
};

/// Fills `level.masks`, and summarizes entries [begin, end).
HUBWIRE_HOT LevelSummary record_level_range(BfsLevel& level, std::size_t begin, std::size_t end,
                                            const LaneMask* discovered,
                                            const std::uint32_t* degrees) {
  constexpr std::uint64_t kVertexCost = 8;
  LevelSummary summary;
  for (std::size_t index = begin; index < end; ++index) {
    const LocalId vertex = level.vertices[index];
    const LaneMask lanes = level.masks[index] = discovered[vertex];
    const std::uint64_t cost = kVertexCost + degrees[vertex];
    summary = summary + LevelSummary{lanes, cost, cost * std::popcount(lanes)};
  }
  return summary;
}

}  // namespace

BitParallelBfs::BitParallelBfs(Engine& engine, Direction direction)
    : engine_(engine), edge_map_(engine, {direction}), visited_(engine, 0), discovered_(engine) {}

std::optional<std::vector<BfsLevel>> BitParallelBfs::search(std::span<const LocalId> sources) {
  // Lanes from different sources overlap only after some levels.
  constexpr std::size_t kMinAbandonedDepth = 24;
  constexpr std::uint64_t kLevelCost = 256;
  // A shared visit takes about three times as long as one of a separate search. A few separate
  // searches would leave threads idle, though.
  const double min_sharing = std::min(3.0, static_cast<double>(sources.size()) * 0.75);
  if (skip_count_ > 0) {
    --skip_count_;
    return std::nullopt;
  }

  std::vector<LocalId> owned_sources;
  for (std::size_t lane = 0; lane < sources.size(); ++lane) {
    if (sources[lane] == kNotOwned) continue;
    visited_[sources[lane]] = discovered_[sources[lane]] = LaneMask{1} << lane;
    owned_sources.push_back(sources[lane]);
  }
  Frontier frontier(Array<LocalId>::copy_of(owned_sources));
  std::vector<BfsLevel> levels;
  for (LevelSummary total;; ++engine_.rounds) {
    const std::span<const LocalId> vertices = frontier.get_list(engine_);
    BfsLevel level{Array<LocalId>(vertices.size()), Array<LaneMask>(vertices.size())};
    const auto record_range = [&](std::size_t begin, std::size_t end) {
      std::copy(vertices.data() + begin, vertices.data() + end, level.vertices.data() + begin);
      return record_level_range(level, begin, end, discovered_.data(),
                                engine_.fragment().degrees.data());
    };
    const LevelSummary summary = reduce_ranks(
        engine_,
        engine_.pool().parallel_reduce(vertices.size(), LevelSummary{}, record_range, std::plus()));
    if (summary.active_lanes == 0) break;
    levels.push_back(std::move(level));
    total = total + summary + LevelSummary{.shared_cost = kLevelCost};
    if (levels.size() > kMinAbandonedDepth &&
        static_cast<double>(total.separate_cost) <
            min_sharing * static_cast<double>(total.shared_cost)) {
      clear_visited(levels);
      skip_count_ = std::exchange(next_skip_count_, 4 * next_skip_count_);
      return std::nullopt;
    }
    edge_map_.advance(frontier, {visited_.data(), discovered_.data(), summary.active_lanes});
  }
  clear_visited(levels);
  next_skip_count_ = 1;
  return levels;
}

void BitParallelBfs::clear_visited(std::span<const BfsLevel> levels) {
  std::size_t entry_count = 0;
  for (const BfsLevel& level : levels) entry_count += level.vertices.size();
  if (entry_count > visited_.size() / 16) {
    return fill_array(engine_.pool(), visited_.span(), LaneMask{0});
  }
  for (const BfsLevel& level : levels) {
    engine_.pool().parallel_for(level.vertices.size(),
                                [&](std::size_t index) { visited_[level.vertices[index]] = 0; });
  }
}

}  // namespace hubwire
