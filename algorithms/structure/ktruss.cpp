// Each edge's truss number: the largest k such that the edge is in a subgraph whose every edge is
// in k - 2 triangles. This is level-synchronous peeling (Kabir and Madduri's PKT): the edges of
// minimum support are removed together, and each of their triangles decrements its remaining edges
// once. Both replicas of an edge get every decrement, so they enter the frontier in the same round.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/structure/truss_edges.hpp"
#include "core/intersection/intersect_sorted.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/shuffle_lists.hpp"
#include "core/string_checkpoints.hpp"
#include "graph/views/row_ranges.hpp"

namespace hubwire {
namespace {

class TrussPeeling {
 public:
  TrussPeeling(Engine& engine, TrussEdges& edges)
      : engine_(engine),
        pool_(engine.pool()),
        fragment_(engine.fragment()),
        local_ids_(engine.graph.get_oriented_csr(engine.context).local_ids),
        edges_(edges),
        states_(edges.states.data()),
        lists_(edges.build_lists(engine)),
        queue_(edges.states.size()),
        listed_edges_(select_indices<TrussEdgeId>(
            pool_, edges.states.size(), [&](TrussEdgeId edge) { return is_remaining(edge); })),
        remaining_count_(listed_edges_.size()) {
    engine.context.progress.begin("computing", remaining_count_);
  }

  /// Removes the edges of the next truss number. Returns false if none remained. Collective.
  bool peel_level() {
    if (reduce_ranks(engine_, remaining_count_) == 0) return false;
    ++level_;
    if (!enqueue_level()) {
      const auto get_support = [&](std::size_t i) {
        return is_remaining(listed_edges_[i]) ? states_[listed_edges_[i]].support : kNoIndex;
      };
      level_ = reduce_items(engine_, listed_edges_.size(), get_support, Minimum(), kNoIndex);
      enqueue_level();
    }
    while (peel_frontier()) {
      ++engine_.rounds;
      if (4 * remaining_count_ < 3 * listed_edges_.size()) compact_lists();
    }
    engine_.update_timeline();
    return true;
  }

 private:
  static constexpr std::uint32_t kNoIndex = std::numeric_limits<std::uint32_t>::max();

  /// Decrements `edge`, or if there is an `index`, that edge in the list of its source.
  struct Decrement {
    TrussEdgeId edge;
    std::uint32_t index;
  };

  /// What one task produces.
  struct TaskOutput {
    /// Null on one rank.
    ShuffleWriter<Decrement>* writer = nullptr;
    std::vector<TrussEdgeId> next_frontier;
    std::uint64_t examined_count = 0;
    std::vector<std::uint64_t> list_buffer;
  };

  bool is_remaining(TrussEdgeId edge) const {
    return states_[edge].status == TrussStatus::remaining;
  }
  int get_owner(LocalId ghost) const {
    return fragment_.ghost_addresses[ghost - fragment_.owned_count].rank;
  }

  /// Calls `visit(index, TaskOutput&)` for [0, count), and returns the messages to this rank.
  template <class Visit>
  Array<Decrement> run_tasks(std::size_t count, std::size_t grain, const Visit& visit) {
    const auto run_task = [&](std::size_t begin, std::size_t end,
                              ShuffleWriter<Decrement>* writer) {
      TaskOutput output{.writer = writer};
      for (std::size_t i = begin; i < end; ++i) visit(i, output);
      if (output.examined_count > 0) examined_count_ += output.examined_count;
      if (output.next_frontier.empty()) return;
      std::ranges::copy(output.next_frontier,
                        queue_.data() + queue_end_.fetch_add(output.next_frontier.size()));
    };
    if (engine_.rank_count() == 1) {
      pool_.parallel_for_ranges(count, grain, [&](std::size_t begin, std::size_t end, int) {
        run_task(begin, end, nullptr);
      });
      return {};
    }
    return shuffle_items<Decrement>(
        engine_.context, count, grain,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<Decrement>& writer) {
          run_task(begin, end, &writer);
        });
  }

  /// Returns whether any rank has an edge whose support is `level_`.
  bool enqueue_level() {
    run_tasks(listed_edges_.size(), kArrayGrain, [&](std::size_t i, TaskOutput& output) {
      const TrussEdgeId edge = listed_edges_[i];
      if (states_[edge].support == level_ && is_remaining(edge))
        output.next_frontier.push_back(edge);
    });
    return reduce_ranks(engine_, queue_end_ - queue_begin_) > 0;
  }

  bool peel_frontier() {
    struct Counts {
      std::uint64_t frontier;
      std::uint64_t remaining;
    };
    const std::span<const TrussEdgeId> frontier =
        queue_.span().subspan(queue_begin_, queue_end_ - queue_begin_);
    queue_begin_ += frontier.size();
    remaining_count_ -= frontier.size();
    const Counts totals =
        reduce_ranks(engine_, Counts{frontier.size(), remaining_count_}, [](Counts a, Counts b) {
          return Counts{a.frontier + b.frontier, a.remaining + b.remaining};
        });
    if (totals.frontier == 0) return false;
    if (totals.remaining > 0) {
      pool_.parallel_for(frontier.size(), [&](std::size_t i) {
        states_[frontier[i]].status = TrussStatus::frontier;
      });
      if (engine_.rank_count() == 1) {
        run_tasks(
            frontier.size(), choose_grain(frontier.size()),
            [&](std::size_t i, TaskOutput& output) { remove_local_edge(frontier[i], output); });
      } else {
        remove_across_ranks(frontier);
      }
    }
    pool_.parallel_for(frontier.size(), [&](std::size_t i) {
      states_[frontier[i]] = {level_, TrussStatus::removed};
    });
    engine_.edges_examined += examined_count_.exchange(0);
    engine_.context.progress.advance(frontier.size());
    return true;
  }

  /// An edge costs at least `level_`, and a task should outweigh waking a thread.
  std::size_t choose_grain(std::size_t edge_count) const {
    return std::max<std::size_t>(256 / level_ + 4, std::min<std::size_t>(edge_count / 1024, 256));
  }

  void decrement_replica(TrussEdgeId edge, TaskOutput& output) {
    if (std::atomic_ref(states_[edge].support).fetch_sub(1, std::memory_order_relaxed) ==
        level_ + 1) {
      output.next_frontier.push_back(edge);
    }
  }

  void decrement_edge(TrussEdgeId edge, TaskOutput& output) {
    decrement_replica(edge, output);
    if (output.writer == nullptr) return;
    const LocalId last = std::max(edges_.endpoints[edge].source, edges_.endpoints[edge].target);
    if (last < fragment_.owned_count) return;
    output.writer->emit(get_owner(last), {edges_.replica_ids[edge], kNoIndex});
  }

  /// Whether a frontier edge decrements the edge from its `endpoint` to `apex`, which has `status`.
  /// If the triangle's third edge is in the frontier too, the ids choose one of the two.
  bool should_decrement(LocalId endpoint, LocalId apex, TrussStatus status,
                        TrussStatus third_status) const {
    return status == TrussStatus::remaining &&
           (third_status == TrussStatus::remaining ||
            fragment_.global_ids[endpoint] < fragment_.global_ids[apex]);
  }

  /// Stops at the edge's last triangle. Lists start with the hubs, so that is usually early.
  void remove_local_edge(TrussEdgeId edge, TaskOutput& output) {
    struct Match {
      TrussEdgeId first_edge;
      TrussEdgeId second_edge;
      LocalId apex;
    };
    std::size_t triangle_count = states_[edge].support;
    if (triangle_count == 0) return;
    LocalId first = edges_.endpoints[edge].source;
    LocalId second = edges_.endpoints[edge].target;
    if (lists_.sizes[first] > lists_.sizes[second]) std::swap(first, second);
    // Matches wait in a buffer while their states are prefetched.
    std::array<Match, 32> matches;
    std::size_t match_count = 0;
    const auto apply_matches = [&] {
      for (const Match& match : std::span(matches).first(std::exchange(match_count, 0))) {
        const TrussStatus a = states_[match.first_edge].status;
        const TrussStatus b = states_[match.second_edge].status;
        if (a == TrussStatus::removed || b == TrussStatus::removed) continue;
        --triangle_count;
        if (should_decrement(first, match.apex, a, b)) decrement_edge(match.first_edge, output);
        if (should_decrement(second, match.apex, b, a)) decrement_edge(match.second_edge, output);
      }
    };
    const std::span<const LocalId> neighbors = lists_.get_neighbors(first);
    const TrussEdgeId* const first_edges = lists_.get_edges(first);
    const TrussEdgeId* const second_edges = lists_.get_edges(second);
    std::size_t last_index = 0;
    intersect_sorted(neighbors, lists_.get_neighbors(second), [&](std::size_t i, std::size_t j) {
      __builtin_prefetch(states_ + first_edges[i]);
      __builtin_prefetch(states_ + second_edges[j]);
      matches[match_count++] = {first_edges[i], second_edges[j], neighbors[i]};
      if (match_count == std::min(triangle_count, matches.size())) apply_matches();
      last_index = i;
      return triangle_count > 0;
    });
    output.examined_count += last_index + 1;
  }

  /// `items` is the list of the edge's ghost source: global ids, with a TrussStatus in two low
  /// bits.
  void remove_cut_edge(TrussEdgeId edge, std::span<const std::uint64_t> items, TaskOutput& output) {
    const LocalId source = edges_.endpoints[edge].source;
    const LocalId target = edges_.endpoints[edge].target;
    const std::span<const LocalId> neighbors = lists_.get_neighbors(target);
    std::uint32_t triangle_count = states_[edge].support;
    for (std::uint32_t i = 0; i < items.size() && triangle_count > 0; ++i) {
      ++output.examined_count;
      const auto a = static_cast<TrussStatus>(items[i] % 4);
      if (a == TrussStatus::removed) continue;
      const LocalId apex = local_ids_.find(items[i] / 4);
      const auto found = std::ranges::lower_bound(neighbors, apex);
      if (found == neighbors.end() || *found != apex) continue;
      const TrussEdgeId target_edge = lists_.get_edges(target)[found - neighbors.begin()];
      const TrussStatus b = states_[target_edge].status;
      if (b == TrussStatus::removed) continue;
      --triangle_count;
      if (should_decrement(source, apex, a, b)) {
        output.writer->emit(get_owner(source), {edges_.replica_ids[edge], i});
      }
      if (should_decrement(target, apex, b, a)) decrement_edge(target_edge, output);
    }
  }

  /// For each cut edge of `batch`, sends its source's list, the shorter at first, to its target.
  ReceivedLists send_source_lists(std::span<const TrussEdgeId> batch) const {
    const Array<std::uint32_t> cut = select_indices<std::uint32_t>(
        pool_, batch.size(),
        [&](std::size_t i) { return edges_.endpoints[batch[i]].target >= fragment_.owned_count; });
    const Array<ListMessage> messages = tabulate_array(pool_, cut.size(), [&](std::size_t i) {
      const TrussEdgeId edge = batch[cut[i]];
      const Edge<LocalId> endpoints = edges_.endpoints[edge];
      return ListMessage{get_owner(endpoints.target),
                         {edges_.replica_ids[edge], lists_.sizes[endpoints.source]}};
    });
    const auto fill_list = [&](std::size_t index, std::span<std::uint64_t> items) {
      const LocalId source = edges_.endpoints[batch[cut[index]]].source;
      const std::span<const LocalId> neighbors = lists_.get_neighbors(source);
      for (std::size_t i = 0; i < items.size(); ++i) {
        items[i] = 4 * fragment_.global_ids[neighbors[i]] +
                   static_cast<std::uint32_t>(states_[lists_.get_edges(source)[i]].status);
      }
    };
    const int item_bits = static_cast<int>(std::bit_width(fragment_.total_vertices())) + 2;
    return shuffle_lists(engine_.context, messages.span(), item_bits, fill_list);
  }

  void remove_across_ranks(std::span<const TrussEdgeId> frontier) {
    const std::uint64_t max_batch_size = std::max((1 << 24) / engine_.rank_count(), 1 << 18);
    const Array<TrussEdgeId> edges = collect_items<TrussEdgeId>(
        pool_, frontier.size(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, std::vector<TrussEdgeId>& selected) {
          for (const TrussEdgeId edge : frontier.subspan(begin, end - begin)) {
            if (edges_.endpoints[edge].source < fragment_.owned_count &&
                states_[edge].support > 0) {
              selected.push_back(edge);
            }
          }
        });
    const Array<std::uint64_t> offsets = tabulate_offsets(pool_, edges.size(), [&](std::size_t i) {
      return lists_.sizes[edges_.endpoints[edges[i]].source];
    });
    for (std::size_t begin = 0; reduce_ranks(engine_, edges.size() - begin) > 0;) {
      const std::size_t end = find_batch_end(offsets.span(), begin, max_batch_size);
      const std::span<const TrussEdgeId> batch = edges.span().subspan(begin, end - begin);
      const ReceivedLists received = send_source_lists(batch);
      const std::size_t count = received.size() + batch.size();
      const Array<Decrement> messages =
          run_tasks(count, choose_grain(count), [&](std::size_t i, TaskOutput& output) {
            if (i < received.size()) {
              received.unpack(i, output.list_buffer);
              remove_cut_edge(received.headers[i].key, output.list_buffer, output);
            } else if (const TrussEdgeId edge = batch[i - received.size()];
                       edges_.endpoints[edge].target < fragment_.owned_count) {
              remove_local_edge(edge, output);
            }
          });
      // A decrement by index may be of a cut edge, whose replica then needs one more exchange.
      apply_decrements(apply_decrements(messages));
      begin = end;
    }
  }

  Array<Decrement> apply_decrements(const Array<Decrement>& messages) {
    return run_tasks(messages.size(), 4096, [&](std::size_t i, TaskOutput& output) {
      const auto [edge, index] = messages[i];
      if (index == kNoIndex) return decrement_replica(edge, output);
      decrement_edge(lists_.get_edges(edges_.endpoints[edge].source)[index], output);
    });
  }

  void compact_lists() {
    listed_edges_ = collect_items<TrussEdgeId>(
        pool_, listed_edges_.size(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, std::vector<TrussEdgeId>& kept) {
          for (std::size_t i = begin; i < end; ++i) {
            if (is_remaining(listed_edges_[i])) kept.push_back(listed_edges_[i]);
          }
        });
    Csr& rows = lists_.rows;
    RowRanges(rows.offsets.span()).for_each(pool_, [&](LocalId begin, LocalId end, auto...) {
      for (LocalId vertex = begin; vertex < end; ++vertex) {
        LocalId* const neighbors = rows.neighbors.data() + rows.offsets[vertex];
        TrussEdgeId* const edges = lists_.edges.data() + rows.offsets[vertex];
        std::uint32_t kept_count = 0;
        for (std::uint32_t i = 0, size = lists_.sizes[vertex]; i < size; ++i) {
          neighbors[kept_count] = neighbors[i];
          edges[kept_count] = edges[i];
          kept_count += is_remaining(edges[i]);
        }
        lists_.sizes[vertex] = kept_count;
      }
    });
  }

  Engine& engine_;
  ThreadPool& pool_;
  const Fragment& fragment_;
  const LocalIdIndex& local_ids_;
  const TrussEdges& edges_;
  TrussEdgeState* states_;
  TrussLists lists_;
  /// The edges in order of removal. The next frontier is [queue_begin_, queue_end_).
  Array<TrussEdgeId> queue_;
  std::size_t queue_begin_ = 0;
  /// The edges that remained when `lists_` was last compacted.
  Array<TrussEdgeId> listed_edges_;
  std::uint64_t remaining_count_;
  /// The support at which edges are being removed.
  std::uint32_t level_ = 0;
  alignas(64) std::atomic<std::size_t> queue_end_ = 0;
  std::atomic<std::uint64_t> examined_count_ = 0;
};

Answer compute_ktruss(Engine& engine, const Parameters&, const Sources&) {
  std::optional<StringTable> saved_states;
  std::optional<TrussEdges> edges;
  std::optional<TrussPeeling> peeling;
  run_iterations_with_strings(
      engine, [&] { return edges->encode_states(engine); },
      [&](StringTable strings) { saved_states = std::move(strings); },
      [&](std::uint64_t) {
        if (!peeling) {
          edges.emplace(engine);
          if (saved_states) edges->decode_states(engine, *std::exchange(saved_states, {}));
          peeling.emplace(engine, *edges);
        }
        return peeling->peel_level();
      });
  peeling.reset();
  Answer answer;
  answer.columns = make_truss_rows(engine, *edges);
  return answer;
}

}  // namespace

AlgorithmSpec make_ktruss_spec() {
  return {.name = "ktruss",
          .compute = compute_ktruss,
          .summary = "Truss number of each edge",
          .row_key = RowKey::edge,
          .columns = {{"source"}, {"target"}, {"value"}}};
}

}  // namespace hubwire
