#pragma once

#include <cstdint>
#include <random>

#include "graph/fragment.hpp"

namespace hubwire {

/// A job of one rank.
struct SingleRank {
  explicit SingleRank(int thread_count) : pool(thread_count) {}

  ThreadPool pool;
  Communicator comm;
  Progress progress;
  RankContext context{pool, comm, progress};
};

/// A one-rank fragment with skewed degrees, duplicate edges, self-loops and small integer weights.
inline Fragment make_random_fragment(LocalId vertex_count, std::size_t record_count,
                                     bool is_directed, bool is_weighted, RankContext& context) {
  constexpr std::size_t kChunkCount = 10;
  std::mt19937 rng(vertex_count);
  Fragment fragment{
      .description = {.directed = is_directed, .weighted = is_weighted},
      .dictionary = {.distribution = BlockDistribution(vertex_count, context.comm)},
      .total_record_count = record_count,
      .owned_count = vertex_count,
      .global_ids = tabulate_array(context.pool, vertex_count, [](GlobalId id) { return id; }),
      .degrees = Array<std::uint32_t>(vertex_count, 0),
      .records = std::vector<EdgeChunk>(kChunkCount)};
  const auto draw_endpoint = [&] {
    const LocalId vertex = rng() % vertex_count;
    const LocalId skewed = vertex >> rng() % 16;
    ++fragment.degrees[skewed];
    return skewed;
  };
  for (std::size_t index = 0; index < kChunkCount; ++index) {
    EdgeChunk& chunk = fragment.records[index];
    const std::size_t size =
        record_count * (index + 1) / kChunkCount - record_count * index / kChunkCount;
    chunk.narrow = Array<Edge<LocalId>>(size);
    chunk.weights = Array<double>(is_weighted ? size : 0);
    for (Edge<LocalId>& edge : chunk.narrow) edge = {draw_endpoint(), draw_endpoint()};
    for (double& weight : chunk.weights) weight = static_cast<double>(rng() % 9);
  }
  fragment.links = fragment.build_halo_plan([](LocalId) { return true; }, context);
  return fragment;
}

}  // namespace hubwire
