#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "graph/fragment.hpp"
#include "graph/views/edge_view.hpp"
#include "graph/views/symmetric_hub_block.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// The whole graph's distinct edges.
struct EdgeCounts {
  /// Includes the self-loops.
  std::uint64_t edges = 0;
  std::uint64_t self_loops = 0;
};

/// Neighbor lists in local ids, in compressed sparse row form.
struct Csr {
  /// This many valid items follow the last list, so that lists can be read in fixed-size steps.
  static constexpr std::size_t kPadding = 4;

  Array<std::uint64_t> offsets;
  Array<LocalId> neighbors;
  /// Parallel to `neighbors`, in a weighted view.
  Array<double> weights;
  /// Parallel to `neighbors`, in the unweighted Direction::both view of a directed graph: 2 if the
  /// edge exists in both directions, else 1. Empty in an unsorted view.
  Array<std::uint8_t> multiplicity;
  /// Summed over all ranks.
  std::uint64_t total_arc_count = 0;
  /// Zero in an unsorted view.
  EdgeCounts counts;

  LocalId row_count() const { return static_cast<LocalId>(offsets.size() - 1); }
  std::uint64_t arc_count() const { return offsets[row_count()]; }
  std::uint64_t degree(LocalId row) const { return offsets[row + 1] - offsets[row]; }
  std::span<const LocalId> operator[](LocalId row) const {
    return {neighbors.data() + offsets[row], degree(row)};
  }
};

/// The edge records from which a CSR is built. A record gives an arc for each endpoint below
/// `row_count` that the view's direction selects.
struct CsrInput {
  /// Narrow, with ids below `column_count`.
  std::span<const EdgeChunk> records;
  LocalId row_count = 0;
  LocalId column_count = 0;
  bool is_directed = true;
  /// Estimates of the row lengths, which balance the work. If empty, rows are taken to be equal.
  std::span<const std::uint32_t> degrees;
  /// Makes the highest endpoint that is a row the source of each record.
  bool should_orient_records = false;
  bool allows_negative_weights = true;
  /// If set, selects the arcs that this fragment sums; see Fragment::is_summed_here().
  const Fragment* summing_fragment = nullptr;
  /// If set, omits the arcs that their reverses represent.
  const SymmetricHubBlock* hub_block = nullptr;
  /// If set, is called when records [begin, end) will not be read again, so that it can free them.
  std::function<void(std::size_t begin, std::size_t end)> release_records;
  /// If set, receives the vertex of each self-loop that an unsorted view omits.
  std::vector<LocalId>* omitted_self_loops = nullptr;
};

/// All records of `fragment`, with a row for each owned vertex.
CsrInput make_csr_input(const Fragment& fragment);

/// The result does not depend on the thread count. Collective.
Csr build_csr(const CsrInput& input, EdgeView view, RankContext& context);

/// For every local vertex, including ghosts, the neighbors in `direction` that this rank sums, with
/// self-loops. If `is_weighted`, the weights of duplicates are summed. The arcs that `hub_block`
/// omits are also missing from the counts. Collective.
Csr build_summed_arcs(const Fragment& fragment, Direction direction, bool is_weighted,
                      const SymmetricHubBlock* hub_block, RankContext& context);

}  // namespace hubwire
