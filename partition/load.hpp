#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "platform/array.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// The load that vertices put on their owner. Mirrors make the two measures differ: a hub's owner
/// stores all its edges, but its neighbors' owners sum them.
struct Load {
  /// Record endpoints, plus one for each vertex.
  std::uint64_t stored = 0;
  /// Arcs summed in one SpMV, in both directions in an undirected graph.
  std::uint64_t summed = 0;

  Load operator+(const Load& other) const { return {stored + other.stored, summed + other.summed}; }
  Load& operator+=(const Load& other) { return *this = *this + other; }
  bool is_within(const Load& limit) const {
    return stored <= limit.stored && summed <= limit.summed;
  }
};

/// The load that each part should have.
struct PartTargets {
  /// The fraction by which a part may exceed its target.
  static constexpr double kTolerance = 0.07;

  std::vector<Load> loads;

  std::size_t part_count() const { return loads.size(); }
};

// These are collective. `loads` and `parts` are parallel, and sharded over the ranks.

/// Splits the total load in proportion to `capacities`.
PartTargets compute_part_targets(const Array<Load>& loads,
                                 std::span<const std::uint64_t> capacities, RankContext& context);

/// The rank that accounts for the load of `part`.
inline int get_part_owner(std::size_t part, const Communicator& comm) {
  return static_cast<int>(part % comm.size());
}

/// Indexed by part: its total load if this rank is its part owner, else zero. Items with a negative
/// part are skipped.
std::vector<Load> sum_part_loads(const Array<Load>& loads, std::span<const std::int32_t> parts,
                                 std::size_t part_count, RankContext& context);

/// The maximum over parts, and over both measures, of the load divided by its target.
double measure_max_load(const Array<Load>& loads, std::span<const std::int32_t> parts,
                        const PartTargets& targets, RankContext& context);

}  // namespace hubwire
