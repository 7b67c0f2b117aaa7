#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/engine.hpp"
#include "graph/views/block_csr.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {

/// The graph with its vertices numbered by descending degree. A cycle's root is its lowest number,
/// and the search from a root ignores lower numbers, so no search passes through a larger hub.
struct CycleGraph {
  bool is_directed = false;
  BlockCsr out_edges;
  /// Empty if the graph is undirected.
  BlockCsr in_edges;
  /// A distributed array, indexed by vertex number.
  Array<GlobalId> global_ids;
  BlockDistribution id_distribution;
};

/// Omits the edges between strong components, which are in no cycle. Collective.
CycleGraph build_cycle_graph(Engine& engine);

/// A hash table from a root and a vertex to a range, into which threads insert concurrently.
class RootedVertexTable {
 public:
  struct Range {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

  /// Makes capacity for `count` keys in all.
  void reserve(ThreadPool& pool, std::size_t count);
  /// Returns false if `key` was present.
  bool insert(std::uint64_t key, Range range);
  /// Empty if `key` is absent. Not concurrent with insert().
  Range find(std::uint64_t key) const;

 private:
  static constexpr std::uint64_t kNoKey = ~std::uint64_t{0};

  struct Slot {
    std::uint64_t key = kNoKey;
    Range range;
  };

  Array<Slot> slots_;
  int hash_shift_ = 0;
};

/// The arcs that breadth-first searches from several roots traversed, on the ranks of the vertices
/// at which they arrived.
struct SearchArcs {
  struct Arc {
    /// The root in the high half, and the vertex in the low half.
    std::uint64_t key;
    /// The vertex from which the search came, and its distance.
    VertexNumber neighbor;
    std::uint32_t distance;
  };

  /// Sorted by key, distance and neighbor.
  Array<Arc> arcs;
  RootedVertexTable ranges;

  static std::uint64_t make_key(VertexNumber root, VertexNumber vertex) {
    return std::uint64_t{root} << 32 | vertex;
  }

  /// The arcs of `key` whose distance is at most `max_distance`.
  RootedVertexTable::Range find_arcs(std::uint64_t key, std::uint32_t max_distance) const;
};

struct CycleIndex {
  /// For a root and a vertex, its successors with their distances to the root. It has every arc of
  /// the cycles of at most `max_length` edges.
  SearchArcs successors;
  /// The work of building the index, on all ranks.
  std::uint64_t cost = 0;
};

/// Searches from `roots`, ascending and the same on all ranks, to half of `max_length` in each
/// direction, and beyond that only where the searches meet. Returns nullopt as soon as the cost
/// would exceed `max_cost`. Collective.
std::optional<CycleIndex> build_cycle_index(Engine& engine, const CycleGraph& graph,
                                            std::span<const VertexNumber> roots,
                                            std::uint32_t max_length, std::uint64_t max_cost);

}  // namespace hubwire
