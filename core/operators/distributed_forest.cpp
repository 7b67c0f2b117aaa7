#include "core/operators/distributed_forest.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// A bijection. Roots hook in this order, so that no order of ids builds deep trees.
std::uint64_t hash_node(NodeId node) { return mix_hash(node); }

/// Direct-mapped caches of this size remove most duplicates from a chunk, so that the owner of a
/// large tree's root gets a message per chunk rather than per edge.
constexpr std::size_t kNodeCacheSize = 512;
constexpr NodeId kNoNode = ~NodeId{0};

using EdgeCache = std::array<Edge<NodeId>, kNodeCacheSize>;

}  // namespace

void compress_paths(const Engine& engine, Array<NodeId>& parents,
                    std::span<const LocalId> vertices) {
  Array<LocalId> moved;
  do {
    const Array<NodeId> previous = tabulate_array(
        engine.pool(), vertices.size(), [&](std::size_t i) { return parents[vertices[i]]; });
    const Array<NodeId> next = gather_node_values<NodeId>(engine, previous.span(), parents.data());
    moved = collect_items<LocalId>(
        engine.pool(), vertices.size(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, std::vector<LocalId>& items) {
          for (std::size_t i = begin; i < end; ++i) {
            if (next[i] == previous[i]) continue;
            parents[vertices[i]] = next[i];
            items.push_back(vertices[i]);
          }
        });
    vertices = moved.span();
  } while (all_max(engine.comm(), !vertices.empty()));
}

void DistributedForest::allocate_parents() {
  parents_ = Array<NodeId>(engine_.fragment().owned_count);
  const NodeId first = make_node_id(engine_.comm().rank(), 0);
  engine_.pool().parallel_for(
      parents_.size(),
      [parents = parents_.data(), first](std::size_t vertex) { parents[vertex] = first + vertex; });
}

/// A root that neither hooks nor is hooked to has only lower neighbors in the next step, so the
/// number of roots with an edge halves every two steps.
void DistributedForest::unite_roots(Array<Edge<NodeId>> edges) {
  constexpr std::uint64_t kMaxReplicatedEdges = 2048;
  while (const std::uint64_t edge_count = all_reduce(engine_.comm(), edges.size())) {
    if (union_step_count_++ == 0) allocate_parents();
    engine_.edges_examined += edges.size();
    engine_.end_round();
    was_replicated_ = edge_count <= kMaxReplicatedEdges;
    if (was_replicated_) {
      unite_replicated(all_gather<Edge<NodeId>>(engine_.comm(), edges.span()));
      break;
    }
    const Array<LocalId> hooked = hook_roots(edges.span());
    compress_paths(engine_, parents_, hooked.span());
    children_.insert(children_.end(), hooked.begin(), hooked.end());
    edges = contract_edges(edges.span());
  }
  if (union_step_count_ > 1) compress_paths(engine_, parents_, children_);
}

void DistributedForest::unite_replicated(std::span<const Edge<NodeId>> edges) {
  absl::flat_hash_map<NodeId, NodeId> parents;
  for (const auto [source, target] : edges) {
    parents[source] = source;
    parents[target] = target;
  }
  const auto find_root = [&](NodeId node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  };
  for (const auto [source, target] : edges) {
    const auto [lower, higher] = std::minmax({find_root(source), find_root(target)});
    parents[higher] = lower;
  }
  replicated_vertices_.clear();
  for (const auto& [node, parent] : parents) {
    if (get_node_rank(node) != engine_.comm().rank()) continue;
    validate_owned(get_node_vertex(node), parents_.size());
    replicated_vertices_.push_back(get_node_vertex(node));
    if (parent != node) children_.push_back(get_node_vertex(node));
  }
  for (const LocalId vertex : replicated_vertices_) parents_[vertex] = find_root(parents_[vertex]);
}

/// Hooks each root to its lowest neighbor, if that is lower than itself, and returns those hooked.
Array<LocalId> DistributedForest::hook_roots(std::span<const Edge<NodeId>> edges) {
  using Hook = VertexMessage<NodeId>;
  const auto hooks = shuffle_items<Hook>(
      engine_.context, edges.size(), kGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<Hook>& writer) {
        EdgeCache sent;
        sent.fill({kNoNode, kNoNode});
        for (auto [child, parent] : edges.subspan(begin, end - begin)) {
          if (hash_node(child) < hash_node(parent)) std::swap(child, parent);
          Edge<NodeId>& earlier = sent[pick_below(kNodeCacheSize, hash_node(child))];
          if (earlier.source == child && hash_node(earlier.target) <= hash_node(parent)) continue;
          earlier = {child, parent};
          writer.emit(get_node_rank(child), {get_node_vertex(child), parent});
        }
      });
  const int own_rank = engine_.comm().rank();
  return collect_items<LocalId>(
      engine_.pool(), hooks.size(), kGrain,
      [&](std::size_t begin, std::size_t end, std::vector<LocalId>& hooked) {
        for (const Hook hook : hooks.span().subspan(begin, end - begin)) {
          const LocalId vertex = hook.vertex;
          validate_owned(vertex, parents_.size());
          const std::atomic_ref parent(parents_[vertex]);
          NodeId previous = parent.load(std::memory_order_relaxed);
          while (hash_node(hook.state) < hash_node(previous)) {
            if (!parent.compare_exchange_weak(previous, hook.state, std::memory_order_relaxed)) {
              continue;
            }
            if (previous == make_node_id(own_rank, vertex)) hooked.push_back(vertex);
            break;
          }
        }
      });
}

/// Replaces endpoints by their parents, and drops self-loops and most duplicates.
Array<Edge<NodeId>> DistributedForest::contract_edges(std::span<const Edge<NodeId>> edges) const {
  static_assert(sizeof(Edge<NodeId>) == 2 * sizeof(NodeId));
  const Array<NodeId> roots = gather_node_values<NodeId>(
      engine_, {reinterpret_cast<const NodeId*>(edges.data()), 2 * edges.size()}, parents_.data());
  return collect_items<Edge<NodeId>>(
      engine_.pool(), edges.size(), kGrain,
      [&](std::size_t begin, std::size_t end, std::vector<Edge<NodeId>>& contracted) {
        EdgeCache seen;
        seen.fill({kNoNode, kNoNode});
        for (std::size_t i = begin; i < end; ++i) {
          const auto [source, target] = std::minmax(roots[2 * i], roots[2 * i + 1]);
          Edge<NodeId>& earlier = seen[pick_below(kNodeCacheSize, mix_hash(source, target))];
          if (source == target || (earlier.source == source && earlier.target == target)) continue;
          earlier = {source, target};
          contracted.push_back(earlier);
        }
      });
}

}  // namespace hubwire
