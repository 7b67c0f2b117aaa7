#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/views/csr.hpp"
#include "platform/thread_pool.hpp"

namespace hubwire {

/// A part of a long neighbor list.
struct ListSegment {
  /// The list's index in the ArcChunks.
  std::size_t index;
  /// Indices into Csr::neighbors.
  std::uint64_t first_arc;
  std::uint64_t end_arc;
};

struct ArcChunk {
  /// The lists that are wholly in this chunk.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// At most the tail of the list before `begin` and the head of list `end`.
  std::array<ListSegment, 2> segments{};
  std::size_t segment_count = 0;

  std::span<const ListSegment> get_segments() const { return {segments.data(), segment_count}; }
};

/// Divides neighbor lists into chunks of about equal arc count. Only a list of more than
/// kChunkCost arcs is split, so a chunk has fewer than 2 * kChunkCost arcs.
class ArcChunks {
 public:
  static constexpr std::uint64_t kChunkCost = 8192;

  /// List i is row i.
  explicit ArcChunks(const Csr& edges) : edges_(edges), offsets_(edges.offsets.share()) {}
  /// List i is row `vertices[i]`.
  ArcChunks(ThreadPool& pool, const Csr& edges, std::span<const LocalId> vertices);

  std::size_t size() const { return (get_cost(offsets_.size() - 1) + kChunkCost - 1) / kChunkCost; }
  ArcChunk operator[](std::size_t chunk) const;

 private:
  /// What opening a list costs, in arcs.
  static constexpr std::uint64_t kListCost = 4;

  /// The cost of the lists before `index`.
  std::uint64_t get_cost(std::size_t index) const { return offsets_[index] + kListCost * index; }
  std::size_t find_first_list(std::uint64_t cost) const;

  const Csr& edges_;
  /// Empty for all rows.
  std::span<const LocalId> vertices_;
  /// The prefix sums of the list lengths.
  Array<std::uint64_t> offsets_;
};

}  // namespace hubwire
