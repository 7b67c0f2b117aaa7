#pragma once

#include <cstdint>
#include <vector>

#include "graph/views/csr.hpp"

namespace hubwire {

/// The arcs of a range of records, grouped by bucket and in record order within each.
struct ArcBatch {
  /// Indexed by bucket, with a last item for the end.
  std::vector<std::uint64_t> first_arcs;
  Array<LocalId> neighbors;
  /// Twice the row modulo ArcBuckets::kMaxRowCount, plus 1 if the arc is the reverse of its record.
  /// With `neighbors` that is 6 bytes per arc, which determines the peak memory of loading.
  Array<std::uint16_t> tags;
  Array<double> weights;
};

/// Arcs partitioned into buckets of consecutive rows, each small enough to be sorted in cache.
struct ArcBuckets {
  static constexpr std::uint32_t kMaxRowCount = 1 << 15;

  /// Indexed by bucket, with a last item for the end.
  std::vector<LocalId> first_rows;
  /// There are several only if the input releases its records, which it does after each batch.
  std::vector<ArcBatch> batches;

  std::size_t count() const { return first_rows.size() - 1; }
};

/// Self-loops are included whatever `view` says.
ArcBuckets bucket_arcs(const CsrInput& input, EdgeView view, ThreadPool& pool);

}  // namespace hubwire
