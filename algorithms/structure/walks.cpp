// Random walks with node2vec's bias. A walk's random numbers are keyed by the seed, its first
// vertex and its repetition, and index lists that are sorted by global id, so no rank or thread
// count changes it. Each rank generates a consecutive range of a batch's walks, in step with the
// others.

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/structure/streamed_rows.hpp"
#include "algorithms/structure/walk_sampler.hpp"
#include "core/operators/distributed_array.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/request_values.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// Replaces each row's weights by cumulative probabilities, unless all are zero. Collective.
void accumulate_walk_weights(const Engine& engine, Csr& rows) {
  const auto is_infinite = [&](std::size_t arc) { return std::isinf(rows.weights[arc]); };
  if (reduce_items(engine, rows.arc_count(), is_infinite, Maximum())) {
    throw InputError("walks --weighted needs finite weights, but an edge's weight is infinite");
  }
  RowRanges(rows.offsets.span()).for_each(engine.pool(), [&](LocalId begin, LocalId end, auto...) {
    for (LocalId row = begin; row < end; ++row) {
      const std::span<double> weights =
          rows.weights.span().subspan(rows.offsets[row], rows.degree(row));
      // Dividing by the maximum prevents overflow.
      const double max_weight = weights.empty() ? 0 : std::ranges::max(weights);
      if (max_weight == 0) continue;
      double sum = 0;
      for (double& weight : weights) weight = sum += weight / max_weight;
      for (double& weight : weights) weight /= sum;
    }
  });
}

const BlockCsr& get_walk_graph(Engine& engine, bool is_weighted) {
  return engine.graph.get_or_build_view<BlockCsr>(
      is_weighted ? "walks-weighted" : "walks", engine.context, [&] {
        const Fragment& fragment = engine.fragment();
        BlockCsr graph = build_block_csr(
            fragment, {.numbers = fragment.global_ids.span(), .is_weighted = is_weighted},
            engine.context);
        if (is_weighted) accumulate_walk_weights(engine, graph.rows);
        return graph;
      });
}

class WalkStream {
 public:
  WalkStream(Engine& engine, const Parameters& parameters, std::vector<GlobalId> sources,
             std::uint64_t walk_count)
      : engine_(engine),
        pool_(engine.pool()),
        graph_(get_walk_graph(engine, parameters.weighted)),
        sampler_(graph_, engine.fragment().description.directed, parameters.get_real("p"),
                 parameters.get_real("q")),
        sources_(std::move(sources)),
        seed_(parameters.get_count("seed")),
        max_length_(parameters.get_count("length")),
        walks_per_vertex_(parameters.get_count("walks-per-vertex")),
        walk_count_(walk_count) {
    const std::uint64_t row_count = (1 << 21) + (std::uint64_t{1} << 15) * pool_.size();
    batch_walk_count_ = reduce_ranks(engine, std::max<std::uint64_t>(row_count / max_length_, 1));
    engine.context.progress.begin("computing", walk_count);
  }

  bool compute_batch(std::optional<AnswerColumns>& batch) {
    const std::uint64_t total = std::min(batch_walk_count_, walk_count_ - next_walk_);
    if (total == 0) return false;
    first_walk_ = next_walk_ + get_even_start(engine_, total, engine_.rank());
    const std::size_t count =
        next_walk_ + get_even_start(engine_, total, engine_.rank() + 1) - first_walk_;
    vertices_ = Array<VertexNumber>(count * max_length_);
    lengths_ = Array<std::uint32_t>(count);
    if (engine_.rank_count() == 1) {
      pool_.parallel_for_ranges(count, std::max<std::size_t>(kGroupSize, 4096 / max_length_),
                                [&](std::size_t begin, std::size_t end, int) {
                                  for (; begin < end; begin += kGroupSize) {
                                    walk_locally(begin, std::min(end, begin + kGroupSize));
                                  }
                                });
    } else {
      walk_across_ranks();
    }
    batch = make_rows();
    next_walk_ += total;
    engine_.context.progress.advance(total);
    return true;
  }

 private:
  /// This many walks advance together, so that their cache misses overlap.
  static constexpr std::size_t kGroupSize = 64;

  struct Walker {
    CounterRandom rng{0};
    WalkStep step{};
    /// The index in this rank's part of the batch.
    std::size_t index = 0;
  };

  Walker start_walker(std::size_t index) {
    const std::uint64_t source_index = (first_walk_ + index) / walks_per_vertex_;
    const GlobalId source = sources_.empty() ? source_index : sources_[source_index];
    Walker walker{CounterRandom(seed_, source, (first_walk_ + index) % walks_per_vertex_),
                  {.current = kNoVertexNumber},
                  index};
    move_walker(walker, 0, static_cast<VertexNumber>(source));
    return walker;
  }

  void move_walker(Walker& walker, std::uint32_t position, VertexNumber vertex) {
    vertices_[walker.index * max_length_ + position] = vertex;
    lengths_[walker.index] = position + 1;
    walker.step = {walker.rng.draw_bits(), walker.step.current, vertex};
  }

  void walk_locally(std::size_t begin, std::size_t end) {
    std::array<Walker, kGroupSize> walkers;
    std::array<const VertexNumber*, kGroupSize> neighbors{};
    std::size_t count = end - begin;
    for (std::size_t i = 0; i < count; ++i) walkers[i] = start_walker(begin + i);
    for (std::uint32_t position = 1; position < max_length_ && count > 0; ++position) {
      for (std::size_t i = 0; i < count; ++i) {
        neighbors[i] = sampler_.draw_neighbor(walkers[i].step.current, walkers[i].step.random_bits);
        __builtin_prefetch(neighbors[i]);
      }
      const bool is_biased = position > 1 && sampler_.is_biased();
      for (std::size_t i = 0; i < count;) {
        const VertexNumber next =
            is_biased ? sampler_.draw_biased_neighbor(walkers[i].step) : *neighbors[i];
        if (next == kNoVertexNumber) {
          walkers[i] = walkers[--count];
          neighbors[i] = neighbors[count];
          continue;
        }
        sampler_.prefetch_row(next);
        move_walker(walkers[i++], position, next);
      }
      pool_.check_cancelled();
    }
  }

  void walk_across_ranks() {
    Array<Walker> walkers =
        tabulate_array(pool_, lengths_.size(), [&](std::size_t i) { return start_walker(i); });
    for (std::uint32_t position = 1;
         position < max_length_ && reduce_ranks(engine_, walkers.size()) > 0; ++position) {
      const Array<WalkStep> steps =
          tabulate_array(pool_, walkers.size(), [&](std::size_t i) { return walkers[i].step; });
      const Array<VertexNumber> next = position > 1 && sampler_.is_biased()
                                           ? request_biased_neighbors(steps)
                                           : request_neighbors(steps);
      walkers = collect_items<Walker>(
          pool_, walkers.size(), 2048,
          [&](std::size_t begin, std::size_t end, std::vector<Walker>& active) {
            active.reserve(end - begin);
            for (std::size_t i = begin; i < end; ++i) {
              if (next[i] == kNoVertexNumber) continue;
              move_walker(active.emplace_back(walkers[i]), position, next[i]);
            }
          });
    }
  }

  Array<VertexNumber> request_neighbors(const Array<WalkStep>& steps) const {
    return request_values(
        engine_.context, steps.span(),
        [&](const WalkStep& step) { return graph_.get_rank(step.current); },
        [&](const WalkStep& step) {
          return *sampler_.draw_neighbor(step.current, step.random_bits);
        });
  }

  /// Trials [first_trial, first_trial + width) of each `pending` step, with their final scores.
  Array<WalkTrial> request_trials(const Array<WalkStep>& steps, const Array<std::uint32_t>& pending,
                                  std::uint64_t first_trial, std::size_t width) const {
    struct Request {
      WalkStep step;
      std::uint64_t trial;
    };
    const Array<Request> requests =
        tabulate_array(pool_, pending.size() * width, [&](std::size_t i) {
          return Request{steps[pending[i / width]], first_trial + i % width};
        });
    Array<WalkTrial> trials = request_values(
        engine_.context, requests.span(),
        [&](const Request& request) { return graph_.get_rank(request.step.current); },
        [&](const Request& request) { return sampler_.draw_trial(request.step, request.trial); });
    const Array<std::uint32_t> undecided = select_indices<std::uint32_t>(
        pool_, trials.size(), [&](std::size_t i) { return trials[i].needs_adjacency(); });
    const Array<Edge<VertexNumber>> arcs =
        tabulate_array(pool_, undecided.size(), [&](std::size_t i) {
          return Edge<VertexNumber>{requests[undecided[i]].step.previous,
                                    trials[undecided[i]].candidate};
        });
    const Array<bool> is_adjacent = request_values(
        engine_.context, arcs.span(),
        [&](Edge<VertexNumber> arc) { return graph_.get_rank(arc.source); },
        [&](Edge<VertexNumber> arc) { return sampler_.has_arc(arc.source, arc.target); });
    pool_.parallel_for(undecided.size(), [&](std::size_t i) {
      if (is_adjacent[i]) trials[undecided[i]].score = trials[undecided[i]].adjacent_score;
    });
    return trials;
  }

  /// The number of trials per request doubles, so that a step takes few exchanges.
  Array<VertexNumber> request_biased_neighbors(const Array<WalkStep>& steps) const {
    constexpr std::size_t kMaxTrialCount = 1 << 20;
    Array<WalkTrial> best = make_filled_array(pool_, steps.size(), WalkTrial{});
    Array<std::uint32_t> pending =
        tabulate_array(pool_, steps.size(), [](std::uint32_t i) { return i; });
    for (std::uint64_t first_trial = 0; reduce_ranks(engine_, pending.size()) > 0;) {
      const std::size_t width =
          1 + std::min<std::size_t>(2 * first_trial, kMaxTrialCount / (pending.size() + 1));
      const Array<WalkTrial> trials = request_trials(steps, pending, first_trial, width);
      pending = collect_items<std::uint32_t>(
          pool_, pending.size(), kArrayGrain / width + 1,
          [&](std::size_t begin, std::size_t end, std::vector<std::uint32_t>& unfinished) {
            for (std::size_t i = begin; i < end; ++i) {
              const auto merge = [&](const WalkTrial& trial) {
                return best[pending[i]].merge(trial);
              };
              if (std::ranges::none_of(trials.span().subspan(i * width, width), merge)) {
                unfinished.push_back(pending[i]);
              }
            }
          });
      first_trial += width;
    }
    return tabulate_array(pool_, steps.size(), [&](std::size_t i) { return best[i].candidate; });
  }

  AnswerColumns make_rows() {
    const Array<std::uint64_t> offsets =
        tabulate_offsets(pool_, lengths_.size(), [&](std::size_t i) { return lengths_[i]; });
    const std::size_t row_count = offsets[lengths_.size()];
    Array<std::uint64_t> walks(row_count);
    Array<std::uint64_t> positions(row_count);
    Array<GlobalId> vertices(row_count);
    RowRanges(offsets.span()).for_each(pool_, [&](std::size_t begin, std::size_t end, auto...) {
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t first_row = offsets[i];
        std::fill_n(walks.data() + first_row, lengths_[i], first_walk_ + i);
        std::iota(positions.data() + first_row, positions.data() + offsets[i + 1],
                  std::uint64_t{0});
        std::copy_n(vertices_.data() + i * max_length_, lengths_[i], vertices.data() + first_row);
      }
    });
    engine_.edges_examined += row_count - lengths_.size();
    vertices_ = {};
    return make_columns(std::move(walks), std::move(positions),
                        VertexReferences{std::move(vertices)});
  }

  Engine& engine_;
  ThreadPool& pool_;
  const BlockCsr& graph_;
  WalkSampler sampler_;
  /// Empty for all vertices.
  std::vector<GlobalId> sources_;
  std::uint64_t seed_;
  std::uint64_t max_length_;
  std::uint64_t walks_per_vertex_;
  std::uint64_t walk_count_;
  std::uint64_t batch_walk_count_ = 0;
  std::uint64_t next_walk_ = 0;

  /// The first of this rank's walks in the batch.
  std::uint64_t first_walk_ = 0;
  /// `max_length_` items for each of them.
  Array<VertexNumber> vertices_;
  Array<std::uint32_t> lengths_;
};

Answer compute_walks(Engine& engine, const Parameters& parameters, const Sources& sources) {
  const std::uint64_t source_count =
      sources.total > 0 ? sources.total : engine.fragment().total_vertices();
  const std::uint64_t walks_per_vertex = parameters.get_count("walks-per-vertex");
  const double max_row_count = static_cast<double>(source_count) *
                               static_cast<double>(walks_per_vertex) *
                               static_cast<double>(parameters.get_count("length"));
  if (max_row_count > static_cast<double>(parameters.get_count("max-rows"))) {
    reject_row_count("up to", max_row_count, parameters, "lower --length or --walks-per-vertex");
  }
  const auto stream = std::make_shared<WalkStream>(engine, parameters, sources.global_ids,
                                                   source_count * walks_per_vertex);
  return stream_rows(
      engine, make_columns(Array<std::uint64_t>(), Array<std::uint64_t>(), VertexReferences()),
      [stream](std::optional<AnswerColumns>& batch) { return stream->compute_batch(batch); });
}

OptionSpec make_walk_bias_option(std::string_view name, std::string_view help) {
  return {.name = name,
          .type = OptionType::real,
          .help = help,
          .default_value = "1",
          .is_min_exclusive = true};
}

}  // namespace

AlgorithmSpec make_walks_spec() {
  return {.name = "walks",
          .compute = compute_walks,
          .sources = Use::if_given,
          .weights = Use::if_given,
          .summary = "Random walks from each vertex, with node2vec's bias",
          .options = {{.name = "length",
                       .type = OptionType::count,
                       .help = "Vertices in a walk, including the first",
                       .default_value = "80",
                       .min = 1,
                       .max = 1e7},
                      {.name = "walks-per-vertex",
                       .type = OptionType::count,
                       .help = "Walks that start at each vertex",
                       .default_value = "10",
                       .min = 1},
                      make_walk_bias_option(
                          "p", "Divides the weight of returning to the previous vertex"),
                      make_walk_bias_option(
                          "q", "Divides the weight of leaving the previous vertex's neighbors"),
                      make_seed_option(),
                      make_max_rows_option()},
          .row_key = RowKey::step,
          .columns = {{"walk"}, {"step"}, {"vertex"}}};
}

}  // namespace hubwire
