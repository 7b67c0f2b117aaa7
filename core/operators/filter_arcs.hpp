#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "graph/views/csr.hpp"

namespace hubwire {

/// The arcs of `edges`, without weights, for which `keep_row(row)` and `keep_arc(row, neighbor)`.
template <class KeepRow, class KeepArc>
Csr filter_arcs(const Csr& edges, ThreadPool& pool, const KeepRow& keep_row,
                const KeepArc& keep_arc) {
  constexpr std::size_t kGrain = 2048;
  Csr result{.offsets = Array<std::uint64_t>(edges.offsets.size())};
  std::vector<std::vector<LocalId>> chunks((edges.row_count() + kGrain - 1) / kGrain);
  pool.parallel_for_ranges(edges.row_count(), kGrain, [&](std::size_t begin, std::size_t end, int) {
    std::vector<LocalId> kept;
    for (LocalId row = begin; row < end; ++row) {
      result.offsets[row] = kept.size();
      if (!keep_row(row)) continue;
      for (const LocalId neighbor : edges[row]) {
        if (keep_arc(row, neighbor)) kept.push_back(neighbor);
      }
    }
    chunks[begin / kGrain] = std::move(kept);
  });
  std::vector<std::uint64_t> starts(chunks.size() + 1);
  for (std::size_t i = 0; i < chunks.size(); ++i) starts[i + 1] = starts[i] + chunks[i].size();
  result.offsets[edges.row_count()] = starts.back();
  result.neighbors = Array<LocalId>(starts.back() + Csr::kPadding);
  std::fill_n(result.neighbors.data() + starts.back(), Csr::kPadding, 0);
  pool.parallel_for_ranges(edges.row_count(), kGrain, [&](std::size_t begin, std::size_t end, int) {
    const std::uint64_t start = starts[begin / kGrain];
    for (std::size_t row = begin; row < end; ++row) result.offsets[row] += start;
    std::ranges::copy(std::exchange(chunks[begin / kGrain], {}), result.neighbors.data() + start);
  });
  return result;
}

}  // namespace hubwire
