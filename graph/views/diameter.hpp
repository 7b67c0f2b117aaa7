#pragma once

#include "graph/views/csr.hpp"

namespace hubwire {

/// Vertices whose local ids differ by at least this much rarely share a block or a cache.
inline constexpr LocalId kFarApart = 1 << 15;
inline bool are_far_apart(LocalId a, LocalId b) {
  return std::max(a, b) - std::min(a, b) >= kFarApart;
}
inline bool is_scattered(std::uint64_t far_edges, std::uint64_t edges) {
  return 4 * far_edges > edges;
}

/// Road networks and meshes have a high diameter; `high_scattered` if their local ids lack
/// locality.
enum class DiameterClass : std::uint8_t { small_world, high, high_scattered };

/// A graph has a high diameter if 4 BFS probes reach depth 24 and together examine at most 2^17
/// arcs. Collective.
DiameterClass probe_diameter(const Fragment& fragment, const Csr& csr, RankContext& context);

/// Statistics from a sample of a weighted view, the same on every rank.
struct WeightScale {
  /// The width of a distance bucket: a power of two below which a vertex has about one edge. Wider
  /// buckets repeat work, and narrower ones take more rounds.
  double step = 1;
  double max_weight = 1;
  /// The mean over arcs of their row's degree.
  double list_length = 0;
};

WeightScale sample_weights(const Csr& csr, Communicator& comm);

}  // namespace hubwire
