#include "partition/multilevel/clustering.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>
#include <vector>

#include "partition/multilevel/arc_weight_accumulator.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {
namespace {

std::uint64_t get_combined_load(const Load& load) { return load.stored + load.summed; }

/// Keeps an arc below 1/16 of its vertex's `total_weight` with a proportional probability, and
/// raises its weight to compensate; returns 0 for a dropped arc. Otherwise the arc count of a graph
/// with little community structure would hardly fall from level to level.
std::uint32_t sparsify_arc(std::uint64_t weight, std::uint64_t total_weight, std::uint64_t hash) {
  constexpr std::uint64_t kExpectedArcCount = 16;
  const std::uint64_t threshold =
      std::min<std::uint64_t>(total_weight / kExpectedArcCount, UINT32_MAX);
  if (weight >= threshold) return std::min<std::uint64_t>(weight, UINT32_MAX);
  return pick_below(threshold, hash) < weight ? threshold : 0;
}

/// Vertices send join requests and leaders accept them, in a few synchronous rounds, so that the
/// result does not depend on threads or timing. A vertex that has joined or been joined is final.
class ClusterFinder {
 public:
  ClusterFinder(const CoarseGraph& graph, const ClusteringOptions& options, RankContext& context)
      : graph_(graph),
        options_(options),
        load_shift_(static_cast<int>(std::bit_width(options.max_load >> 16))),
        context_(context),
        pool_(context.pool),
        accumulators_(pool_.size()),
        memberships_(graph.local_count()),
        loads_(tabulate_array(pool_, graph.held_count(),
                              [&](std::size_t i) { return graph.loads[i]; })),
        offsets_(make_filled_array<std::uint64_t>(pool_, graph.held_count(), 0)),
        states_(make_filled_array(pool_, graph.held_count(), State::singleton)),
        preferred_clusters_(make_filled_array(pool_, graph.held_count(), kNoVertex)) {
    pool_.parallel_for(graph.held_count(),
                       [&](std::size_t vertex) { memberships_[vertex] = make_membership(vertex); });
  }

  void run_round(int round) {
    graph_.update_ghosts(memberships_, context_);
    const Array<JoinReply> replies = answer_requests(graph_.shuffle_from_vertices<JoinRequest>(
        memberships_, context_, [&](LocalId vertex, ShuffleWriter<JoinRequest>& writer) {
          request_join(vertex, round, writer);
        }));
    pool_.parallel_for(replies.size(), [&](std::size_t i) { apply_join(replies[i]); });
  }

  /// Groups the singletons that prefer the same full cluster, and isolated vertices by their part.
  void group_singletons() {
    // Bounds the serial work for one key.
    constexpr std::size_t kMaxRunLength = 4096;
    struct Singleton {
      std::uint64_t key;
      LocalId vertex;
    };
    const auto collect = [&](std::size_t begin, std::size_t end, std::vector<Singleton>& items) {
      for (LocalId vertex = begin; vertex < end; ++vertex) {
        if (states_[vertex] == State::clustered) continue;
        const std::uint64_t key = options_.should_force_grouping ? 0
                                  : graph_[vertex].empty()
                                      ? graph_.distribution.total() + graph_.parts[vertex]
                                      : preferred_clusters_[vertex];
        if (key != kNoVertex) items.push_back({key, vertex});
      }
    };
    auto singletons = collect_items<Singleton>(pool_, graph_.held_count(), kArrayGrain, collect);
    radix_sort_array(pool_, singletons, [](const Singleton& singleton) { return singleton.key; });
    pool_.parallel_for_ranges(
        singletons.size(), kMaxRunLength, [&](std::size_t begin, std::size_t end, int) {
          Singleton leader = singletons[begin];
          for (const Singleton next : singletons.span().subspan(begin + 1, end - begin - 1)) {
            if (next.key == leader.key && has_capacity(leader.vertex, loads_[next.vertex])) {
              apply_join(accept_member(leader.vertex, next.vertex, loads_[next.vertex]));
            } else {
              leader = next;
            }
          }
        });
  }

  Clustering finish() {
    const auto leader_ids = tabulate_array(pool_, graph_.held_count(), [&](std::size_t vertex) {
      return std::uint64_t{memberships_[vertex].leader};
    });
    Clustering clustering{
        .leader_plan = GatherScatterPlan(graph_.distribution, leader_ids.span(), context_),
        .offsets = std::move(offsets_),
        .leaders = select_indices<LocalId>(pool_, leader_ids.size(), [&](std::size_t vertex) {
          return leader_ids[vertex] == graph_.first_id + vertex;
        })};
    clustering.loads = tabulate_array(pool_, clustering.leaders.size(),
                                      [&](std::size_t i) { return loads_[clustering.leaders[i]]; });
    return clustering;
  }

 private:
  enum class State : std::uint8_t { singleton, requesting, clustered };

  /// One word, because it is sent to every ghost in every round.
  struct Membership {
    std::uint64_t leader : 48;
    /// The cluster's combined load when this vertex joined, shifted right by `load_shift_`.
    std::uint64_t load : 16;
  };
  struct JoinRequest {
    Load load;
    LocalId leader;
    LocalId vertex;
    std::int32_t rank;
    float weight_per_load;
  };
  struct JoinReply {
    Membership membership;
    std::uint64_t offset;
    std::uint64_t vertex;
  };

  void request_join(LocalId vertex, int round, ShuffleWriter<JoinRequest>& writer) {
    if (states_[vertex] == State::clustered) return;
    states_[vertex] = State::singleton;
    // Only a vertex that sends no request in this round can be joined.
    if (pick_below(6, mix_hash(graph_.first_id + vertex, round)) >= (round == 0 ? 2 : 3)) return;

    const std::uint64_t own_load = get_combined_load(loads_[vertex]);
    const auto get_leader = [&](LocalId neighbor) -> std::uint64_t {
      return memberships_[neighbor].leader;
    };
    ArcWeightAccumulator::Total preferred{.key = kNoVertex};
    ArcWeightAccumulator::Total best{};
    std::uint64_t best_load = 0;
    for (const auto& total :
         accumulators_[writer.get_thread_index()].sum_by_key(graph_[vertex], get_leader)) {
      if (total.weight > preferred.weight) preferred = total;
      if (total.weight < best.weight) continue;
      const std::uint64_t load =
          own_load + (std::uint64_t{memberships_[total.neighbor].load} << load_shift_);
      if (load <= options_.max_load && (total.weight > best.weight || load < best_load)) {
        best = total;
        best_load = load;
      }
    }
    preferred_clusters_[vertex] = preferred.key;
    // Joining a much weaker second choice would merge unrelated communities.
    if (3 * best.weight <= preferred.weight) return;
    states_[vertex] = State::requesting;
    const int rank = graph_.distribution.find_rank(best.key);
    writer.emit(
        rank,
        {loads_[vertex], static_cast<LocalId>(best.key - graph_.distribution.start(rank)), vertex,
         context_.comm.rank(), static_cast<float>(best.weight) / static_cast<float>(own_load)});
  }

  Array<JoinReply> answer_requests(Array<JoinRequest> requests) {
    radix_sort_array(pool_, requests, [](const JoinRequest& request) { return request.leader; });
    // The index of each leader's first request, and then the end.
    const auto firsts =
        select_indices<std::uint64_t>(pool_, requests.size() + 1, [&](std::size_t i) {
          return i == 0 || i == requests.size() || requests[i].leader != requests[i - 1].leader;
        });
    const auto answer = [&](std::size_t begin, std::size_t end, ShuffleWriter<JoinReply>& writer) {
      for (std::size_t group = begin; group < end; ++group) {
        const std::span candidates(requests.data() + firsts[group],
                                   requests.data() + firsts[group + 1]);
        const LocalId leader = candidates.front().leader;
        if (states_[leader] == State::requesting) continue;
        std::sort(candidates.begin(), candidates.end(),
                  [](const JoinRequest& a, const JoinRequest& b) {
                    return std::tie(b.weight_per_load, a.rank, a.vertex) <
                           std::tie(a.weight_per_load, b.rank, b.vertex);
                  });
        for (const JoinRequest& request : candidates) {
          if (!has_capacity(leader, request.load)) continue;
          writer.emit(request.rank, accept_member(leader, request.vertex, request.load));
        }
      }
    };
    return shuffle_items<JoinReply>(context_, firsts.size() - 1, 2048, answer);
  }

  Membership make_membership(LocalId leader) const {
    return {graph_.first_id + leader,
            std::min(get_combined_load(loads_[leader]), options_.max_load) >> load_shift_};
  }

  bool has_capacity(LocalId leader, const Load& load) const {
    return get_combined_load(loads_[leader] + load) <= options_.max_load;
  }

  JoinReply accept_member(LocalId leader, LocalId vertex, const Load& load) {
    const std::uint64_t offset = loads_[leader].stored;
    loads_[leader] += load;
    states_[leader] = State::clustered;
    memberships_[leader] = make_membership(leader);
    return {memberships_[leader], offset, vertex};
  }

  void apply_join(const JoinReply& reply) {
    memberships_[reply.vertex] = reply.membership;
    offsets_[reply.vertex] = reply.offset;
    states_[reply.vertex] = State::clustered;
  }

  const CoarseGraph& graph_;
  ClusteringOptions options_;
  int load_shift_;
  RankContext& context_;
  ThreadPool& pool_;
  std::vector<ArcWeightAccumulator> accumulators_;
  /// Indexed by local vertex.
  Array<Membership> memberships_;
  // Indexed by held vertex. A leader's load is its cluster's.
  Array<Load> loads_;
  Array<std::uint64_t> offsets_;
  Array<State> states_;
  /// The cluster to which the vertex has the most weight, whether or not it could join.
  Array<std::uint64_t> preferred_clusters_;
};

Array<CoarseArc> shuffle_cluster_arcs(const CoarseGraph& graph, const Clustering& clustering,
                                      const BlockDistribution& distribution, RankContext& context) {
  const std::uint64_t first_id = distribution.start(context.comm.rank());
  const auto own_ids = tabulate_array(context.pool, clustering.leaders.size(),
                                      [first_id](std::size_t i) { return first_id + i; });
  const auto cluster_ids =
      graph.extend_to_ghosts(clustering.project_to_fine_level(own_ids, context), context);
  std::vector<ArcWeightAccumulator> accumulators(context.pool.size());
  const auto emit_arcs = [&](LocalId vertex, ShuffleWriter<CoarseArc>& writer) {
    const auto totals = accumulators[writer.get_thread_index()].sum_by_key(
        graph[vertex], [&](LocalId neighbor) { return cluster_ids[neighbor]; });
    std::uint64_t total_weight = 0;
    for (const auto& total : totals) total_weight += total.weight;
    for (const auto& total : totals) {
      if (total.key == cluster_ids[vertex]) continue;
      const std::uint32_t weight =
          sparsify_arc(total.weight, total_weight, mix_hash(graph.first_id + vertex, total.key));
      if (weight > 0) emit_coarse_arc(writer, distribution, cluster_ids[vertex], total.key, weight);
    }
  };
  return graph.shuffle_from_vertices<CoarseArc>(cluster_ids, context, emit_arcs);
}

}  // namespace

Clustering find_clusters(const CoarseGraph& graph, const ClusteringOptions& options,
                         RankContext& context) {
  constexpr int kRoundCount = 4;
  ClusterFinder finder(graph, options, context);
  for (int round = 0; round < kRoundCount; ++round) finder.run_round(round);
  finder.group_singletons();
  return finder.finish();
}

CoarseGraph contract_clusters(const CoarseGraph& graph, const Clustering& clustering,
                              RankContext& context) {
  const BlockDistribution distribution(clustering.leaders.size(), context.comm);
  CoarseGraph coarse(distribution, shuffle_cluster_arcs(graph, clustering, distribution, context),
                     context);
  coarse.loads = clustering.loads.share();
  coarse.parts = tabulate_array(context.pool, coarse.held_count(),
                                [&](std::size_t i) { return graph.parts[clustering.leaders[i]]; });
  return coarse;
}

}  // namespace hubwire
