#include "graph/views/edge_counts.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>
#include <vector>

#include "platform/mix_hash.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// The number of distinct `ids`, found with the hash table `slots`.
std::uint64_t count_distinct_ids(std::span<const LocalId> ids, std::vector<LocalId>& slots) {
  constexpr LocalId kFree = UINT32_MAX;
  if (ids.size() < 2) return ids.size();
  slots.assign(std::bit_ceil(4 * ids.size()), kFree);
  const int shift = 64 - std::countr_zero(slots.size());
  std::uint64_t count = 0;
  for (const LocalId id : ids) {
    std::size_t slot = mix_hash(id) >> shift;
    while (slots[slot] != kFree && slots[slot] != id) slot = (slot + 1) & (slots.size() - 1);
    count += std::exchange(slots[slot], id) == kFree;
  }
  return count;
}

}  // namespace

EdgeCounts count_edges(const Fragment& fragment, RankContext& context) {
  CsrInput input = make_csr_input(fragment);
  input.should_orient_records = !input.is_directed;
  input.is_directed = true;
  std::vector<LocalId> self_loops;
  input.omitted_self_loops = &self_loops;
  // The oriented records are exactly the arcs that the count of an undirected CSR looks at.
  const Csr csr = build_csr(input, {.order = NeighborOrder::unsorted}, context);
  return count_edges(csr, self_loops, fragment.description.directed, context);
}

EdgeCounts count_edges(const Csr& unsorted, std::span<const LocalId> self_loops, bool is_directed,
                       RankContext& context) {
  const LocalId row_count = unsorted.row_count();
  // Counts half-edges. An undirected edge within the rank is counted twice at its higher id, whose
  // list is the shorter one in degree order, and a cut edge once on each rank.
  const auto count_range = [&](std::size_t begin, std::size_t end) {
    std::vector<LocalId> selected;
    std::vector<LocalId> slots;
    std::uint64_t count = 0;
    const auto count_selected = [&](std::span<const LocalId> list, LocalId first, LocalId last) {
      selected.resize(list.size());
      std::size_t size = 0;
      for (const LocalId neighbor : list) {
        selected[size] = neighbor;
        size += neighbor - first < last - first;
      }
      return count_distinct_ids(std::span(selected).first(size), slots);
    };
    for (auto row = static_cast<LocalId>(begin); row < end; ++row) {
      count += 2 * count_selected(unsorted[row], 0, is_directed ? UINT32_MAX : row);
      if (is_directed || context.comm.size() == 1) continue;
      count += count_selected(unsorted[row], row_count, UINT32_MAX);
    }
    return count;
  };
  const std::uint64_t half_edge_count =
      context.pool.parallel_reduce(row_count, std::uint64_t{0}, count_range, std::plus<>(), 512);
  std::vector<LocalId> slots;
  const std::uint64_t self_loop_count =
      all_reduce(context.comm, count_distinct_ids(self_loops, slots));
  return {all_reduce(context.comm, half_edge_count) / 2 + self_loop_count, self_loop_count};
}

}  // namespace hubwire
