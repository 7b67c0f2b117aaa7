#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "core/operators/edge_map.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {

/// Bit i stands for lane i, which is the search from source i of a batch.
using LaneMask = std::uint64_t;

inline constexpr std::size_t kMaxLaneCount = 64;

/// The owned vertices that any lane reaches at one depth.
struct BfsLevel {
  Array<LocalId> vertices;
  /// Parallel to `vertices`: the lanes that reach the vertex at this depth.
  Array<LaneMask> masks;
};

/// Multi-source BFS (Then et al., VLDB 2014): one pass over a vertex's arcs serves all the lanes
/// that reach it at the same depth. That is most of them if the graph has a small diameter.
class BitParallelBfs {
 public:
  /// Collective.
  BitParallelBfs(Engine& engine, Direction direction);

  /// The levels by depth, equally many on all ranks. `sources` has a local id or kNotOwned for each
  /// of at most kMaxLaneCount lanes. Returns nullopt if the lanes share so few visits that separate
  /// searches are faster, or if that was so for a recent batch. Collective.
  std::optional<std::vector<BfsLevel>> search(std::span<const LocalId> sources);

 private:
  struct VisitLanes {
    using Message = LaneMask;
    static constexpr Message kIdentity = 0;

    LaneMask* visited;
    LaneMask* discovered;
    /// The lanes whose frontier is not empty.
    LaneMask active;

    Message make_message(LocalId source) const { return discovered[source]; }
    Message traverse(Message lanes, LocalId, LocalId target, double) const {
      return lanes & ~visited[target];
    }
    static Message combine(Message a, Message b) { return a | b; }
    bool is_complete(LocalId target, Message lanes) const {
      return (active & ~visited[target]) == lanes;
    }
    bool apply(LocalId target, Message lanes) const {
      // Another rank's traverse() saw a ghost, which has no visited lanes.
      discovered[target] = lanes & ~visited[target];
      visited[target] |= lanes;
      return discovered[target] != 0;
    }
  };

  void clear_visited(std::span<const BfsLevel> levels);

  Engine& engine_;
  EdgeMap<VisitLanes> edge_map_;
  /// All zero between searches.
  VertexArray<LaneMask> visited_;
  /// Of the frontier vertices: the lanes whose frontier they are in.
  VertexArray<LaneMask> discovered_;
  /// Exponential back-off after an abandoned search, in batches.
  std::uint64_t skip_count_ = 0;
  std::uint64_t next_skip_count_ = 1;
};

}  // namespace hubwire
