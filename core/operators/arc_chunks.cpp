#include "core/operators/arc_chunks.hpp"

#include <algorithm>

#include "platform/parallel_algorithms.hpp"

namespace hubwire {

ArcChunks::ArcChunks(ThreadPool& pool, const Csr& edges, std::span<const LocalId> vertices)
    : edges_(edges),
      vertices_(vertices),
      offsets_(tabulate_array(pool, vertices.size() + 1, [&](std::size_t index) {
        return index < vertices.size() ? edges.degree(vertices[index]) : 0;
      })) {
  scan_counts(pool, offsets_.span());
}

/// The first list that starts at or after `cost`, or the list count.
std::size_t ArcChunks::find_first_list(std::uint64_t cost) const {
  const auto starts_earlier = [&](const std::uint64_t& offset) {
    return get_cost(&offset - offsets_.data()) < cost;
  };
  return std::partition_point(offsets_.begin(), offsets_.end() - 1, starts_earlier) -
         offsets_.begin();
}

ArcChunk ArcChunks::operator[](std::size_t chunk) const {
  const std::uint64_t first_cost = chunk * kChunkCost;
  const std::uint64_t end_cost = first_cost + kChunkCost;
  ArcChunk result{.begin = find_first_list(first_cost), .end = find_first_list(end_cost)};
  const auto split_if_long = [&](std::size_t index) {
    const std::uint64_t length = offsets_[index + 1] - offsets_[index];
    if (length <= kChunkCost) return false;
    const std::uint64_t start = get_cost(index);
    const std::uint64_t first = std::max(first_cost, start) - start;
    const std::uint64_t end = std::min(length, end_cost - start);
    const std::uint64_t row_offset = edges_.offsets[vertices_.empty() ? index : vertices_[index]];
    if (first < end) {
      result.segments[result.segment_count++] = {index, row_offset + first, row_offset + end};
    }
    return true;
  };
  if (result.begin > 0) split_if_long(result.begin - 1);
  if (result.begin < result.end && split_if_long(result.end - 1)) --result.end;
  return result;
}

}  // namespace hubwire
