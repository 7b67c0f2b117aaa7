#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/operators/arc_chunks.hpp"
#include "graph/views/pull_index.hpp"

// The inner loops of DirectionOptimizingBfs. Each step returns the number of arcs that it examined.

namespace hubwire {

/// The arcs that one task pushes over: whole neighbor lists, and segments of long ones.
struct PushTask {
  const Csr& edges;
  std::span<const LocalId> vertices;
  std::span<const ListSegment> segments;
};

/// A list to which several threads append, with enough capacity for all of them.
struct SharedVertexList {
  LocalId* vertices;
  std::atomic<std::size_t> size = 0;

  void append(std::span<const LocalId> added);
};

/// Marks the unvisited targets as visited and appends them to `discovered`. If `is_shared`, other
/// threads update `visited` too.
std::uint64_t push_sparse(const PushTask& task, Bitmap& visited, bool is_shared,
                          SharedVertexList& discovered);

/// Sets the bit of every target in `marks`.
std::uint64_t push_dense(const PushTask& task, Bitmap& marks);

/// For the vertices of words [begin, end): writes to `discovered`, and adds to `visited`, the
/// unvisited ones that have a neighbor in `frontier`.
std::uint64_t pull_dense(const Csr& edges, const PullIndex& index, const Bitmap& frontier,
                         std::size_t begin, std::size_t end, Bitmap& visited, Bitmap& discovered);

}  // namespace hubwire
