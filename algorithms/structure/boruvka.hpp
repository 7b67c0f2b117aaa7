#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <span>

#include "core/engine.hpp"
#include "core/operators/distributed_forest.hpp"

namespace hubwire {

/// An undirected edge. The order is total, which makes the minimum spanning forest unique.
struct ForestEdge {
  double weight = 0;
  GlobalId min_id = kNoVertex;
  GlobalId max_id = kNoVertex;

  auto operator<=>(const ForestEdge&) const = default;
};

/// An edge record between two components.
struct ComponentEdge {
  double weight;
  Edge<LocalId> endpoints;
  /// The components' slots.
  Edge<LocalId> slots;
};

/// Boruvka's algorithm: in each round every component hooks to the one across its minimum edge,
/// which at least halves the components that have an edge.
///
/// A component is named by its root, a vertex on any rank. On each rank it has a slot, a local id
/// that indexes per-component arrays: the root itself if it is owned, else any local member. So
/// edges are reduced locally, and a rank sends one candidate per component.
class Boruvka {
 public:
  explicit Boruvka(Engine& engine);

  ForestEdge make_forest_edge(double weight, Edge<LocalId> endpoints) const {
    const auto [min_id, max_id] = std::minmax(ids_[endpoints.source], ids_[endpoints.target]);
    return {weight, min_id, max_id};
  }

  /// The slot of the vertex's component.
  LocalId get_slot(LocalId vertex) const { return slots_[vertex]; }
  /// Brings get_slot() up to date after contract_edges().
  void flatten_slots();

  /// Joins the components that `edges` connect. Each edge is on one rank only, and all edges of
  /// later calls must be greater. Collective.
  void contract_edges(Array<ComponentEdge> edges);

  /// Indexed by owned vertex: the edge by which it stopped being a root, or else one of kNoVertex.
  Array<ForestEdge> take_forest() && { return std::move(forest_); }

 private:
  /// The minimum edge that one rank has for a component.
  struct Candidate {
    ForestEdge edge;
    NodeId target;
    LocalId root;
  };
  /// `index` counts through the edges and then the received candidates. `weight_bound` is the
  /// weight of some offered edge, and spares most comparisons.
  struct MinimumEdge {
    double weight_bound;
    std::uint64_t index;
  };
  struct Round {
    std::span<const ComponentEdge> edges;
    Array<Candidate> received;
  };

  Candidate get_candidate(const Round& round, std::uint64_t index, LocalId slot) const;
  void offer_edge(const Round& round, std::uint64_t index, double weight, LocalId slot);
  void find_minimum_edges(Round& round);
  void hook_components(const Round& round);
  void merge_slots();
  bool is_root(LocalId slot) const { return roots_[slot] == make_node_id(rank_, slot); }

  Engine& engine_;
  int rank_;
  const GlobalId* ids_;
  /// One for each component with a local vertex.
  Array<LocalId> live_slots_;
  // Indexed by local id. A slot that has been merged into another points to it in `slots_`.
  Array<LocalId> slots_;
  Array<NodeId> roots_;
  Array<MinimumEdge> minimum_edges_;
  Array<ForestEdge> forest_;
};

}  // namespace hubwire
