#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "algorithms/algorithm.hpp"

// What bfs, sssp and path have in common. A Distance is std::uint32_t for hops, or double for sums
// of the graph's weights. An arc is tight if its source's distance plus its weight is its target's.

namespace hubwire {

/// `--predecessors` and `--max-distance`.
std::vector<OptionSpec> make_shortest_path_options();

/// The owned vertices' hops from the nearest source, up to `--max-distance`. Collective.
Array<std::uint32_t> compute_hops(Engine& engine, const Parameters& parameters,
                                  const Sources& sources);

inline double convert_to_length(double length) { return length; }
inline double convert_to_length(std::uint32_t hops) {
  return hops == std::numeric_limits<std::uint32_t>::max() ? HUGE_VAL : hops;
}

/// For each owned vertex, the smallest nearer vertex with a tight arc to it. If all its tight arcs
/// come from equally near vertices, the smallest of those that are fewest arcs from a vertex of the
/// first kind or a source, so that predecessors form no cycle. kNoVertex for the `sources` and for
/// unreached vertices. Collective.
template <class Distance>
Array<GlobalId> find_predecessors(Engine& engine, const Array<Distance>& owned_distances,
                                  std::span<const LocalId> sources);

/// For each owned vertex with a path of tight arcs to one of the `targets`, the smallest second
/// vertex of those with the fewest arcs. A target has itself, and other vertices have kNoVertex.
/// `distances` has an item for each local vertex, and the ghosts' are overwritten. Collective.
template <class Distance>
Array<GlobalId> find_successors(Engine& engine, Array<Distance>& distances,
                                std::span<const LocalId> targets);

}  // namespace hubwire
