#include "algorithms/centrality/ppr_batch.hpp"

#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "core/operators/chebyshev.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"
#include "platform/hot.hpp"

namespace hubwire {

struct PprBatch::Totals {
  std::array<double, Lanes::kCount> changes{};
  std::array<double, Lanes::kCount> dangling_masses{};

  Totals operator+(Totals other) const {
    for (std::size_t lane = 0; lane < Lanes::kCount; ++lane) {
      other.changes[lane] += changes[lane];
      other.dangling_masses[lane] += dangling_masses[lane];
    }
    return other;
  }
};

namespace {

constexpr std::uint8_t kIsDangling = 1;
constexpr std::uint8_t kIsSource = 2;

const Csr& get_walk_edges(Engine& engine, Direction direction, bool is_weighted) {
  return engine.graph.get_csr({direction, is_weighted ? WeightMerge::sum : WeightMerge::none, true},
                              engine.context);
}

/// Passed by value, so that its fields stay in registers.
struct PprKernel {
  const Csr* in_edges;
  const Lanes* contributions;
  /// Holds the iterate before `contributions` on entry.
  Lanes* next_contributions;
  const double* divisors;
  const std::uint8_t* roles;
  PprBatch::LaneSources sources;
  std::array<double, Lanes::kCount> teleporting_masses;
  double damping;
  double chebyshev_weight;
};

template <class Totals>
HUBWIRE_HOT Totals update_lanes(const PprKernel kernel, std::span<const LocalId> vertices) {
  Totals totals;
  for (const LocalId vertex : vertices) {
    Lanes values = multiply_row(*kernel.in_edges, vertex, kernel.contributions);
    for (double& value : values) value *= kernel.damping;
    if ((kernel.roles[vertex] & kIsSource) != 0) [[unlikely]] {
      for (std::size_t lane = 0; lane < Lanes::kCount; ++lane) {
        values[lane] += kernel.sources[lane] == vertex ? kernel.teleporting_masses[lane] : 0;
      }
    }
    const double divisor = kernel.divisors[vertex];
    const double reciprocal = 1 / divisor;
    const double dangling_factor = kernel.roles[vertex] & kIsDangling;
    const Lanes current = kernel.contributions[vertex];
    Lanes& next = kernel.next_contributions[vertex];
#pragma omp simd
    for (std::size_t lane = 0; lane < Lanes::kCount; ++lane) {
      totals.changes[lane] += std::abs(values[lane] - current[lane] * divisor);
      const double value = kernel.chebyshev_weight * values[lane] +
                           (1 - kernel.chebyshev_weight) * divisor * next[lane];
      totals.dangling_masses[lane] += dangling_factor * value;
      next[lane] = value * reciprocal;
    }
  }
  return totals;
}

}  // namespace

PprBatch::PprBatch(Engine& engine, const Parameters& parameters)
    : engine_(engine),
      damping_(parameters.get_real("damping")),
      stop_(parameters, "personalised PageRank", "raise --tolerance or lower --damping"),
      in_edges_(get_walk_edges(engine, Direction::in, parameters.weighted)),
      out_edges_(get_walk_edges(engine, Direction::out, parameters.weighted)),
      divisors_(out_edges_.row_count()),
      roles_(divisors_.size()),
      contributions_(engine, {}),
      previous_contributions_(engine, {}),
      all_vertices_(tabulate_array(engine.pool(), divisors_.size(), [](LocalId v) { return v; })),
      is_reached_(divisors_.size()) {
  for_each_vertex(engine, [&](LocalId vertex) {
    auto out_weight = static_cast<double>(out_edges_.degree(vertex));
    if (!out_edges_.weights.empty()) {
      const auto weights =
          out_edges_.weights.span().subspan(out_edges_.offsets[vertex], out_edges_.degree(vertex));
      out_weight = std::accumulate(weights.begin(), weights.end(), 0.0);
      if (!std::ranges::all_of(weights, [](double w) { return w >= 0; }) ||
          (out_weight > 0 && !std::isnormal(1 / out_weight))) {
        throw InputError(
            "a vertex has a negative or NaN weight, or weights whose sum is out of range");
      }
    }
    divisors_[vertex] = out_weight > 0 ? out_weight : 1;
    roles_[vertex] = out_weight > 0 ? 0 : kIsDangling;
  });
}

void PprBatch::reset() {
  for (VertexArray<Lanes>* array : {&contributions_, &previous_contributions_}) {
    if (is_dense_) {
      fill_array(engine_.pool(), array->span(), Lanes{});
      continue;
    }
    for (const auto vertices : {get_support(), std::as_const(updated_ghosts_).span()}) {
      engine_.pool().parallel_for(vertices.size(),
                                  [&](std::size_t i) { (*array)[vertices[i]] = {}; });
    }
  }
  is_reached_.clear();
  support_.clear();
  frontier_begin_ = 0;
  is_dense_ = false;
}

void PprBatch::grow_support() {
  const Fragment& fragment = engine_.fragment();
  const std::span<const LocalId> frontier = get_support().subspan(frontier_begin_);
  frontier_begin_ = support_.size();
  const Array<LocalId> arrivals = shuffle_items<LocalId>(
      engine_.context, frontier.size(), 1024,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<LocalId>& writer) {
        for (const LocalId vertex : frontier.subspan(begin, end - begin)) {
          for (const LocalId neighbor : out_edges_[vertex]) {
            if (neighbor < fragment.owned_count) {
              if (!is_reached_.test(neighbor)) writer.emit(engine_.rank(), neighbor);
            } else {
              const GhostAddress address =
                  fragment.ghost_addresses[neighbor - fragment.owned_count];
              writer.emit(address.rank, address.vertex);
            }
          }
        }
      });
  Array<LocalId> added =
      collect_items<LocalId>(engine_.pool(), arrivals.size(), kArrayGrain,
                             [&](std::size_t begin, std::size_t end, auto& items) {
                               for (std::size_t i = begin; i < end; ++i) {
                                 if (is_reached_.test_and_set(arrivals[i]))
                                   items.push_back(arrivals[i]);
                               }
                             });
  // Ascending order makes the sums reproducible and the accesses local.
  radix_sort_array(engine_.pool(), added, [](LocalId vertex) { return vertex; });
  support_.insert(support_.end(), added.begin(), added.end());
  const std::uint64_t arc_count = reduce_items(
      engine_, added.size(), [&](std::size_t i) { return out_edges_.degree(added[i]); });
  is_dense_ = 16 * arc_count > out_edges_.total_arc_count ||
              4 * reduce_ranks(engine_, support_.size()) > fragment.total_vertices();
}

PprBatch::Totals PprBatch::iterate(const LaneSources& sources, const Totals& last,
                                   double chebyshev_weight) {
  if (is_dense_) {
    update_ghosts(engine_, contributions_);
  } else {
    if (engine_.rank_count() > 1) {
      Frontier changed(Array<LocalId>::copy_of(support_));
      updated_ghosts_ = update_ghosts(engine_, contributions_, changed);
    }
    grow_support();
  }
  PprKernel kernel{&in_edges_,
                   contributions_.data(),
                   previous_contributions_.data(),
                   divisors_.data(),
                   roles_.data(),
                   sources,
                   {},
                   damping_,
                   chebyshev_weight};
  for (std::size_t lane = 0; lane < Lanes::kCount; ++lane) {
    kernel.teleporting_masses[lane] = 1 - damping_ + damping_ * last.dangling_masses[lane];
  }
  const std::span<const LocalId> rows = get_support();
  std::atomic<std::uint64_t> arc_count = is_dense_ ? in_edges_.arc_count() : 0;
  const auto update_range = [&](std::size_t begin, std::size_t end) {
    std::uint64_t count = 0;
    for (std::size_t i = begin; !is_dense_ && i < end; ++i) count += in_edges_.degree(rows[i]);
    arc_count += count;
    return update_lanes<Totals>(kernel, rows.subspan(begin, end - begin));
  };
  const std::size_t grain = engine_.fragment().is_degree_ordered ? 256 : 2048;
  const Totals totals =
      engine_.pool().parallel_reduce(rows.size(), Totals{}, update_range, std::plus(), grain);
  std::swap(contributions_, previous_contributions_);
  engine_.edges_examined += arc_count;
  ++engine_.rounds;
  return reduce_ranks(engine_, totals);
}

void PprBatch::solve(const LaneSources& sources) {
  reset();
  Totals totals;
  for (std::size_t lane = 0; lane < Lanes::kCount; ++lane) {
    const LocalId source = sources[lane];
    if (source == kNotOwned) continue;
    contributions_[source][lane] = 1 / divisors_[source];
    totals.dangling_masses[lane] = roles_[source] & kIsDangling;
    roles_[source] |= kIsSource;
    is_reached_.set(source);
    support_.push_back(source);
  }
  totals = reduce_ranks(engine_, totals);
  bool can_accelerate = !engine_.fragment().description.directed && damping_ < 1;
  std::optional<ChebyshevWeights> chebyshev;
  double change = std::numeric_limits<double>::infinity();
  run_iterations(engine_, {}, [&](std::uint64_t iteration) {
    totals = iterate(sources, totals, chebyshev ? chebyshev->take_next() : 1);
    const double last_change = std::exchange(change, std::ranges::max(totals.changes));
    if (stop_.is_met(iteration + 1, change)) {
      can_accelerate = false;
      return std::exchange(chebyshev, std::nullopt).has_value();
    }
    // The first iterations only spread the source's value, and do not indicate the rate.
    if (can_accelerate && !chebyshev && iteration >= 4 &&
        is_chebyshev_faster(damping_, change / last_change)) {
      chebyshev.emplace(damping_);
    }
    return true;
  });
  for (const LocalId source : sources) {
    if (source != kNotOwned) roles_[source] &= kIsDangling;
  }
}

}  // namespace hubwire
