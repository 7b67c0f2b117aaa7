#pragma once

#include "core/traversal/bsp_scheduler.hpp"
#include "platform/bitmap.hpp"

namespace hubwire {

/// Weighted distances in a small world, where nearly all edges are too heavy to be on a shortest
/// path.
///
/// Distances are settled a window at a time, using only the light edges that end inside it, and the
/// window's heavy edges are deferred. If those are few they are pushed. If they are much of the
/// graph, the unsettled vertices pull instead, in sweeps, each stopping at the first edge that is
/// too heavy to improve it. Otherwise the window doubles.
template <Propagating Program>
class PushPullDeltaStepping {
  using State = typename Program::State;
  using Message = VertexMessage<State>;

 public:
  PushPullDeltaStepping(Engine& engine, const PropagationContext<Program>& context,
                        BspScheduler<Program>& scheduler, WeightScale scale)
      : engine_(engine), context_(context), scheduler_(scheduler), scale_(scale) {}

  /// Settles one window from `bucket` on, and returns the next bucket.
  std::uint64_t settle_window(std::uint64_t bucket) {
    // Beyond this a double cannot distinguish the bounds of adjacent buckets.
    if (has_pulled_ || bucket > std::uint64_t{1} << 50) return scheduler_.run_round(bucket);
    const double start = scheduler_.get_distance(bucket);
    const double delta = scheduler_.get_distance(1);
    const std::uint64_t all_arcs = context_.edges->total_arc_count;
    for (std::uint64_t width = 2;; width *= 2) {
      const double span = static_cast<double>(width) * delta;
      const double end = start + span;
      // The bound must be exact in a State, which may be an integer or a float.
      if (!is_exact_state(end)) return scheduler_.run_round(bucket);
      while (scheduler_.get_distance(bucket) < end) {
        bucket = scheduler_.run_round(bucket, static_cast<State>(end), &window_);
      }
      const std::uint64_t deferred = count_deferred_arcs();
      const std::uint64_t unsettled = all_arcs - settled_arcs_ - deferred;
      if (deferred > all_arcs / 64 && unsettled < 2 * deferred) {
        run_pull_sweeps(static_cast<State>(start), static_cast<State>(end));
        return scheduler_.agree_on_bucket();
      }
      scheduler_.activate(window_.span());
      window_.clear();
      bucket = scheduler_.agree_on_bucket();
      if (deferred <= all_arcs / 64 || span > scale_.max_weight / 2 || width >= kMaxWindowBuckets) {
        settled_arcs_ += deferred;
        while (scheduler_.get_distance(bucket) < end) bucket = scheduler_.run_round(bucket);
        return bucket;
      }
    }
  }

 private:
  static constexpr std::uint64_t kMaxWindowBuckets = 1 << 10;

  static bool is_exact_state(double distance) {
    return distance < static_cast<double>(Program::kNothing) &&
           static_cast<double>(static_cast<State>(distance)) == distance;
  }

  std::uint64_t count_deferred_arcs() const {
    const auto reduce_range = [&](std::size_t begin, std::size_t end) {
      std::uint64_t arcs = 0;
      for (const Message entry : window_.span().subspan(begin, end - begin)) {
        arcs += context_.edges->degree(entry.vertex) * !context_.is_stale(entry);
      }
      return arcs;
    };
    return all_reduce(engine_.comm(),
                      engine_.pool().parallel_reduce(window_.size(), std::uint64_t{0}, reduce_range,
                                                     std::plus()));
  }

  struct SweepStats {
    std::uint64_t pulled = 0;
    std::uint64_t arcs = 0;
    std::uint64_t improved = 0;
    State min_improved_distance = Program::kNothing;

    SweepStats operator+(const SweepStats& other) const {
      return {pulled + other.pulled, arcs + other.arcs, improved + other.improved,
              std::min(min_improved_distance, other.min_improved_distance)};
    }
    /// A push accesses memory at random, and costs as much as dozens of a sweep's steps.
    bool is_cheaper_than_push() const { return 3 * pulled + arcs < 24 * improved; }
  };

  /// The vertices updated in one pull sweep are the next frontier, and the nearest of them bounds
  /// what the next sweep can find.
  void run_pull_sweeps(State min_distance, State distance_bound) {
    constexpr int kMaxSweepCount = 12;
    constexpr std::size_t kSweepGrain = 4096;
    has_pulled_ = true;
    const Csr& in =
        engine_.graph.get_weight_sorted_csr(opposite(Program::kTraits.follows), engine_.context);
    Bitmap improved(context_.owned_count);
    for (int sweeps = 1; sweeps <= kMaxSweepCount; ++sweeps) {
      update_ghosts(engine_.context, engine_.fragment().links, context_.states);
      const auto reduce_range = [&](std::size_t begin, std::size_t end) {
        return pull_range(in, begin, end, min_distance, std::max(min_distance, distance_bound),
                          improved);
      };
      const SweepStats local = engine_.pool().parallel_reduce(
          context_.owned_count, SweepStats{}, reduce_range, std::plus(), kSweepGrain);
      engine_.edges_examined += local.arcs;
      engine_.end_round();
      const SweepStats total = all_reduce(engine_.comm(), local);
      if (!total.is_cheaper_than_push()) break;
      min_distance = total.min_improved_distance;
    }
    const Array<Message> frontier = collect_items<Message>(
        engine_.pool(), context_.first_leaf, 4 * kArrayGrain,
        [&](std::size_t begin, std::size_t end, std::vector<Message>& entries) {
          improved.for_each<true>(begin, end, [&](LocalId vertex) {
            entries.push_back({vertex, context_.states[vertex]});
          });
        });
    window_.clear();
    scheduler_.clear_queues();
    scheduler_.activate(frontier.span());
  }

  /// Vertices at `distance_bound` or beyond pull, 64 at a time and a few edges a pass, so that no
  /// branch waits for a state. No edge yields less than `min_distance` plus its weight.
  HUBWIRE_HOT SweepStats pull_range(const Csr& in, std::size_t begin, std::size_t end,
                                    State min_distance, State distance_bound,
                                    Bitmap& improved) const {
    constexpr std::uint64_t kStep = Csr::kPadding;
    const PropagationContext<Program> context = context_;
    const std::uint64_t* const offsets = in.offsets.data();
    const LocalId* const neighbors = in.neighbors.data();
    const double* const weights = in.weights.data();
    const auto find_unsettled = [&](std::size_t first) {
      const std::uint64_t unsettled = make_mask(
          first, end, [&](std::size_t v) { return context.load_state(v) >= distance_bound; });
      for_each_bit(unsettled, first, [&](std::size_t vertex) {
        __builtin_prefetch(weights + offsets[vertex]);
        __builtin_prefetch(neighbors + offsets[vertex]);
      });
      return unsettled;
    };
    const auto may_improve = [&](std::size_t vertex, std::uint64_t arc, State best) -> bool {
      return (arc < offsets[vertex + 1]) &
             (context.program.along(min_distance, weights[arc]) < best);
    };
    SweepStats stats;
    std::array<State, 64> best;
    std::uint64_t next_unsettled = find_unsettled(begin);
    for (std::size_t first = begin; first < end; first += 64) {
      const std::uint64_t unsettled = std::exchange(next_unsettled, find_unsettled(first + 64));
      std::uint64_t searching = filter_mask(unsettled, 0, [&](std::size_t i) {
        const std::uint64_t arc = offsets[first + i];
        for (std::uint64_t k = 0; k < kStep; ++k)
          __builtin_prefetch(context.states + neighbors[arc + k]);
        best[i] = context.load_state(first + i);
        return may_improve(first + i, arc, best[i]);
      });
      const std::uint64_t candidates = searching;
      for (std::uint64_t position = 0; searching != 0; position += kStep) {
        searching = filter_mask(searching, 0, [&](std::size_t i) {
          const std::uint64_t arc = offsets[first + i] + position;
          // Past the list's end its last arc is read again.
          const std::uint64_t last = std::min(arc + kStep, offsets[first + i + 1]) - 1;
          State nearest = best[i];
#pragma GCC unroll 4
          for (std::uint64_t k = 0; k < kStep; ++k) {
            const std::uint64_t index = k == 0 ? arc : std::min(arc + k, last);
            nearest = std::min(nearest, context.program.along(context.load_state(neighbors[index]),
                                                              weights[index]));
          }
          best[i] = nearest;
          stats.arcs += last + 1 - arc;
          return may_improve(first + i, last + 1, nearest);
        });
      }
      const std::uint64_t improved_mask = filter_mask(
          candidates, 0, [&](std::size_t i) { return best[i] < context.load_state(first + i); });
      for_each_bit(improved_mask, 0, [&](std::size_t i) {
        std::atomic_ref(context.states[first + i]).store(best[i], std::memory_order_relaxed);
        stats.min_improved_distance = std::min(stats.min_improved_distance, best[i]);
      });
      improved.words[first / 64] = improved_mask;
      stats.pulled += std::popcount(unsettled);
      stats.improved += std::popcount(improved_mask);
    }
    return stats;
  }

  Engine& engine_;
  PropagationContext<Program> context_;
  BspScheduler<Program>& scheduler_;
  WeightScale scale_;
  /// The vertices expanded inside the window.
  AppendBuffer<Message> window_;
  std::uint64_t settled_arcs_ = 0;
  bool has_pulled_ = false;
};

}  // namespace hubwire
