#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "partition/multilevel/coarse_graph.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {

/// Sums one vertex's arc weights by a key, such as the neighbor's cluster. Each thread has its own.
class alignas(64) ArcWeightAccumulator {
 public:
  struct Total {
    std::uint64_t key;
    std::uint64_t weight;
    /// The first neighbor that has the key.
    LocalId neighbor;
    std::uint32_t slot;
  };

  /// The result is valid until the next call.
  template <class GetKey>
  std::span<const Total> sum_by_key(std::span<const WeightedNeighbor> arcs, const GetKey& get_key) {
    reserve(arcs.size());
    const int shift = 64 - std::countr_zero(std::bit_ceil(2 * arcs.size() + 2));
    const std::uint64_t mask = ~std::uint64_t{0} >> shift;
    std::uint32_t key_count = 0;
    for (const WeightedNeighbor arc : arcs) {
      const std::uint64_t key = get_key(arc.neighbor);
      std::uint32_t slot = mix_hash(key) >> shift;
      while (slots_[slot] != 0 && totals_[slots_[slot] - 1].key != key) slot = (slot + 1) & mask;
      if (slots_[slot] == 0) {
        totals_[key_count] = {key, 0, arc.neighbor, slot};
        slots_[slot] = ++key_count;
      }
      totals_[slots_[slot] - 1].weight += arc.weight;
    }
    const std::span<const Total> totals(totals_.data(), key_count);
    for (const Total& total : totals) slots_[total.slot] = 0;
    return totals;
  }

 private:
  void reserve(std::size_t arc_count) {
    if (arc_count < totals_.size()) return;
    totals_.resize(std::bit_ceil(arc_count + 1));
    slots_.resize(2 * totals_.size());
  }

  /// A hash table of indices into `totals_`, plus 1.
  std::vector<std::uint32_t> slots_;
  std::vector<Total> totals_;
};

}  // namespace hubwire
