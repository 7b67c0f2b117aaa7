#pragma once

#include <vector>

#include "io/edge_shard.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

using TestEdges = std::vector<Edge<std::uint32_t>>;

inline void run_on_ranks(int rank_count, int thread_count,
                         absl::FunctionRef<void(RankContext&)> body) {
  run_job_in_threads({.ranks = rank_count, .threads = thread_count, .provider = "tcp"}, body);
}

/// This rank's chunks of the undirected `edges`, which are assigned round-robin.
inline EdgeShard make_test_shard(const TestEdges& edges, const Communicator& comm) {
  const std::size_t chunk_size = edges.size() / 12 + 1;
  EdgeShard shard{.description = {.directed = false}};
  for (std::size_t first = chunk_size * comm.rank(); first < edges.size();
       first += chunk_size * comm.size()) {
    const auto chunk = std::span(edges).subspan(first, std::min(chunk_size, edges.size() - first));
    shard.chunks.push_back({.narrow = Array<Edge<std::uint32_t>>::copy_of(chunk)});
  }
  return shard;
}

}  // namespace hubwire
