#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "partition/multilevel/moves.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {
namespace {

/// Each sweep moves every vertex to the part that maximizes its arc weight there, minus a penalty
/// for overload, plus noise. The noise falls and the penalty rises from sweep to sweep.
class Annealer {
 public:
  Annealer(CoarseGraph& graph, const PartTargets& targets)
      : graph_(graph), targets_(targets.loads), loads_(targets_.size()), gains_(targets_.size()) {
    for (LocalId vertex = 0; vertex < graph.held_count(); ++vertex) {
      loads_[graph.parts[vertex]] += graph.loads[vertex];
    }
    for (const WeightedNeighbor arc : graph.neighbors) {
      weight_per_part_ += static_cast<double>(arc.weight) / targets_.size();
    }
  }

  /// `progress` runs from 0 to 1.
  void run_sweep(double progress) {
    const double temperature = 0.5 * std::max(0.0, 1 - progress / 0.8);
    const double penalty = weight_per_part_ * 0.5 * std::pow(1000, progress * progress);
    for (LocalId vertex = 0; vertex < graph_.held_count(); ++vertex) {
      choose_part(vertex, temperature, penalty);
    }
  }

 private:
  /// The parts that a vertex considers in addition to those of its neighbors.
  static constexpr std::size_t kRandomCandidateCount = 8;

  static double measure_overload(const Load& load, const Load& target) {
    const auto square_excess = [](std::uint64_t actual, std::uint64_t expected) {
      const double ratio = static_cast<double>(actual) / static_cast<double>(expected + 1);
      const double excess = std::max(0.0, ratio - 1 - PartTargets::kTolerance / 2);
      return excess * excess;
    };
    return square_excess(load.stored, target.stored) + square_excess(load.summed, target.summed);
  }

  void choose_part(LocalId vertex, double temperature, double penalty) {
    const Load& load = graph_.loads[vertex];
    std::int32_t& part = graph_.parts[vertex];
    loads_[part] += Load{-load.stored, -load.summed};

    // The current part wins ties.
    candidates_.clear();
    add_gain(part, 0.5);
    double total_weight = 0;
    for (const WeightedNeighbor arc : graph_[vertex]) {
      add_gain(graph_.parts[arc.neighbor], arc.weight);
      total_weight += arc.weight;
    }
    const std::size_t offset = pick_below(targets_.size(), mix_hash(++rng_counter_));
    for (std::size_t i = 0; i < std::min(kRandomCandidateCount, targets_.size()); ++i) {
      add_gain(static_cast<std::int32_t>((offset + i) % targets_.size()), 0.01);
    }

    double best_score = -std::numeric_limits<double>::infinity();
    for (const std::int32_t candidate : candidates_) {
      const Load& target = targets_[candidate];
      const double added_overload = measure_overload(loads_[candidate] + load, target) -
                                    measure_overload(loads_[candidate], target);
      const double noise = std::ldexp(static_cast<double>(mix_hash(++rng_counter_) >> 40), -24);
      const double score = std::exchange(gains_[candidate], 0) +
                           temperature * total_weight * noise - penalty * added_overload;
      if (score > best_score) {
        best_score = score;
        part = candidate;
      }
    }
    loads_[part] += load;
  }

  void add_gain(std::int32_t part, double weight) {
    if (gains_[part] == 0) candidates_.push_back(part);
    gains_[part] += weight;
  }

  CoarseGraph& graph_;
  const std::vector<Load>& targets_;
  std::vector<Load> loads_;
  /// Indexed by part, for the current vertex. Non-zero exactly for the parts in `candidates_`.
  std::vector<double> gains_;
  std::vector<std::int32_t> candidates_;
  /// Starts above zero, so that a graph without arcs is balanced too.
  double weight_per_part_ = 1e3;
  std::uint64_t rng_counter_ = 0;
};

}  // namespace

void anneal_parts(CoarseGraph& graph, const PartTargets& targets) {
  constexpr int kSweepCount = 40;
  Annealer annealer(graph, targets);
  for (int sweep = 1; sweep <= kSweepCount; ++sweep) {
    annealer.run_sweep(static_cast<double>(sweep) / kSweepCount);
  }
}

}  // namespace hubwire
