#pragma once

#include <algorithm>
#include <functional>

#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

/// Distributed sample sort. Returns this rank's shard of all ranks' `items`: the shards in rank
/// order are sorted, and are about equal in size unless many items compare equal. Collective.
template <class T, class Less = std::less<>>
Array<T> sort_items(RankContext& context, Array<T> items, const Less& less = {}) {
  constexpr std::size_t kSamplesPerRank = 64;
  Communicator& comm = context.comm;
  if (comm.size() > 1) {
    const std::size_t stride = all_reduce(comm, items.size()) / (kSamplesPerRank * comm.size()) + 1;
    const std::vector<T> sample = sample_items<T>(items.span(), items.size() / stride);
    const std::vector<T> splitters =
        choose_splitters(all_gather<T>(comm, sample), comm.size(), less);
    items = shuffle_items<T>(context, items.size(), kArrayGrain,
                             [&](std::size_t begin, std::size_t end, ShuffleWriter<T>& writer) {
                               for (std::size_t i = begin; i < end; ++i) {
                                 const auto next = std::upper_bound(
                                     splitters.begin(), splitters.end(), items[i], less);
                                 writer.emit(static_cast<int>(next - splitters.begin()), items[i]);
                               }
                             });
  }
  return sort_array<T>(context.pool, items.span(), less);
}

}  // namespace hubwire
