#include "graph/views/ell_adjacency.hpp"

namespace hubwire {
namespace {

template <class Row>
Array<Row> copy_ell_rows(const Csr& csr, ThreadPool& pool) {
  Array<Row> rows(csr.row_count());
  pool.parallel_for(rows.size(), [&](std::size_t row) {
    const std::uint64_t first = csr.offsets[row];
    const std::uint64_t degree = csr.degree(row);
    const std::uint64_t kept_count = degree <= Row::kWidth ? degree : 0;
    for (std::size_t slot = 0; slot < Row::kWidth; ++slot) {
      const std::array<LocalId, 2> choices = {static_cast<LocalId>(row),
                                              csr.neighbors[first + slot]};
      rows[row].neighbors[slot] = choices[slot < kept_count];
      if constexpr (std::is_same_v<Row, WeightedEllRow>) {
        rows[row].weights[slot] = csr.weights[first + slot];
      }
    }
  });
  return rows;
}

}  // namespace

EllAdjacency build_ell_adjacency(const Csr& csr, ThreadPool& pool) {
  const auto count_long_rows = [&](std::size_t begin, std::size_t end) {
    std::size_t count = 0;
    for (std::size_t row = begin; row < end; ++row) count += csr.degree(row) > EllRow::kWidth;
    return count;
  };
  if (pool.parallel_reduce(csr.row_count(), std::size_t{0}, count_long_rows, std::plus()) >
      csr.row_count() / 8)
    return {};
  if (csr.weights.empty()) return {.plain = copy_ell_rows<EllRow>(csr, pool)};
  return {.weighted = copy_ell_rows<WeightedEllRow>(csr, pool)};
}

}  // namespace hubwire
