#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/views/block_csr.hpp"
#include "platform/counter_random.hpp"

namespace hubwire {

/// What determines the next vertex of a walk.
struct WalkStep {
  std::uint64_t random_bits;
  /// kNoVertexNumber in the first step.
  VertexNumber previous;
  VertexNumber current;
};

/// One candidate for a biased step. The step takes the first candidate with a negative score, or
/// else the one with the least. So the trials can be evaluated in any batches, on any ranks.
struct WalkTrial {
  double score = HUGE_VAL;
  /// Replaces `score` if the previous vertex has an edge to the candidate.
  double adjacent_score = HUGE_VAL;
  /// kNoVertexNumber after the last trial.
  VertexNumber candidate = kNoVertexNumber;

  bool needs_adjacency() const { return score != adjacent_score; }

  /// Keeps the better of this and the `next` trial. Returns whether the choice is final.
  bool merge(const WalkTrial& next) {
    if (next.score < score) *this = next;
    return score < 0 || next.candidate == kNoVertexNumber;
  }
};

/// Draws steps from this rank's rows. In a weighted graph, a row's weights must be cumulative
/// probabilities, or all zero.
class WalkSampler {
 public:
  WalkSampler(const BlockCsr& graph, bool is_directed, double p, double q)
      : graph_(graph),
        is_weighted_(!graph.rows.weights.empty()),
        is_directed_(is_directed),
        return_bias_(1 / std::clamp(p, 1e-100, 1e100)),
        distant_bias_(1 / std::clamp(q, 1e-100, 1e100)),
        envelope_(std::max(1.0, distant_bias_)) {}

  bool is_biased() const { return return_bias_ != 1 || distant_bias_ != 1; }

  void prefetch_row(VertexNumber vertex) const {
    __builtin_prefetch(graph_.rows.offsets.data() + (vertex - graph_.first_vertex));
  }

  /// A neighbor, without bias, or kNoVertexNumber. It is a pointer so that it can be prefetched.
  const VertexNumber* draw_neighbor(VertexNumber vertex, std::uint64_t bits) const {
    const std::span<const VertexNumber> neighbors = graph_.get_neighbors(vertex);
    std::size_t index = static_cast<__uint128_t>(bits) * neighbors.size() >> 64;
    if (is_weighted_) {
      const double* const cumulative = get_cumulative(neighbors);
      const double fraction = static_cast<double>(bits >> 11) * 0x1p-53;
      index = std::upper_bound(cumulative, cumulative + neighbors.size(), fraction) - cumulative;
    }
    return index < neighbors.size() ? &neighbors[index] : &kNoVertexNumber;
  }

  bool has_arc(VertexNumber source, VertexNumber target) const {
    return std::ranges::binary_search(graph_.get_neighbors(source), target);
  }

  /// The first trials are rejection sampling. If they all fail, which extreme values of p and q
  /// cause, each neighbor gets one exponential variate, and the least is an exact sample.
  WalkTrial draw_trial(const WalkStep& step, std::uint64_t index) const {
    const std::span<const VertexNumber> neighbors = graph_.get_neighbors(step.current);
    const std::uint64_t rejection_count = 8 + neighbors.size();
    CounterRandom rng(step.random_bits, index);
    if (index >= rejection_count) {
      if (index - rejection_count >= neighbors.size()) return {};
      const VertexNumber candidate = neighbors[index - rejection_count];
      const double probability = get_probability(neighbors, index - rejection_count);
      const double score =
          probability > 0 ? std::abs(std::log1p(-rng.draw_fraction())) / probability : HUGE_VAL;
      if (candidate == step.previous)
        return {score / return_bias_, score / return_bias_, candidate};
      return {score / distant_bias_, score, candidate};
    }
    const VertexNumber candidate =
        *draw_neighbor(step.current, index == 0 ? step.random_bits : rng.draw_bits());
    if (candidate == kNoVertexNumber) return {};
    const double height =
        rng.draw_fraction() * (envelope_ + get_return_excess(neighbors, step.previous));
    if (height >= envelope_) return {-1, -1, step.previous};
    const auto get_score = [=](double bias) { return height < bias ? -1 : HUGE_VAL; };
    if (candidate == step.previous) {
      return {get_score(return_bias_), get_score(return_bias_), candidate};
    }
    return {get_score(distant_bias_), get_score(1), candidate};
  }

  /// The biased step, if this rank has the rows of both its vertices.
  VertexNumber draw_biased_neighbor(const WalkStep& step) const {
    WalkTrial best;
    for (std::uint64_t index = 0;; ++index) {
      WalkTrial trial = draw_trial(step, index);
      if (trial.needs_adjacency() && has_arc(step.previous, trial.candidate)) {
        trial.score = trial.adjacent_score;
      }
      if (best.merge(trial)) return best.candidate;
    }
  }

 private:
  const double* get_cumulative(std::span<const VertexNumber> neighbors) const {
    return graph_.rows.weights.data() + (neighbors.data() - graph_.rows.neighbors.data());
  }

  double get_probability(std::span<const VertexNumber> neighbors, std::size_t index) const {
    if (!is_weighted_) return 1 / static_cast<double>(neighbors.size());
    const double* const cumulative = get_cumulative(neighbors);
    return cumulative[index] - (index > 0 ? cumulative[index - 1] : 0);
  }

  /// The return edge's mass above the envelope. Sampling it separately keeps a small p from
  /// lowering the acceptance rate of all other edges.
  double get_return_excess(std::span<const VertexNumber> neighbors, VertexNumber previous) const {
    if (return_bias_ <= envelope_) return 0;
    std::size_t index = 0;
    if (is_weighted_ || is_directed_) {
      index = std::ranges::lower_bound(neighbors, previous) - neighbors.begin();
      if (index == neighbors.size() || neighbors[index] != previous) return 0;
    }
    return (return_bias_ - envelope_) * get_probability(neighbors, index);
  }

  const BlockCsr& graph_;
  bool is_weighted_;
  bool is_directed_;
  double return_bias_;
  double distant_bias_;
  /// The largest bias of an edge other than the return edge.
  double envelope_;
};

}  // namespace hubwire
