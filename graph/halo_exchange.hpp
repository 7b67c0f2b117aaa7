#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "graph/ids.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

[[noreturn]] void throw_unowned_vertex(LocalId vertex, LocalId owned_count);

/// Validates a local id that a peer has sent.
inline void validate_owned(LocalId vertex, LocalId owned_count) {
  if (vertex >= owned_count) throw_unowned_vertex(vertex, owned_count);
}

/// An ascending list of local vertices for each rank.
struct PeerLists {
  Array<LocalId> vertices;
  /// The list of rank r is vertices [starts[r], starts[r + 1]).
  Array<std::uint64_t> starts;

  std::span<const LocalId> operator[](int peer) const {
    return vertices.span().subspan(starts[peer], starts[peer + 1] - starts[peer]);
  }
};

/// An order agreed between ranks, in which values are sent without ids: item k of `ghosts[p]` on
/// this rank is the vertex that rank p has as item k of its `owned` list for this rank.
struct HaloExchangePlan {
  PeerLists ghosts;
  PeerLists owned;
};

/// Given the offsets of the ranges that this rank sends to each rank, returns those of the ranges
/// that it receives. Collective.
Array<std::uint64_t> exchange_offsets(Communicator& comm,
                                      std::span<const std::uint64_t> send_offsets);

/// Sends `get_item(i)` for i in [send_offsets[r], send_offsets[r + 1]) to each rank r, packing in
/// parallel. `get_receive_buffer(r)` is a std::span<T> for exactly what rank r sends. Collective.
template <class T, class GetItem, class GetReceiveBuffer>
void exchange_ranges_into(RankContext& context, std::span<const std::uint64_t> send_offsets,
                          const GetItem& get_item, const GetReceiveBuffer& get_receive_buffer) {
  const int own_rank = context.comm.rank();
  const std::uint64_t own_begin = send_offsets[own_rank];
  const std::uint64_t own_count = send_offsets[own_rank + 1] - own_begin;
  T* const own_items = get_receive_buffer(own_rank).data();
  context.pool.parallel_for(own_count,
                            [&](std::size_t i) { own_items[i] = get_item(own_begin + i); });
  const Array<T> packed = tabulate_array(
      context.pool, send_offsets.back() - own_count,
      [&](std::size_t i) -> T { return get_item(i < own_begin ? i : i + own_count); });
  exchange_buffers(
      context.comm,
      [&](int rank) {
        return std::as_bytes(
            packed.span().subspan(send_offsets[rank] - (rank > own_rank ? own_count : 0),
                                  send_offsets[rank + 1] - send_offsets[rank]));
      },
      [&](int rank) { return std::as_writable_bytes(get_receive_buffer(rank)); });
}

/// exchange_ranges_into() a new array, in which rank r's items start at `receive_offsets[r]`.
template <class GetItem>
auto exchange_ranges(RankContext& context, std::span<const std::uint64_t> send_offsets,
                     const GetItem& get_item, std::span<const std::uint64_t> receive_offsets) {
  using T = decltype(get_item(std::size_t{0}));
  Array<T> received(receive_offsets.back());
  exchange_ranges_into<T>(context, send_offsets, get_item, [&](int rank) {
    return received.span().subspan(receive_offsets[rank],
                                   receive_offsets[rank + 1] - receive_offsets[rank]);
  });
  return received;
}

/// Sends `values[v]` for each v of `from`, and returns the received items, parallel to
/// `to.vertices`. Collective.
template <class T>
Array<T> exchange_halo(RankContext& context, const PeerLists& from, const T* values,
                       const PeerLists& to) {
  const auto get_value = [values, vertices = from.vertices.data()](std::size_t i) {
    return values[vertices[i]];
  };
  return exchange_ranges(context, from.starts.span(), get_value, to.starts.span());
}

/// Calls `visit(lists.vertices[i], i)` for every i, in parallel. The calls for one vertex come from
/// one thread, in rank order.
template <class Visit>
void for_each_listed_vertex(ThreadPool& pool, const PeerLists& lists, const Visit& visit) {
  const int rank_count = static_cast<int>(lists.starts.size()) - 1;
  std::size_t vertex_count = 0;
  for (int rank = 0; rank < rank_count; ++rank) {
    if (lists[rank].empty()) continue;
    vertex_count = std::max(vertex_count, std::size_t{lists[rank].back()} + 1);
  }
  // A task has about kArrayGrain items, however sparse the lists are.
  const std::size_t grain = vertex_count / (lists.vertices.size() / kArrayGrain + 1) + 1;
  pool.parallel_for_ranges(vertex_count, grain, [&](std::size_t begin, std::size_t end, int) {
    for (int rank = 0; rank < rank_count; ++rank) {
      const std::span<const LocalId> list = lists[rank];
      std::size_t i = std::lower_bound(list.begin(), list.end(), begin) - list.begin();
      for (; i < list.size() && list[i] < end; ++i) visit(list[i], lists.starts[rank] + i);
    }
  });
}

/// Copies the owners' values to their ghosts. Collective.
template <class T>
void update_ghosts(RankContext& context, const HaloExchangePlan& plan, T* values) {
  if (context.comm.size() == 1) return;
  // Each rank's ghosts are consecutive if the plan has them all, and then need no unpacking.
  bool is_contiguous = true;
  for (int rank = 0; rank < context.comm.size(); ++rank) {
    const std::span<const LocalId> ghosts = plan.ghosts[rank];
    is_contiguous &= ghosts.empty() || ghosts.back() - ghosts.front() == ghosts.size() - 1;
  }
  if (!is_contiguous) {
    const Array<T> received = exchange_halo(context, plan.owned, values, plan.ghosts);
    context.pool.parallel_for(
        received.size(), [&](std::size_t i) { values[plan.ghosts.vertices[i]] = received[i]; });
    return;
  }
  exchange_ranges_into<T>(
      context, plan.owned.starts.span(),
      [values, vertices = plan.owned.vertices.data()](std::size_t i) {
        return values[vertices[i]];
      },
      [&](int rank) {
        const std::span<const LocalId> ghosts = plan.ghosts[rank];
        return std::span<T>(values + (ghosts.empty() ? 0 : ghosts.front()), ghosts.size());
      });
}

/// Combines the ghosts' values into their owners' values, in rank order. Collective.
template <class T, class Combine = std::plus<>>
void reduce_ghosts(RankContext& context, const HaloExchangePlan& plan, T* values,
                   const Combine& combine = {}) {
  if (context.comm.size() == 1) return;
  const Array<T> received = exchange_halo(context, plan.ghosts, values, plan.owned);
  for_each_listed_vertex(context.pool, plan.owned, [&](LocalId vertex, std::size_t i) {
    values[vertex] = combine(values[vertex], received[i]);
  });
}

}  // namespace hubwire
