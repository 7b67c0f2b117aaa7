#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {

/// Assigns each vertex to a cluster, and keeps each cluster's total vertex weight on every rank
/// that has an owned vertex or a ghost in it.
///
/// A cluster is named after a vertex, its founder, which need not be a member; the founder's owner
/// holds the total and sends changes to the ranks that subscribed. On a rank, a cluster's index is
/// the founder's local id, or a later number if the founder is not local.
class VertexClustering {
 public:
  using Index = std::uint32_t;

  struct Cluster {
    std::int64_t weight;
    /// A hash of the founder's global id, which is the same on any ranks. Distinct for ids below
    /// 2^32.
    std::uint32_t priority;
    /// The index of the enclosing cluster in the parent clustering, if there is one.
    Index parent;
  };
  struct Founder {
    GlobalId id;
    GhostAddress address;
  };
  struct Move {
    LocalId vertex;
    Index cluster;
  };

  /// Starts with each vertex alone in the cluster that it founds. `vertex_weights` is indexed by
  /// local id and must outlive this object. With a `parent`, moves must stay within its clusters.
  VertexClustering(const Engine& engine, const Array<std::int64_t>& vertex_weights,
                   std::uint64_t seed, const VertexClustering* parent = nullptr);

  /// Indexed by local id.
  const Array<Index>& get_assignment() const { return assignment_; }
  std::span<const Cluster> get_clusters() const { return clusters_.span().first(cluster_count_); }
  Founder get_founder(Index cluster) const;
  /// The founder's global id for each owned vertex.
  Array<GlobalId> get_labels() const;

  /// Moves distinct owned vertices. Collective.
  void apply_moves(std::span<const Move> moves);
  /// Puts the owned vertices with equal `labels` in one cluster, whose founder is the member with
  /// the smallest id. Collective.
  void assign_labels(std::span<const GlobalId> labels);

 private:
  /// To a founder's owner: a change of weight, or else a subscription.
  struct OwnerMessage {
    std::int64_t weight_change;
    LocalId founder;
    Index subscriber_index;
  };
  struct Subscription {
    LocalId founder;
    Index subscriber_index;
    std::int32_t rank;
  };
  static constexpr Index kNoIndex = UINT32_MAX;

  std::uint32_t hash_priority(GlobalId id) const;
  Index find_cluster(const Founder& founder) const;
  /// The index of each `get_founder(i)`, whose cluster is added if it is new. `get_member(i)` is a
  /// local vertex in its parent cluster.
  template <class GetFounder, class GetMember>
  Array<Index> resolve_clusters(std::size_t count, const GetFounder& get_founder,
                                const GetMember& get_member);
  void add_weight(Index cluster, std::int64_t weight_change, bool is_concurrent);
  void update_ghost_assignment(std::span<const Move> moves);
  void send_weight_changes(std::span<const Move> moves, std::span<const Index> old_clusters);
  void send_weights_to_subscribers();

  const Engine& engine_;
  const Array<std::int64_t>& vertex_weights_;
  std::uint64_t seed_;
  VertexArray<Index> assignment_;
  Array<Cluster> clusters_;
  Index cluster_count_;

  // The rest is used only with several ranks.
  /// The founder of each local vertex's cluster, when that last changed.
  VertexArray<Founder> changed_founders_;
  /// For the clusters from index local_count() on.
  std::vector<Founder> remote_founders_;
  absl::flat_hash_map<GlobalId, Index> remote_indices_;
  /// The clusters from this index on have yet to subscribe.
  Index subscribed_end_;
  std::vector<Subscription> subscriptions_;
  /// Indexed by owned founder: the subscribers lack the current weight.
  Array<std::uint8_t> is_dirty_;
};

}  // namespace hubwire
