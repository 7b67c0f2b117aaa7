#include "algorithms/structure/remaining_vertices.hpp"

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "platform/bitmap.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Writes to `kept`, in order, those of `get_vertex(0)` to `get_vertex(count - 1)` whose degree is
/// above `threshold`. Returns their number and their minimum degree.
template <class GetVertex>
std::pair<std::size_t, std::int32_t> keep_degrees_above(std::int32_t threshold, std::size_t count,
                                                        const GetVertex& get_vertex,
                                                        const std::int32_t* degrees,
                                                        LocalId* kept) {
  std::int32_t min_degree = RemainingVertices::kNoDegree;
  LocalId* next = kept;
  const auto is_above = [&](std::size_t i) { return degrees[get_vertex(i)] > threshold; };
  for (std::size_t first = 0; first < count; first += 64) {
    for_each_bit(make_mask(first, count, is_above), first, [&](std::size_t i) {
      min_degree = std::min(min_degree, degrees[get_vertex(i)]);
      *next++ = get_vertex(i);
    });
  }
  return {next - kept, min_degree};
}

}  // namespace

/// Calls `work(chunk, its vertices, its first owned vertex)`, on one thread if few remain.
template <class Work>
void RemainingVertices::for_chunks(const Work& work) {
  pool_.parallel_for_ranges(
      chunks_.size(), choose_grain(), [&](std::size_t begin, std::size_t end, int) {
        for (std::size_t index = begin; index < end; ++index) {
          work(chunks_[index], vertices_.data() + index * kChunkSize, index * kChunkSize);
        }
      });
}

RemainingVertices::RemainingVertices(ThreadPool& pool, std::int32_t* degrees,
                                     std::span<std::uint32_t> core_numbers,
                                     std::int32_t finished_core_number)
    : pool_(pool),
      degrees_(degrees),
      core_numbers_(core_numbers.data()),
      vertices_(core_numbers.size()) {
  for (std::size_t first = 0; first < core_numbers.size(); first += kChunkSize) {
    chunks_.push_back({.size = std::min(kChunkSize, core_numbers.size() - first)});
  }
  for_chunks([=](Chunk& chunk, LocalId* vertices, LocalId first) {
    std::tie(chunk.size, chunk.min_degree) = keep_degrees_above(
        finished_core_number, chunk.size, [first](LocalId i) { return first + i; }, degrees,
        vertices);
  });
}

std::size_t RemainingVertices::size() const {
  std::size_t count = 0;
  for (const Chunk& chunk : chunks_) count += chunk.size;
  return count;
}

std::int32_t RemainingVertices::get_min_degree() const {
  std::int32_t min_degree = kNoDegree;
  for (const Chunk& chunk : chunks_) min_degree = std::min(min_degree, chunk.min_degree);
  return min_degree;
}

Array<LocalId> RemainingVertices::select_up_to(std::int32_t max_degree) const {
  return collect_items<LocalId>(
      pool_, chunks_.size(), choose_grain(),
      [&, degrees = degrees_](std::size_t begin, std::size_t end, std::vector<LocalId>& selected) {
        for (std::size_t index = begin; index < end; ++index) {
          const Chunk chunk = chunks_[index];
          if (chunk.min_degree > max_degree) continue;
          const LocalId* const vertices = vertices_.data() + index * kChunkSize;
          const auto is_selected = [=](std::size_t i) {
            return degrees[vertices[i]] <= max_degree;
          };
          for (std::size_t first = 0; first < chunk.size; first += 64) {
            for_each_bit(make_mask(first, chunk.size, is_selected), first,
                         [&](std::size_t i) { selected.push_back(vertices[i]); });
          }
        }
      });
}

void RemainingVertices::remove_up_to(std::int32_t core_number) {
  for_chunks([core_number, degrees = degrees_, core_numbers = core_numbers_](
                 Chunk& chunk, LocalId* vertices, LocalId) {
    for (const LocalId vertex : std::span(vertices, chunk.size)) core_numbers[vertex] = core_number;
    std::tie(chunk.size, chunk.min_degree) = keep_degrees_above(
        core_number, chunk.size, [vertices](std::size_t i) { return vertices[i]; }, degrees,
        vertices);
  });
}

std::uint64_t RemainingVertices::recount_degrees(const Csr& edges,
                                                 const std::uint8_t* is_remaining) {
  std::atomic<std::uint64_t> total_arc_count = 0;
  for_chunks([&, is_remaining, degrees = degrees_, offsets = edges.offsets.data(),
              neighbors = edges.neighbors.data()](Chunk& chunk, const LocalId* vertices, LocalId) {
    std::uint64_t arc_count = 0;
    std::int32_t min_degree = kNoDegree;
    for (const LocalId vertex : std::span(vertices, chunk.size)) {
      const std::uint64_t end = offsets[vertex + 1];
      std::int32_t degree = 0;
      // Whole steps, so that lists of up to kPadding neighbors cost no mispredicted branch.
      for (std::uint64_t arc = offsets[vertex]; arc < end; arc += Csr::kPadding) {
#pragma GCC unroll 4
        for (std::uint64_t k = 0; k < Csr::kPadding; ++k) {
          degree += is_remaining[neighbors[arc + k]] & static_cast<int>(arc + k < end);
        }
      }
      arc_count += end - offsets[vertex];
      degrees[vertex] = degree;
      min_degree = std::min(min_degree, degree);
    }
    chunk.min_degree = min_degree;
    total_arc_count += arc_count;
  });
  return total_arc_count;
}

}  // namespace hubwire
