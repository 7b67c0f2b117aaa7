#include "graph/block_distribution.hpp"

#include <algorithm>

#include "platform/error.hpp"

namespace hubwire {

GatherScatterPlan::GatherScatterPlan(const BlockDistribution& distribution,
                                     std::span<const std::uint64_t> indices, RankContext& context)
    : request_offsets_(context.comm.size() + 1) {
  ThreadPool& pool = context.pool;
  const int rank_count = context.comm.size();
  checked_cast<LocalId>(indices.size(), "requested items");
  if (rank_count == 1 || is_true_for_all(pool, indices.size(), [&](std::size_t i) {
        return i == 0 || indices[i - 1] <= indices[i];
      })) {
    request_offsets_[0] = 0;
    for (int rank = 1; rank < rank_count; ++rank) {
      request_offsets_[rank] =
          std::ranges::lower_bound(indices, distribution.start(rank)) - indices.begin();
    }
    request_offsets_[rank_count] = indices.size();
  } else {
    const Array<LocalId> positions =
        tabulate_array(pool, indices.size(), [](std::size_t i) { return static_cast<LocalId>(i); });
    BucketedItems<LocalId> grouped =
        bucket_items(pool, positions.span(), rank_count,
                     [&](LocalId position) { return distribution.find_rank(indices[position]); });
    positions_ = std::move(grouped.items);
    std::ranges::copy(grouped.offsets, request_offsets_.begin());
  }
  const auto get_shard_index = [&](std::size_t i) {
    const std::uint64_t index = indices[positions_.empty() ? i : positions_[i]];
    return static_cast<LocalId>(index - distribution.start(distribution.find_rank(index)));
  };
  served_.starts = exchange_offsets(context.comm, request_offsets_.span());
  served_.vertices =
      exchange_ranges(context, request_offsets_.span(), get_shard_index, served_.starts.span());
}

}  // namespace hubwire
