#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "core/engine.hpp"
#include "core/operators/frontier.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

/// A value for each local vertex: the owned vertices, then the ghosts.
template <class T>
class VertexArray : public Array<T> {
 public:
  VertexArray() = default;
  /// Uninitialised.
  explicit VertexArray(const Engine& engine) : Array<T>(engine.fragment().local_count()) {}
  VertexArray(const Engine& engine, const T& value) : VertexArray(engine) {
    fill_array(engine.pool(), this->span(), value);
  }
};

/// Calls `visit(vertex)` for each owned vertex, in parallel.
template <class Visit>
void for_each_vertex(const Engine& engine, const Visit& visit) {
  engine.pool().parallel_for(engine.fragment().owned_count, visit);
}

/// Copies the owned vertices' values to their ghosts. Collective.
template <class T>
void update_ghosts(const Engine& engine, Array<T>& values) {
  update_ghosts(engine.context, engine.fragment().links, values.data());
}

/// Copies only the values of the `changed` vertices, and returns the updated ghosts. Collective.
template <class T>
Array<LocalId> update_ghosts(const Engine& engine, Array<T>& values, Frontier& changed) {
  if (engine.rank_count() == 1) return {};
  struct Update {
    T value;
    /// The index in the sender's list for this rank.
    std::uint32_t position;
  };
  const HaloExchangePlan& plan = engine.fragment().links;
  const std::span<const LocalId> list = changed.get_list(engine);
  // A binary search in each rank's list beats a scan of all lists only for a small frontier.
  const bool is_sparse = 32 * list.size() * engine.rank_count() < plan.owned.vertices.size();
  const Bitmap* const bitmap = is_sparse ? nullptr : &changed.get_bitmap(engine);
  const auto emit_sparse = [&](std::size_t begin, std::size_t end, ShuffleWriter<Update>& writer) {
    for (int rank = 0; rank < engine.rank_count(); ++rank) {
      const std::span<const LocalId> linked = plan.owned[rank];
      for (const LocalId vertex : list.subspan(begin, end - begin)) {
        const std::uint32_t position = std::ranges::lower_bound(linked, vertex) - linked.begin();
        if (position == linked.size() || linked[position] != vertex) continue;
        writer.emit(rank, {values[vertex], position});
      }
    }
  };
  const auto emit_dense = [&](std::size_t begin, std::size_t end, ShuffleWriter<Update>& writer) {
    int rank = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const LocalId vertex = plan.owned.vertices[i];
      if (!bitmap->test(vertex)) continue;
      while (i >= plan.owned.starts[rank + 1]) ++rank;
      writer.emit(rank, {values[vertex], static_cast<std::uint32_t>(i - plan.owned.starts[rank])});
    }
  };
  const ShuffleResult<Update> updates =
      is_sparse ? shuffle_items_with_offsets<Update>(engine.context, list.size(), 1024, emit_sparse)
                : shuffle_items_with_offsets<Update>(engine.context, plan.owned.vertices.size(),
                                                     kArrayGrain, emit_dense);
  return tabulate_array(engine.pool(), updates.items.size(), [&](std::size_t i) {
    const auto& offsets = updates.sender_offsets;
    const int sender = std::ranges::upper_bound(offsets, i) - offsets.begin() - 1;
    const LocalId ghost = plan.ghosts[sender][updates.items[i].position];
    values[ghost] = updates.items[i].value;
    return ghost;
  });
}

/// Combines the ghosts' values into their owned vertices' values, in rank order. Collective.
template <class T, class Combine = std::plus<>>
void reduce_ghosts(const Engine& engine, Array<T>& values, const Combine& combine = {}) {
  reduce_ghosts(engine.context, engine.fragment().links, values.data(), combine);
}

/// The values that the owners of `vertices` have for them. Costs a pass over all vertices, and a
/// message for each of `vertices`. Collective.
template <class T>
Array<T> gather_values(const Engine& engine, const Array<T>& values,
                       std::span<const GlobalId> vertices) {
  const Fragment& fragment = engine.fragment();
  const BlockDistribution& distribution = fragment.dictionary.distribution;
  const Array<T> shard = distribution.scatter<T>(
      fragment.owned_ids(), values.span().first(fragment.owned_count), engine.context);
  return distribution.gather<T>(vertices, shard.span(), engine.context);
}

}  // namespace hubwire
