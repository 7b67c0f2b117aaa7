#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "graph/views/csr.hpp"

namespace hubwire {

/// One vertex's items of several vectors. They fill a cache line, so that one miss serves all.
struct alignas(64) Lanes : std::array<double, 8> {
  static constexpr std::size_t kCount = 8;
};

/// Row `row` of the product of `csr`, with its weights if it has any, and `vectors`.
inline Lanes multiply_row(const Csr& csr, LocalId row, const Lanes* vectors) {
  constexpr std::uint64_t kPrefetchDistance = 16;
  using Half [[gnu::vector_size(32)]] = double;
  const LocalId* const neighbors = csr.neighbors.data();
  const std::uint64_t last_arc = csr.neighbors.size() - 1;
  const std::uint64_t end = csr.offsets[row + 1];
  Half low{};
  Half high{};
  const auto add_arcs = [&](const auto& get_weight) {
    for (std::uint64_t arc = csr.offsets[row]; arc < end; ++arc) {
      __builtin_prefetch(vectors + neighbors[std::min(arc + kPrefetchDistance, last_arc)]);
      const auto* const halves = reinterpret_cast<const Half*>(vectors[neighbors[arc]].data());
      low += halves[0] * get_weight(arc);
      high += halves[1] * get_weight(arc);
    }
  };
  if (csr.weights.empty()) {
    add_arcs([](std::uint64_t) { return 1.0; });
  } else {
    add_arcs([weights = csr.weights.data()](std::uint64_t arc) { return weights[arc]; });
  }
  return {{low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]}};
}

}  // namespace hubwire
