#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/local_id_index.hpp"
#include "graph/views/csr.hpp"

namespace hubwire {

/// Each edge once, as an arc to the endpoint that comes first in descending degree order, which
/// bounds the list lengths. Two vertices of one list form a wedge; the later one is its pivot, and
/// the wedge is closed if the pivot lists the earlier one.
struct OrientedCsr {
  /// The wedges of one list at one pivot: the `size` neighbors before the pivot.
  struct NeighborPrefix {
    /// The offset of the list's source vertex in `lists`.
    std::uint64_t source_offset : 40;
    std::uint64_t size : 24;
  };

  /// This many empty entries follow the last of `prefixes`, so that readers can prefetch.
  static constexpr std::size_t kPadding = 12;

  /// Each owned vertex, followed by its list in degree order.
  Array<LocalId> lists;
  /// The offset of each owned vertex in `lists`, and then the size of `lists`.
  Array<std::uint64_t> offsets;
  /// Parallel to `lists`, in a directed graph: 2 if the edge exists in both directions, else 1.
  Array<std::uint8_t> multiplicity;
  /// Grouped by pivot, which is any local vertex.
  Array<NeighborPrefix> prefixes;
  Array<std::uint64_t> prefix_offsets;
  /// The ghosts that are pivots on this rank, and need their owners' lists.
  HaloExchangePlan pivots;
  /// Translates the ids in those lists. Empty if there are no ghosts.
  LocalIdIndex local_ids;

  std::span<const LocalId> get_list(LocalId vertex) const {
    return {lists.data() + offsets[vertex] + 1, lists.data() + offsets[vertex + 1]};
  }
};

/// `edges` is the CSR of Direction::both. Collective.
OrientedCsr build_oriented_csr(const Fragment& fragment, const Csr& edges, RankContext& context);

}  // namespace hubwire
