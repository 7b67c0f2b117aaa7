#pragma once

#include <cassert>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "graph/halo_exchange.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/collectives/shuffle.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// The indices from 0, split into one consecutive range per rank. An array with an item for each
/// index of its rank's range is one shard of a distributed array.
class BlockDistribution {
 public:
  BlockDistribution() = default;
  /// Collective: this rank's range has `size` indices.
  BlockDistribution(std::uint64_t size, Communicator& comm) : starts_(all_gather_one(comm, size)) {
    starts_.push_back(0);
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::uint64_t{0});
  }

  std::uint64_t total() const { return starts_.back(); }
  std::uint64_t start(int rank) const { return starts_[rank]; }
  std::uint64_t size(int rank) const { return starts_[rank + 1] - starts_[rank]; }
  int find_rank(std::uint64_t index) const {
    // Branch-free, because the indices are often random.
    std::size_t rank = 0;
    for (std::size_t count = starts_.size() - 1; count > 1; count -= count / 2) {
      rank += starts_[rank + count / 2] <= index ? count / 2 : 0;
    }
    return static_cast<int>(rank);
  }

  /// Sets item `indices[i]` of a new distributed array to `values[i]`, and returns this rank's
  /// shard. No index may occur twice. Collective.
  template <class T>
  Array<T> scatter(std::span<const std::uint64_t> indices, std::span<const T> values,
                   RankContext& context) const;

  /// The items `indices` of the distributed array of which this rank holds `shard`. Collective.
  template <class T>
  Array<T> gather(std::span<const std::uint64_t> indices, std::span<const T> shard,
                  RankContext& context) const;

 private:
  std::vector<std::uint64_t> starts_;
};

/// A fixed list of indices of a distributed array. The indices are sent once, and then only values.
/// All methods but size() are collective.
class GatherScatterPlan {
 public:
  GatherScatterPlan() = default;
  GatherScatterPlan(const BlockDistribution& distribution, std::span<const std::uint64_t> indices,
                    RankContext& context);

  std::size_t size() const { return request_offsets_[request_offsets_.size() - 1]; }

  /// Sets `items[i]` to the distributed array's item `indices[i]`.
  template <class T>
  void gather(const T* shard, T* items, RankContext& context) const {
    Array<T> replies(positions_.size());
    T* const received = positions_.empty() ? items : replies.data();
    exchange_ranges_into<T>(
        context, served_.starts.span(),
        [shard, indices = served_.vertices.data()](std::size_t i) { return shard[indices[i]]; },
        [&](int rank) {
          return std::span(received + request_offsets_[rank],
                           received + request_offsets_[rank + 1]);
        });
    context.pool.parallel_for(replies.size(),
                              [&](std::size_t i) { items[positions_[i]] = replies[i]; });
  }

  template <class T>
  Array<T> gather(const Array<T>& shard, RankContext& context) const {
    Array<T> items(size());
    gather(shard.data(), items.data(), context);
    return items;
  }

  /// Calls `visit(shard_index, get_item(i))` on the rank that holds item `indices[i]`, in parallel.
  /// The calls for one item come from one thread, in rank order. `indices` must be ascending.
  template <class GetItem, class Visit>
  void scatter(const GetItem& get_item, RankContext& context, const Visit& visit) const {
    assert(positions_.empty());
    const auto received =
        exchange_ranges(context, request_offsets_.span(), get_item, served_.starts.span());
    for_each_listed_vertex(context.pool, served_,
                           [&](LocalId index, std::size_t i) { visit(index, received[i]); });
  }

  /// The shard indices that each rank requested from this one.
  const PeerLists& get_served_indices() const { return served_; }

 private:
  /// The positions in `indices`, grouped by rank. Empty if `indices` is grouped already.
  Array<LocalId> positions_;
  Array<std::uint64_t> request_offsets_;
  PeerLists served_;
};

template <class T>
Array<T> BlockDistribution::scatter(std::span<const std::uint64_t> indices,
                                    std::span<const T> values, RankContext& context) const {
  Array<T> shard(size(context.comm.rank()));
  if (context.comm.size() == 1) {
    context.pool.parallel_for(indices.size(),
                              [&](std::size_t i) { shard[indices[i]] = values[i]; });
    return shard;
  }
  struct Assignment {
    T value;
    LocalId index;
  };
  const Array<Assignment> received = shuffle_items<Assignment>(
      context, indices.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<Assignment>& writer) {
        for (std::size_t i = begin; i < end; ++i) {
          const int rank = find_rank(indices[i]);
          writer.emit(rank, {values[i], static_cast<LocalId>(indices[i] - start(rank))});
        }
      });
  context.pool.parallel_for(received.size(),
                            [&](std::size_t i) { shard[received[i].index] = received[i].value; });
  return shard;
}

template <class T>
Array<T> BlockDistribution::gather(std::span<const std::uint64_t> indices, std::span<const T> shard,
                                   RankContext& context) const {
  if (context.comm.size() == 1) {
    return tabulate_array(context.pool, indices.size(),
                          [&](std::size_t i) { return shard[indices[i]]; });
  }
  Array<T> items(indices.size());
  GatherScatterPlan(*this, indices, context).gather(shard.data(), items.data(), context);
  return items;
}

}  // namespace hubwire
