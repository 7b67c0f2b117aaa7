// Betweenness centrality by Brandes' algorithm, for a batch of sources at a time.
//
// For one source, count(v) is the number of shortest paths to v, and the dependency of the source
// on v is the sum over targets of the fraction of their shortest paths that pass through v:
//   dependency(v) = count(v) * (sum of coefficient(w) over the successors w of v),
//   coefficient(v) = (1 + dependency(v)) / count(v).

#include <algorithm>
#include <atomic>
#include <bit>
#include <optional>
#include <span>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/centrality/separate_brandes.hpp"
#include "algorithms/centrality/source_sampling.hpp"
#include "core/multi_source/lanes.hpp"
#include "core/multi_source/level_sums.hpp"
#include "core/operators/reductions.hpp"

namespace hubwire {
namespace {

/// Unweighted searches that share their passes over the arcs, with the sources in SIMD lanes.
class BatchedBrandes {
 public:
  BatchedBrandes(Engine& engine, std::uint64_t source_count)
      : engine_(engine),
        lane_count_(std::min<std::uint64_t>(
            {std::bit_floor(count_affordable_lanes(engine, LevelSums::kBytesPerLane)),
             LevelSums::kMaxWidth, source_count})),
        bfs_(engine, Direction::out),
        sums_(engine, lane_count_),
        values_(lane_count_ * engine.fragment().owned_count) {}

  /// Adds the dependencies of some sources from index `first`, and returns their count. That is 0
  /// if the graph's diameter is too high, or its path counts too large, for this method.
  std::size_t add_dependencies(const SourceList& sources, std::uint64_t first, double* scores) {
    const std::vector<LocalId> batch = sources.get_batch(first, lane_count_);
    std::optional<std::vector<BfsLevel>> found = bfs_.search(batch);
    if (!found) return 0;
    const std::vector<PackedLevel> levels = pack_levels(engine_.pool(), std::move(*found));
    if (!count_paths(levels)) return 0;
    accumulate_backward(levels, scores);
    return batch.size();
  }

 private:
  std::span<double> get_values(const PackedLevel& level, std::size_t begin, std::size_t end) {
    return {values_.data() + level.offsets[begin], values_.data() + level.offsets[end]};
  }

  /// Sets the values to path counts. Returns false if one is too large to invert.
  bool count_paths(const std::vector<PackedLevel>& levels) {
    constexpr double kMaxPathCount = 0x1p900;
    std::atomic<bool> has_overflow = false;
    std::ranges::fill(get_values(levels[0], 0, levels[0].vertices.size()), 1);
    for (std::size_t depth = 1; depth < levels.size(); ++depth) {
      const auto store_counts = [&](std::size_t begin, std::size_t end,
                                    std::span<const double> counts) {
        std::copy_n(counts.data(), counts.size(), get_values(levels[depth], begin, end).data());
        // With fewer than 2^64 vertices, a level multiplies the largest count by less than that.
        if (64 * depth > 900 && std::ranges::max(counts) > kMaxPathCount) has_overflow = true;
      };
      sums_.sum_neighbors(Direction::in, levels[depth - 1], values_.data(), levels[depth],
                          store_counts);
    }
    return !reduce_ranks(engine_, has_overflow.load(), std::logical_or());
  }

  /// Replaces the path counts by coefficients, from the deepest level up.
  void accumulate_backward(const std::vector<PackedLevel>& levels, double* scores) {
    const std::span<double> deepest = get_values(levels.back(), 0, levels.back().vertices.size());
    engine_.pool().parallel_for(deepest.size(),
                                [&](std::size_t i) { deepest[i] = 1 / deepest[i]; });
    for (std::size_t depth = levels.size() - 1; depth > 1; --depth) {
      const PackedLevel& level = levels[depth - 1];
      const auto accumulate = [&](std::size_t begin, std::size_t end,
                                  std::span<const double> sums) {
        const double* sum = sums.data();
        for (std::size_t entry = begin; entry < end; ++entry) {
          double dependency = 0;
          for (double& value : get_values(level, entry, entry + 1)) {
            dependency += value * *sum;
            value = 1 / value + *sum++;
          }
          scores[level.vertices[entry]] += dependency;
        }
      };
      sums_.sum_neighbors(Direction::out, levels[depth], values_.data(), level, accumulate);
    }
  }

  Engine& engine_;
  std::size_t lane_count_;
  BitParallelBfs bfs_;
  LevelSums sums_;
  Array<double> values_;
};

Answer compute_betweenness(Engine& engine, const Parameters& parameters, const Sources& listed) {
  const Fragment& fragment = engine.fragment();
  const SourceList sources = select_sources(engine, parameters, listed);
  const bool is_weighted = parameters.weighted && fragment.description.weighted;
  VertexArray<double> scores(engine, 0);
  std::optional<BatchedBrandes> batched;
  if (!is_weighted) batched.emplace(engine, sources.size());
  SeparateBrandes separate(engine, is_weighted);
  run_source_batches(engine, sources, {scores}, [&](std::uint64_t first) {
    const std::size_t count =
        batched ? batched->add_dependencies(sources, first, scores.data()) : 0;
    return count > 0 ? count : separate.add_dependencies(sources, first, scores.data());
  });

  // The mean over the pairs of a source and a target that both differ from the vertex.
  const auto target_count = static_cast<double>(fragment.total_vertices()) - 2;
  for_each_vertex(engine, [&](LocalId vertex) {
    if (scores[vertex] == 0) return;
    scores[vertex] /= count_other_sources(sources, fragment.global_ids[vertex]) * target_count;
  });
  return make_centrality_answer(std::move(scores), sources, fragment);
}

}  // namespace

AlgorithmSpec make_betweenness_spec() {
  return {.name = "betweenness",
          .compute = compute_betweenness,
          .sources = Use::if_given,
          .weights = Use::if_given,
          .summary = "Mean fraction of the shortest paths between other vertices that pass through",
          .options = {make_samples_option(), make_seed_option()},
          .expected_rounds = 100};
}

}  // namespace hubwire
