#include "core/operators/vertex_clustering.hpp"

#include <algorithm>
#include <atomic>

#include "core/operators/reduce_by_key.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/vertex_flags.hpp"

namespace hubwire {

VertexClustering::VertexClustering(const Engine& engine, const Array<std::int64_t>& vertex_weights,
                                   std::uint64_t seed, const VertexClustering* parent)
    : engine_(engine),
      vertex_weights_(vertex_weights),
      seed_(seed),
      assignment_(engine),
      clusters_(assignment_.size()),
      cluster_count_(assignment_.size()),
      subscribed_end_(engine.fragment().owned_count) {
  engine.pool().parallel_for(cluster_count_, [&](LocalId vertex) {
    assignment_[vertex] = vertex;
    clusters_[vertex] = {vertex_weights[vertex],
                         hash_priority(engine.fragment().global_ids[vertex]),
                         parent != nullptr ? parent->assignment_[vertex] : 0};
  });
  if (engine.rank_count() == 1) return;
  changed_founders_ = VertexArray<Founder>(engine);
  is_dirty_ = VertexArray<std::uint8_t>(engine, 0);
}

std::uint32_t VertexClustering::hash_priority(GlobalId id) const {
  // Every step is a bijection of the low 32 bits.
  auto bits = static_cast<std::uint32_t>(id + (mix_hash(id >> 32, seed_ + 1) >> 32));
  bits = (bits ^ bits >> 16) * 0x7feb352dU;
  bits = (bits ^ bits >> 15) * 0x846ca68bU;
  return bits ^ bits >> 16;
}

VertexClustering::Founder VertexClustering::get_founder(Index cluster) const {
  const Fragment& fragment = engine_.fragment();
  if (cluster >= fragment.local_count()) return remote_founders_[cluster - fragment.local_count()];
  return {fragment.global_ids[cluster],
          cluster < fragment.owned_count
              ? GhostAddress{engine_.rank(), cluster}
              : fragment.ghost_addresses[cluster - fragment.owned_count]};
}

Array<GlobalId> VertexClustering::get_labels() const {
  const Fragment& fragment = engine_.fragment();
  return tabulate_array(engine_.pool(), fragment.owned_count, [&](std::size_t vertex) {
    const Index cluster = assignment_[vertex];
    return cluster < fragment.local_count() ? fragment.global_ids[cluster]
                                            : get_founder(cluster).id;
  });
}

VertexClustering::Index VertexClustering::find_cluster(const Founder& founder) const {
  if (founder.address.rank == engine_.rank()) return founder.address.vertex;
  const Fragment& fragment = engine_.fragment();
  // A rank's ghosts are in their owner's order.
  const std::span<const LocalId> ghosts = fragment.links.ghosts[founder.address.rank];
  const auto ghost = std::ranges::lower_bound(
      ghosts, founder.address.vertex, {},
      [&](LocalId other) { return fragment.ghost_addresses[other - fragment.owned_count].vertex; });
  if (ghost != ghosts.end() && fragment.global_ids[*ghost] == founder.id) return *ghost;
  const auto remote = remote_indices_.find(founder.id);
  return remote == remote_indices_.end() ? kNoIndex : remote->second;
}

template <class GetFounder, class GetMember>
Array<VertexClustering::Index> VertexClustering::resolve_clusters(std::size_t count,
                                                                  const GetFounder& get_founder,
                                                                  const GetMember& get_member) {
  Array<Index> indices(count);
  const Array<std::size_t> unknown = collect_items<std::size_t>(
      engine_.pool(), count, 4096, [&](std::size_t begin, std::size_t end, auto& items) {
        for (std::size_t i = begin; i < end; ++i) {
          indices[i] = find_cluster(get_founder(i));
          if (indices[i] == kNoIndex) items.push_back(i);
        }
      });
  if (cluster_count_ + unknown.size() > clusters_.size()) {
    Array<Cluster> larger(
        checked_cast<Index>(3 * (cluster_count_ + unknown.size()) / 2, "clusters"));
    engine_.pool().parallel_for(cluster_count_, [&](std::size_t i) { larger[i] = clusters_[i]; });
    clusters_ = std::move(larger);
  }
  for (const std::size_t i : unknown) {
    const Founder founder = get_founder(i);
    const auto [entry, is_new] = remote_indices_.try_emplace(founder.id, cluster_count_);
    indices[i] = entry->second;
    if (!is_new) continue;
    remote_founders_.push_back(founder);
    clusters_[cluster_count_++] = {0, hash_priority(founder.id), clusters_[get_member(i)].parent};
  }
  return indices;
}

void VertexClustering::add_weight(Index cluster, std::int64_t weight_change, bool is_concurrent) {
  if (is_concurrent) {
    std::atomic_ref(clusters_[cluster].weight).fetch_add(weight_change, std::memory_order_relaxed);
  } else {
    clusters_[cluster].weight += weight_change;
  }
  if (!is_dirty_.empty()) set_flag(is_dirty_[cluster]);
}

void VertexClustering::apply_moves(std::span<const Move> moves) {
  constexpr std::size_t kGrain = 4096;
  constexpr std::size_t kPrefetchDistance = 16;
  if (reduce_ranks(engine_, moves.size()) == 0) return;
  const LocalId owned_count = engine_.fragment().owned_count;
  const bool is_concurrent = moves.size() > kGrain && engine_.pool().size() > 1;
  Array<Index> old_clusters(moves.size());
  engine_.pool().parallel_for_ranges(
      moves.size(), kGrain, [&](std::size_t begin, std::size_t end, int) {
        for (std::size_t i = begin; i < end; ++i) {
          old_clusters[i] = std::exchange(assignment_[moves[i].vertex], moves[i].cluster);
          __builtin_prefetch(&vertex_weights_[moves[i].vertex]);
        }
        for (std::size_t i = begin; i < end; ++i) {
          const std::size_t later = std::min(i + kPrefetchDistance, end - 1);
          __builtin_prefetch(&clusters_[old_clusters[later]], 1);
          __builtin_prefetch(&clusters_[moves[later].cluster], 1);
          const std::int64_t weight = vertex_weights_[moves[i].vertex];
          if (old_clusters[i] < owned_count) add_weight(old_clusters[i], -weight, is_concurrent);
          if (moves[i].cluster < owned_count) add_weight(moves[i].cluster, weight, is_concurrent);
        }
      });
  if (engine_.rank_count() == 1) return;
  update_ghost_assignment(moves);
  send_weight_changes(moves, old_clusters.span());
  send_weights_to_subscribers();
}

void VertexClustering::update_ghost_assignment(std::span<const Move> moves) {
  Frontier moved(tabulate_array(engine_.pool(), moves.size(), [&](std::size_t i) {
    changed_founders_[moves[i].vertex] = get_founder(moves[i].cluster);
    return moves[i].vertex;
  }));
  const Array<LocalId> ghosts = update_ghosts(engine_, changed_founders_, moved);
  const Array<Index> indices = resolve_clusters(
      ghosts.size(), [&](std::size_t i) { return changed_founders_[ghosts[i]]; },
      [&](std::size_t i) { return ghosts[i]; });
  engine_.pool().parallel_for(ghosts.size(),
                              [&](std::size_t i) { assignment_[ghosts[i]] = indices[i]; });
}

void VertexClustering::send_weight_changes(std::span<const Move> moves,
                                           std::span<const Index> old_clusters) {
  const LocalId owned_count = engine_.fragment().owned_count;
  const Index first_new = std::exchange(subscribed_end_, cluster_count_);
  const auto emit_messages = [&](std::size_t begin, std::size_t end,
                                 ShuffleWriter<OwnerMessage>& writer) {
    const auto emit = [&](Index cluster, std::int64_t weight_change, Index subscriber_index) {
      if (cluster < owned_count) return;
      const GhostAddress address = get_founder(cluster).address;
      writer.emit(address.rank, {weight_change, address.vertex, subscriber_index});
    };
    for (std::size_t i = begin; i < end; ++i) {
      if (i < moves.size()) {
        emit(old_clusters[i], -vertex_weights_[moves[i].vertex], kNoIndex);
        emit(moves[i].cluster, vertex_weights_[moves[i].vertex], kNoIndex);
      } else {
        const auto cluster = static_cast<Index>(first_new + i - moves.size());
        emit(cluster, 0, cluster);
      }
    }
  };
  const ShuffleResult<OwnerMessage> messages = shuffle_items_with_offsets<OwnerMessage>(
      engine_.context, moves.size() + cluster_count_ - first_new, kArrayGrain, emit_messages);
  const bool is_concurrent = messages.items.size() > kArrayGrain && engine_.pool().size() > 1;
  const Array<Subscription> added = collect_items<Subscription>(
      engine_.pool(), messages.items.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<Subscription>& items) {
        std::int32_t sender = 0;
        for (std::size_t i = begin; i < end; ++i) {
          const OwnerMessage& message = messages.items[i];
          add_weight(message.founder, message.weight_change, is_concurrent);
          while (i >= messages.sender_offsets[sender + 1]) ++sender;
          if (message.subscriber_index == kNoIndex) continue;
          items.push_back({message.founder, message.subscriber_index, sender});
        }
      });
  subscriptions_.insert(subscriptions_.end(), added.begin(), added.end());
}

void VertexClustering::send_weights_to_subscribers() {
  struct WeightUpdate {
    std::int64_t weight;
    Index cluster;
  };
  const Array<WeightUpdate> updates = shuffle_items<WeightUpdate>(
      engine_.context, subscriptions_.size(), 4 * kArrayGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<WeightUpdate>& writer) {
        for (const Subscription& subscription :
             std::span(subscriptions_).subspan(begin, end - begin)) {
          if (is_dirty_[subscription.founder] == 0) continue;
          writer.emit(subscription.rank,
                      {clusters_[subscription.founder].weight, subscription.subscriber_index});
        }
      });
  fill_array<std::uint8_t>(engine_.pool(), is_dirty_.span(), 0);
  engine_.pool().parallel_for(updates.size(), [&](std::size_t i) {
    clusters_[updates[i].cluster].weight = updates[i].weight;
  });
}

void VertexClustering::assign_labels(std::span<const GlobalId> labels) {
  const auto founders_by_label = reduce_by_key<GlobalId, Founder>(
      engine_.context, labels.size(),
      [&](std::size_t vertex, const auto& emit) { emit(labels[vertex], get_founder(vertex)); },
      [](const Founder& a, const Founder& b) { return a.id < b.id ? a : b; });
  const Array<Founder> founders = founders_by_label.gather_values(engine_.context, labels);
  const Array<Index> indices = resolve_clusters(
      labels.size(), [&](std::size_t vertex) { return founders[vertex]; }, std::identity());
  const Array<Move> moves =
      collect_items<Move>(engine_.pool(), labels.size(), kArrayGrain,
                          [&](std::size_t begin, std::size_t end, std::vector<Move>& items) {
                            for (LocalId vertex = begin; vertex < end; ++vertex) {
                              if (indices[vertex] != assignment_[vertex])
                                items.push_back({vertex, indices[vertex]});
                            }
                          });
  apply_moves(moves.span());
}

}  // namespace hubwire
