#include "core/multi_source/batched_distances.hpp"

#include <algorithm>
#include <utility>

namespace hubwire {

BatchedDistances::BatchedDistances(Engine& engine, const SourceList& sources, Options options)
    : engine_(engine), sources_(sources), options_(std::move(options)) {
  if (!options_.is_weighted) bfs_.emplace(engine, options_.direction);
}

std::size_t BatchedDistances::search_batch(std::uint64_t first) {
  levels_.reset();
  if (bfs_) {
    const std::vector<LocalId> batch = sources_.get_batch(first, options_.max_batch_size);
    batch_size_ = batch.size();
    levels_ = bfs_->search(batch);
  }
  if (!levels_) search_separately(first);
  return batch_size_;
}

void BatchedDistances::search_separately(std::uint64_t first) {
  if (searches_.empty()) {
    const SearchGraph graph(engine_, options_.direction, options_.is_weighted);
    const std::size_t lane_count = choose_lane_count(
        engine_, DistanceSearch::get_bytes_per_vertex(options_.is_weighted),
        std::min<std::uint64_t>(sources_.size() - first, options_.max_batch_size));
    while (searches_.size() < lane_count) searches_.emplace_back(graph, engine_.pool());
  }
  const std::vector<LocalId> batch = sources_.get_batch(first, searches_.size());
  batch_size_ = batch.size();
  run_lanes(engine_, batch_size_, [&](const LaneGroup& group) {
    group.for_each([&](std::size_t lane) { searches_[lane].start(batch[lane]); });
    run_searches(
        group, [&](std::size_t lane) -> DistanceSearch& { return searches_[lane]; },
        options_.targets ? &*options_.targets : nullptr);
  });
  for (DistanceSearch& search : searches_) engine_.edges_examined += search.take_examined_count();
}

}  // namespace hubwire
