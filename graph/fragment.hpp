#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "graph/dictionary.hpp"
#include "graph/halo_exchange.hpp"
#include "graph/ids.hpp"
#include "io/edge_shard.hpp"

namespace hubwire {

/// A ghost's owner, and its local id there.
struct GhostAddress {
  std::int32_t rank;
  LocalId vertex;
};

/// One rank's part of a graph: the vertices that it owns, and every edge record with an owned
/// endpoint. The other endpoints are its ghosts, sorted by owner, starting after this rank, and
/// then by their local id there.
struct Fragment {
  static constexpr std::uint32_t kNoMirrors = std::numeric_limits<std::uint32_t>::max();

  GraphDescription description;
  Dictionary dictionary;
  /// Edge records in the whole graph.
  std::uint64_t total_record_count = 0;
  /// The graph has hubs, so each rank orders its vertices by descending degree. Otherwise the order
  /// is chosen for locality: that of the ids, of the placement's clusters, or of a BFS.
  bool is_degree_ordered = false;
  /// A vertex of higher degree is mirrored: see is_summed_here().
  std::uint32_t mirror_degree = kNoMirrors;

  LocalId owned_count = 0;
  /// Indexed by local id.
  Array<GlobalId> global_ids;
  /// Indexed by local id: the record endpoints at the vertex in the whole graph, with duplicates.
  Array<std::uint32_t> degrees;
  /// Indexed by local id minus `owned_count`.
  Array<GhostAddress> ghost_addresses;
  /// The plan for all ghosts.
  HaloExchangePlan links;
  /// Narrow, in local ids. A record between two ranks is stored on both.
  std::vector<EdgeChunk> records;

  std::uint64_t total_vertices() const { return dictionary.distribution.total(); }
  LocalId local_count() const { return static_cast<LocalId>(global_ids.size()); }
  std::span<const GlobalId> owned_ids() const { return global_ids.span().first(owned_count); }

  /// Whether this rank sums the arc in SpMV. The target's owner does, unless the target is a
  /// mirrored hub with the higher degree: then the source's owner adds to its ghost of the hub,
  /// which costs one value per rank for any number of arcs.
  bool is_summed_here(LocalId source, LocalId target) const {
    if (std::max(source, target) < owned_count) return true;
    const bool at_source = is_summed_at_source(degrees[source], degrees[target], mirror_degree);
    return (at_source ? source : target) < owned_count;
  }
  static bool is_summed_at_source(std::uint32_t source_degree, std::uint32_t target_degree,
                                  std::uint32_t mirror_degree) {
    return target_degree > std::max(mirror_degree, source_degree);
  }

  /// The plan for the ghosts that satisfy `is_included`, which is called in parallel. Collective.
  HaloExchangePlan build_halo_plan(absl::FunctionRef<bool(LocalId)> is_included,
                                   RankContext& context) const;

  /// The local ids of those of `vertices` that this rank owns. Not collective.
  std::vector<LocalId> find_owned(std::vector<GlobalId> vertices, ThreadPool& pool) const;
};

}  // namespace hubwire
