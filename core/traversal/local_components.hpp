#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "core/operators/distributed_forest.hpp"
#include "platform/bitmap.hpp"

namespace hubwire {

/// What a BFS from the highest-degree vertex reaches, which in a small world is nearly
/// everything. Each level costs a round, so on several ranks the search stops at a bounded depth.
struct GiantComponent {
  bool was_searched = true;
  /// The vertices reached, without `frontier`.
  Bitmap interior;
  /// If the search was stopped: its last level, and the arcs that avoid `interior` on this rank.
  Array<LocalId> frontier;
  std::optional<Csr> remaining_edges;
};

/// Searches only where that repays its rounds, and never in asynchronous mode. Collective.
GiantComponent search_giant_component(Engine& engine);

/// The components that the owned vertices form by the edges between them.
class LocalComponents {
 public:
  /// Leaves out the `excluded` vertices, none of which may be next to an included one.
  LocalComponents(Engine& engine, const Csr& edges, const Bitmap& excluded);

  /// From the edge records, which needs no CSR. Components may then also be connected through
  /// ghosts. `excluded` must be all clear.
  LocalComponents(Engine& engine, std::span<const EdgeChunk> records, const Bitmap& excluded);

  /// The component's first vertex. Only for included vertices.
  LocalId get_root(LocalId vertex) const { return parents_[parents_[vertex]]; }

  /// Calls `visit(vertex)` in order for the included ones in [begin, end); `begin` starts a word.
  template <class Visit>
  void for_each(std::size_t begin, std::size_t end, const Visit& visit) const {
    excluded_.for_each<false>(begin, end, visit);
  }

  /// This rank's shard of the edges between ranks, with endpoints replaced by their roots. Further
  /// edges connect the frontier of `giant`. Collective.
  Array<Edge<NodeId>> find_cut_edges(Engine& engine, const GiantComponent& giant) const;

 private:
  /// What one thread defers from its range of vertices.
  struct alignas(64) RangeResult {
    /// Edges to earlier ranges.
    std::vector<Edge<LocalId>> cross_range_edges;
    std::uint64_t examined = 0;
  };

  void unite_across_ranges(ThreadPool& pool, std::span<const RangeResult> results);
  Array<VertexMessage<NodeId>> exchange_cut_arcs(Engine& engine) const;
  Array<VertexMessage<NodeId>> exchange_ghost_roots(Engine& engine) const;
  void unite_range(LocalId begin, LocalId end, RangeResult& result);
  void unite_edges(std::span<const Edge<LocalId>> edges);
  LocalId find_root(LocalId vertex);
  void link_roots(LocalId a, LocalId b);

  /// Null if the components come from the records.
  const Csr* edges_ = nullptr;
  const Bitmap& excluded_;
  /// A parent is never a later vertex.
  Array<LocalId> parents_;
};

/// The local components outside `giant`, which must outlive them. Collective.
LocalComponents find_local_components(Engine& engine, const GiantComponent& giant);

}  // namespace hubwire
