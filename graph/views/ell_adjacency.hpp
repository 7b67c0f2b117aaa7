#pragma once

#include <array>

#include "graph/views/csr.hpp"

namespace hubwire {

/// A row's neighbors in a fixed number of slots, so that one cache miss loads them all. Unused
/// slots hold the row's own id, as do all slots of a row with more than kWidth neighbors.
struct EllRow {
  static constexpr std::size_t kWidth = Csr::kPadding;

  std::array<LocalId, kWidth> neighbors;
};

struct WeightedEllRow : EllRow {
  std::array<double, kWidth> weights;
};

/// A CSR in ELLPACK form, in the array that matches its weights. Both arrays are empty unless
/// nearly all rows fit, as in a road network.
struct EllAdjacency {
  Array<EllRow> plain;
  Array<WeightedEllRow> weighted;
};

EllAdjacency build_ell_adjacency(const Csr& csr, ThreadPool& pool);

}  // namespace hubwire
