#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/collectives.hpp"

// Collective reductions. Every rank gets the same result.

namespace hubwire {

struct Minimum {
  template <class T>
  T operator()(const T& a, const T& b) const {
    return std::min(a, b);
  }
};

struct Maximum {
  template <class T>
  T operator()(const T& a, const T& b) const {
    return std::max(a, b);
  }
};

/// Combines one `value`, of at most 128 bytes, from each rank.
template <class T, class Combine = std::plus<>>
T reduce_ranks(const Engine& engine, T value, const Combine& combine = {}) {
  return all_reduce(engine.comm(), value, combine);
}

/// Every rank's `items`, concatenated in rank order. For lists that are small relative to the
/// graph.
template <class T>
std::vector<T> gather_ranks(const Engine& engine, std::span<const T> items) {
  return all_gather(engine.comm(), items);
}

/// Combines `map(index)` over [0, count) of all ranks. `T{}` must be the identity unless one is
/// given.
template <class Map, class Combine = std::plus<>, class T = std::invoke_result_t<Map, std::size_t>>
T reduce_items(const Engine& engine, std::size_t count, const Map& map, const Combine& combine = {},
               const T& identity = {}) {
  const auto reduce_range = [&](std::size_t begin, std::size_t end) {
    T total = identity;
    for (std::size_t index = begin; index < end; ++index) total = combine(total, map(index));
    return total;
  };
  return reduce_ranks(engine, engine.pool().parallel_reduce(count, identity, reduce_range, combine),
                      combine);
}

/// reduce_items() over the owned vertices.
template <class Map, class Combine = std::plus<>, class T = std::invoke_result_t<Map, LocalId>>
T reduce_vertices(const Engine& engine, const Map& map, const Combine& combine = {},
                  const T& identity = {}) {
  return reduce_items(engine, engine.fragment().owned_count, map, combine, identity);
}

/// The first `k` in the order of `less` of the items that `get_item(index)`, a std::optional<T>,
/// gives for [0, count) on all ranks. Every rank receives `k` items from each, so `k` is small.
template <class T, class GetItem, class Less = std::less<>>
std::vector<T> select_top_k(RankContext& context, std::size_t count, std::size_t k,
                            const GetItem& get_item, const Less& less = {}) {
  const auto insert_item = [&](std::vector<T>& best, const T& item) {
    if (best.size() == k && (k == 0 || !less(item, best.back()))) return;
    best.insert(std::upper_bound(best.begin(), best.end(), item, less), item);
    if (best.size() > k) best.pop_back();
  };
  const auto select_from = [&](std::span<const T> items) {
    std::vector<T> best;
    for (const T& item : items) insert_item(best, item);
    return best;
  };
  const Array<T> candidates =
      collect_items<T>(context.pool, count, 4 * kArrayGrain,
                       [&](std::size_t begin, std::size_t end, std::vector<T>& best) {
                         for (std::size_t index = begin; index < end; ++index) {
                           if (const std::optional<T> item = get_item(index))
                             insert_item(best, *item);
                         }
                       });
  return select_from(all_gather<T>(context.comm, select_from(candidates.span())));
}

}  // namespace hubwire
