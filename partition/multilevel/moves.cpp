#include "partition/multilevel/moves.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "partition/multilevel/arc_weight_accumulator.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {
namespace {

/// Vertices propose moves, and the part owner of the destination accepts those that fit.
class LabelPropagationRefiner {
 public:
  LabelPropagationRefiner(CoarseGraph& graph, const PartTargets& targets, const Bitmap* pinned,
                          RankContext& context)
      : graph_(graph),
        pinned_(pinned),
        context_(context),
        accumulators_(context.pool.size()),
        parts_(graph.extend_to_ghosts(graph.parts, context)) {
    const auto add_tolerance = [](std::uint64_t load) {
      return static_cast<std::uint64_t>(static_cast<double>(load) * (1 + PartTargets::kTolerance));
    };
    for (const Load& target : targets.loads) {
      limits_.push_back({add_tolerance(target.stored), add_tolerance(target.summed)});
    }
  }

  /// Neighbors that move at the same time could swap parts, so a round considers half the vertices.
  void run_round(int round) {
    if (round > 0) graph_.update_ghosts(parts_, context_);
    const Array<Move> proposals = graph_.shuffle_from_vertices<Move>(
        parts_, context_, [&](LocalId vertex, ShuffleWriter<Move>& writer) {
          const std::uint64_t hash =
              mix_hash(graph_.first_id + vertex, ~std::uint64_t{0} - round / 2);
          if (pick_below(2, hash) != round % 2U || (pinned_ != nullptr && pinned_->test(vertex)))
            return;
          propose_move(vertex, writer);
        });
    const Array<Move> moves = accept_moves(proposals);
    context_.pool.parallel_for(moves.size(), [&](std::size_t i) {
      parts_[moves[i].vertex] = graph_.parts[moves[i].vertex] = moves[i].part;
    });
  }

 private:
  struct Move {
    Load load;
    std::int32_t part;
    std::int32_t rank;
    LocalId vertex;
    float gain_per_load;
  };

  void propose_move(LocalId vertex, ShuffleWriter<Move>& writer) {
    const std::span<const WeightedNeighbor> arcs = graph_[vertex];
    const std::int32_t own_part = parts_[vertex];
    const auto get_part = [&](LocalId neighbor) { return parts_[neighbor]; };
    if (std::ranges::all_of(
            arcs, [&](WeightedNeighbor arc) { return get_part(arc.neighbor) == own_part; })) {
      return;
    }
    std::uint64_t own_weight = 0;
    ArcWeightAccumulator::Total best{};
    for (const auto& total : accumulators_[writer.get_thread_index()].sum_by_key(arcs, get_part)) {
      if (std::cmp_equal(total.key, own_part)) {
        own_weight = total.weight;
      } else if (total.weight > best.weight) {
        best = total;
      }
    }
    // A move with zero gain is allowed, because it can enable one with a positive gain.
    if (best.weight < own_weight) return;
    const Load& load = graph_.loads[vertex];
    writer.emit(get_part_owner(best.key, context_.comm),
                {load, static_cast<std::int32_t>(best.key), context_.comm.rank(), vertex,
                 static_cast<float>(best.weight - own_weight) / static_cast<float>(load.stored)});
  }

  /// Accepts proposals in descending order of gain, and returns this rank's accepted moves.
  Array<Move> accept_moves(const Array<Move>& proposals) {
    std::vector<Load> loads =
        sum_part_loads(graph_.loads, graph_.parts.span(), limits_.size(), context_);
    const Array<Move> sorted =
        sort_array(context_.pool, proposals.span(), [](const Move& a, const Move& b) {
          return std::tie(b.gain_per_load, a.rank, a.vertex) <
                 std::tie(a.gain_per_load, b.rank, b.vertex);
        });
    Bitmap accepted(sorted.size());
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      const Move& move = sorted[i];
      if (!(loads[move.part] + move.load).is_within(limits_[move.part])) continue;
      loads[move.part] += move.load;
      accepted.set(i);
    }
    return shuffle_items<Move>(
        context_, sorted.size(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<Move>& writer) {
          accepted.for_each<true>(begin, end,
                                  [&](std::size_t i) { writer.emit(sorted[i].rank, sorted[i]); });
        });
  }

  CoarseGraph& graph_;
  const Bitmap* pinned_;
  RankContext& context_;
  std::vector<ArcWeightAccumulator> accumulators_;
  /// Indexed by local vertex.
  Array<std::int32_t> parts_;
  /// Indexed by part.
  std::vector<Load> limits_;
};

}  // namespace

void move_vertices(CoarseGraph& graph, const PartTargets& targets, RankContext& context,
                   const Bitmap* pinned) {
  constexpr int kRoundCount = 2;
  LabelPropagationRefiner refiner(graph, targets, pinned, context);
  for (int round = 0; round < kRoundCount; ++round) refiner.run_round(round);
}

}  // namespace hubwire
