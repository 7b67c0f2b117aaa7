#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "graph/block_distribution.hpp"
#include "graph/views/csr.hpp"

namespace hubwire {

/// A vertex's index in an order of all vertices that every rank shares.
using VertexNumber = std::uint32_t;

inline constexpr VertexNumber kNoVertexNumber = std::numeric_limits<VertexNumber>::max();

/// Neighbor lists of ascending vertex numbers, with self-loops. Each rank has a range of rows with
/// about the same number of arcs. Any rank can locate any row, and no list depends on the
/// placement, which suits computations that follow paths and must be reproducible.
struct BlockCsr {
  BlockDistribution distribution;
  /// The number of row 0 of `rows`.
  VertexNumber first_vertex = 0;
  Csr rows;

  int get_rank(VertexNumber vertex) const { return distribution.find_rank(vertex); }
  /// `vertex` must be in this rank's range.
  std::span<const VertexNumber> get_neighbors(VertexNumber vertex) const {
    return rows[vertex - first_vertex];
  }
  std::uint64_t count_bytes() const {
    return rows.offsets.span().size_bytes() + rows.neighbors.span().size_bytes() +
           rows.weights.span().size_bytes();
  }
};

struct BlockCsrInput {
  /// Indexed by local id. The numbers of all ranks' owned vertices are a permutation.
  std::span<const std::uint64_t> numbers;
  Direction direction = Direction::out;
  /// Sums the weights of duplicates. A negative weight is an InputError.
  bool is_weighted = false;
  /// Indexed by local id, or empty. Edges between different labels are omitted.
  std::span<const GlobalId> labels;
};

/// Throws InputError if the vertex count does not fit a VertexNumber. Collective.
BlockCsr build_block_csr(const Fragment& fragment, const BlockCsrInput& input,
                         RankContext& context);

}  // namespace hubwire
