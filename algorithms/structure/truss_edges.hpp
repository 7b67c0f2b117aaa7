#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "algorithms/answer.hpp"
#include "core/engine.hpp"
#include "platform/string_table.hpp"

namespace hubwire {

using TrussEdgeId = std::uint32_t;

/// Checkpoints store these numbers.
enum class TrussStatus : std::uint32_t { remaining, frontier, removed };

struct TrussEdgeState {
  /// The edge's triangles without a removed edge. Once it is removed, its truss number minus 2.
  std::uint32_t support;
  TrussStatus status;
};

/// Neighbor lists of the owned vertices, by ascending local id, that can shrink in place.
struct TrussLists {
  Csr rows;
  /// Parallel to `rows.neighbors`.
  Array<TrussEdgeId> edges;
  Array<std::uint32_t> sizes;

  std::span<const LocalId> get_neighbors(LocalId vertex) const {
    return rows[vertex].first(sizes[vertex]);
  }
  const TrussEdgeId* get_edges(LocalId vertex) const { return edges.data() + rows.offsets[vertex]; }
};

/// The edges that are in a triangle and have an owned endpoint. An edge between two ranks has a
/// replica on each. Methods that take the engine are collective.
struct TrussEdges {
  /// Directed as in the OrientedCsr. Those with an owned source come first, in its order.
  Array<Edge<LocalId>> endpoints;
  /// Indexed by owned vertex: the first edge of which it is the source.
  Array<std::uint64_t> source_offsets;
  Array<TrussEdgeState> states;
  /// The id of the other replica, if there is one. Empty on one rank.
  Array<TrussEdgeId> replica_ids;

  /// Counts each edge's triangles.
  explicit TrussEdges(Engine& engine);

  TrussLists build_lists(const Engine& engine) const;

  /// For each owned vertex, the states of its edges, by ascending global id of the neighbor.
  StringTable encode_states(const Engine& engine) const;
  void decode_states(const Engine& engine, const StringTable& strings);

 private:
  void add_replicas(const Engine& engine, const LocalIdIndex& local_ids);
};

/// A row for every edge whose source is owned, once all of `edges` have been removed.
AnswerColumns make_truss_rows(Engine& engine, const TrussEdges& edges);

}  // namespace hubwire
