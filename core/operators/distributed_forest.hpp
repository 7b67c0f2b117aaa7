#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "core/operators/gather_deduplicated.hpp"
#include "core/operators/request_values.hpp"
#include "core/program.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

/// Names a vertex on any rank: its owner in the upper half, and its local id there in the lower.
using NodeId = std::uint64_t;

inline NodeId make_node_id(int rank, LocalId vertex) { return NodeId(rank) << 32 | vertex; }
inline int get_node_rank(NodeId node) { return static_cast<int>(node >> 32); }
inline LocalId get_node_vertex(NodeId node) { return static_cast<LocalId>(node); }

/// `values[node]` for each of `nodes`, where each rank's `values` is indexed by owned vertex.
/// Collective.
template <class T>
Array<T> gather_node_values(const Engine& engine, std::span<const NodeId> nodes, const T* values) {
  const auto request = [&,
                        owned_count = engine.fragment().owned_count](std::span<const NodeId> keys) {
    return request_values(engine.context, keys, get_node_rank, [=](NodeId node) {
      validate_owned(get_node_vertex(node), owned_count);
      return values[get_node_vertex(node)];
    });
  };
  return engine.rank_count() == 1 ? request(nodes)
                                  : gather_deduplicated(engine.pool(), nodes, request);
}

/// Pointer jumping, until `parents[v]` is a root for each v of `vertices`. The parents form a
/// forest in which a root is its own parent. Collective.
void compress_paths(const Engine& engine, Array<NodeId>& parents,
                    std::span<const LocalId> vertices);

/// A union-find forest over the owned vertices of all ranks. Trees are joined by hooking and
/// pointer jumping, in a number of rounds that is logarithmic in the vertex count whatever the
/// diameter. All methods but the accessors are collective.
class DistributedForest {
 public:
  /// Every vertex starts as a root.
  explicit DistributedForest(Engine& engine) : engine_(engine) {}

  /// Joins the trees at the endpoints of each edge, which must be roots. Any rank may hold any
  /// edge.
  void unite_roots(Array<Edge<NodeId>> edges);

  NodeId get_root(LocalId vertex) const {
    return parents_.empty() ? make_node_id(engine_.comm().rank(), vertex) : parents_[vertex];
  }

  /// Gives every vertex of a tree the combination of the tree's `values`.
  template <class T, class Combine>
  void all_reduce_trees(T* values, const Combine& combine) const {
    if (union_step_count_ == 0) return;
    if (union_step_count_ == 1 && was_replicated_) return all_reduce_replicated(values, combine);
    const auto partials = shuffle_items<VertexMessage<T>>(
        engine_.context, children_.size(), kGrain,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<VertexMessage<T>>& writer) {
          absl::flat_hash_map<NodeId, T> totals;
          for (const LocalId child : std::span(children_).subspan(begin, end - begin)) {
            const auto [total, is_new] = totals.try_emplace(parents_[child], values[child]);
            if (!is_new) total->second = combine(total->second, values[child]);
          }
          for (const auto& [root, total] : totals) {
            writer.emit(get_node_rank(root), {get_node_vertex(root), total});
          }
        });
    engine_.pool().parallel_for(partials.size(), [&](std::size_t i) {
      validate_owned(partials[i].vertex, parents_.size());
      const T partial = partials[i].state;
      const std::atomic_ref total(values[partials[i].vertex]);
      T previous = total.load(std::memory_order_relaxed);
      while (!total.compare_exchange_weak(previous, combine(previous, partial),
                                          std::memory_order_relaxed)) {
      }
    });
    const Array<NodeId> roots = tabulate_array(
        engine_.pool(), children_.size(), [&](std::size_t i) { return parents_[children_[i]]; });
    const Array<T> totals = gather_node_values<T>(engine_, roots.span(), values);
    engine_.pool().parallel_for(totals.size(),
                                [&](std::size_t i) { values[children_[i]] = totals[i]; });
  }

 private:
  static constexpr std::size_t kGrain = 16384;

  template <class T>
  struct Partial {
    NodeId root;
    T value;
  };

  template <class T, class Combine>
  void all_reduce_replicated(T* values, const Combine& combine) const {
    std::vector<Partial<T>> partials;
    partials.reserve(replicated_vertices_.size());
    for (const LocalId v : replicated_vertices_) partials.push_back({parents_[v], values[v]});
    absl::flat_hash_map<NodeId, T> totals;
    for (const auto& [root, value] : all_gather<Partial<T>>(engine_.comm(), partials)) {
      const auto [total, is_new] = totals.try_emplace(root, value);
      if (!is_new) total->second = combine(total->second, value);
    }
    for (const LocalId v : replicated_vertices_) values[v] = totals.at(parents_[v]);
  }

  void allocate_parents();
  void unite_replicated(std::span<const Edge<NodeId>> edges);
  Array<LocalId> hook_roots(std::span<const Edge<NodeId>> edges);
  Array<Edge<NodeId>> contract_edges(std::span<const Edge<NodeId>> edges) const;

  Engine& engine_;
  /// Indexed by owned vertex, or empty before the first union. Between calls every parent is a
  /// root.
  Array<NodeId> parents_;
  /// The owned vertices that are not roots.
  std::vector<LocalId> children_;
  int union_step_count_ = 0;
  /// Whether the last step had so few edges that every rank got them all, and their endpoints here.
  bool was_replicated_ = false;
  std::vector<LocalId> replicated_vertices_;
};

}  // namespace hubwire
