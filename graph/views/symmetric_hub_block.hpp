#pragma once

#include "graph/fragment.hpp"

namespace hubwire {

/// The edges of an undirected graph that the tiles store once instead of as two arcs: those with a
/// hub endpoint, if this rank sums both arcs. One access to the hub then serves both.
class SymmetricHubBlock {
 public:
  static constexpr LocalId kNotHub = std::numeric_limits<LocalId>::max();

  /// Each thread keeps a partial sum for every hub, so the hub count falls as `thread_count` grows.
  SymmetricHubBlock(const Fragment& fragment, int thread_count);

  /// The local id of each hub index, in descending order of degree.
  const Array<LocalId>& hubs() const { return hubs_; }
  /// At least the hub count for a vertex that is not a hub.
  LocalId get_hub_index(LocalId vertex) const {
    return hub_indices_.empty() ? vertex : hub_indices_[vertex];
  }

  /// Whether the arc from `hub` to `row` also represents its reverse.
  bool is_paired(LocalId row, LocalId hub) const {
    return get_hub_index(hub) < std::min<std::size_t>(get_hub_index(row), hubs_.size()) &&
           (hub_indices_.empty() ||
            (fragment_.is_summed_here(row, hub) && fragment_.is_summed_here(hub, row)));
  }

 private:
  const Fragment& fragment_;
  Array<LocalId> hubs_;
  /// Indexed by local id. Empty if there are no ghosts, because the hubs are then the first
  /// vertices.
  Array<LocalId> hub_indices_;
};

}  // namespace hubwire
