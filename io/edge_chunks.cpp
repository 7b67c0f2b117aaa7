#include "io/edge_chunks.hpp"

namespace hubwire {
namespace {

// Returns the bits that any end has.
template <class Id>
std::uint64_t pair_up(std::span<const std::uint64_t> ends, Array<Edge<Id>>& edges) {
  edges = Array<Edge<Id>>(ends.size() / 2);
  std::uint64_t bits = 0;
  const std::uint64_t* end = ends.data();
  for (Edge<Id>& edge : edges) {
    edge = {static_cast<Id>(end[0]), static_cast<Id>(end[1])};
    bits |= end[0] | end[1];
    end += 2;
  }
  return bits;
}

}  // namespace

EdgeChunk make_edge_chunk(std::span<const std::uint64_t> ends, std::span<const double> weights) {
  EdgeChunk chunk{.weights = Array<double>::copy_of(weights)};
  if (ends.empty()) return chunk;
  if (ends.back() >> 32 == 0 && pair_up(ends, chunk.narrow) >> 32 == 0) return chunk;
  chunk.narrow = {};
  pair_up(ends, chunk.wide);
  return chunk;
}

}  // namespace hubwire
