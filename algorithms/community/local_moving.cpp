#include "algorithms/community/local_moving.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/operators/reductions.hpp"
#include "core/operators/vertex_flags.hpp"
#include "platform/hot.hpp"

namespace hubwire {
namespace {

using Cluster = VertexClustering::Cluster;
using Move = VertexClustering::Move;

/// Fewer sub-rounds make more neighbors move at once, and more cost exchanges and cache misses.
constexpr std::uint32_t kSubRoundCount = 8;
constexpr double kGainUnits = 256;
constexpr std::size_t kMaxChunkSize = 256;
constexpr int kMaxSweepCount = 20;

struct SweepTotals {
  /// In edge weight times kGainUnits, as an integer so that the sum is exact.
  std::int64_t gain = 0;
  std::uint64_t move_count = 0;
  std::uint64_t examined_arc_count = 0;
  std::uint64_t deferred_count = 0;

  SweepTotals operator+(const SweepTotals& other) const {
    return {gain + other.gain, move_count + other.move_count,
            examined_arc_count + other.examined_arc_count, deferred_count + other.deferred_count};
  }
};

/// Assigns clusters to sub-rounds, as their founders are assigned.
struct SubRoundSchedule {
  /// Odd.
  std::uint32_t multiplier;

  std::uint32_t get_sub_round(std::uint32_t priority) const {
    return pick_below(kSubRoundCount, std::uint64_t{priority * multiplier} << 32);
  }
};

/// Chooses moves in one sub-round. A vertex's score for a cluster is its arcs' weight into it, less
/// the weight expected in a random graph; a move gains the difference of two scores.
template <bool kIsRefinement>
struct MoveChooser {
  const VertexClustering* clustering;
  const std::int64_t* volumes;
  const std::uint32_t* assignment;
  const Cluster* clusters;
  /// The resolution over the total volume.
  double penalty;
  SubRoundSchedule schedule;
  /// Indexed by owned vertex. Set for one that deferred its move.
  std::uint8_t* next_flags;
  Move* next_move;
  SweepTotals totals;

  void prefetch(std::uint32_t cluster) const { __builtin_prefetch(clusters + cluster); }

  double get_current_score(LocalId vertex, std::int64_t internal_weight) const {
    const std::int64_t other_volume = clusters[assignment[vertex]].weight - volumes[vertex];
    return static_cast<double>(internal_weight) -
           penalty * static_cast<double>(volumes[vertex]) * static_cast<double>(other_volume);
  }

  /// No other cluster scores more than the weight of all arcs that leave the current one.
  bool can_skip(LocalId vertex, const std::uint32_t* keys, const std::int64_t* weights,
                std::size_t degree) const {
    const std::uint32_t current = assignment[vertex];
    if (kIsRefinement || clusters[current].weight == volumes[vertex]) return false;
    std::int64_t internal_weight = 0;
    std::int64_t total_weight = 0;
    if (weights == nullptr) {
      std::uint32_t count = 0;
#pragma omp simd reduction(+ : count)
      for (std::size_t i = 0; i < degree; ++i) count += keys[i] == current;
      internal_weight = count;
      total_weight = static_cast<std::int64_t>(degree);
    } else {
#pragma omp simd reduction(+ : internal_weight, total_weight)
      for (std::size_t i = 0; i < degree; ++i) {
        internal_weight += weights[i] & -std::int64_t{keys[i] == current};
        total_weight += weights[i];
      }
    }
    return get_current_score(vertex, internal_weight) >=
           static_cast<double>(total_weight - internal_weight);
  }

  template <class Sums>
  void visit(LocalId vertex, Sums& sums) {
    const std::uint32_t current = assignment[vertex];
    const Cluster own = clusters[vertex];
    const std::uint32_t sub_round = schedule.get_sub_round(own.priority);
    const double cost = penalty * static_cast<double>(volumes[vertex]);
    const double current_score = get_current_score(vertex, sums.get_weight(current));
    // A candidate's rank has its score in the high half, as a float, and its priority as tie-break.
    // Comparing integers needs no branch.
    const auto make_rank = [](double score, std::uint32_t priority) {
      const auto bits = std::bit_cast<std::int32_t>(static_cast<float>(score));
      return std::int64_t{bits} << 32 | priority;
    };
    // No other vertex can join the vertex's own cluster while that is empty.
    std::uint32_t best = !kIsRefinement && own.weight == 0 && current_score < 0 ? vertex : current;
    std::int64_t best_rank = make_rank(std::max(current_score, 0.0), UINT32_MAX);
    sums.drain([&](std::uint32_t candidate, std::int64_t weight) {
      const Cluster& cluster = clusters[candidate];
      std::int64_t rank =
          make_rank(static_cast<double>(weight) - cost * static_cast<double>(cluster.weight),
                    cluster.priority);
      if (kIsRefinement) {
        // A founder in this sub-round may leave, which would disconnect those that join it.
        rank |= -std::int64_t{(cluster.parent != own.parent) |
                              (schedule.get_sub_round(cluster.priority) == sub_round)};
      }
      best = rank > best_rank ? candidate : best;
      best_rank = std::max(rank, best_rank);
    });
    if (best == current) return;
    // Of two lone vertices that might swap clusters, one waits for the next sweep.
    if (!kIsRefinement && schedule.get_sub_round(clusters[best].priority) == sub_round &&
        clusters[current].weight == volumes[vertex] &&
        clusters[current].priority > clusters[best].priority) {
      set_flag(next_flags[vertex]);
      ++totals.deferred_count;
      return;
    }
    *next_move++ = {vertex, best};
    const double best_score = std::bit_cast<float>(static_cast<std::int32_t>(best_rank >> 32));
    totals.gain += static_cast<std::int64_t>((best_score - current_score) * kGainUnits) + 1;
  }
};

/// `chooser` is a copy, so that its fields stay in registers.
template <class Chooser>
HUBWIRE_HOT SweepTotals choose_moves(Chooser chooser, const WeightedRows& rows,
                                     std::span<const LocalId> vertices,
                                     WeightAccumulator& accumulator, Move* moves) {
  for (const LocalId vertex : vertices) {
    __builtin_prefetch(chooser.assignment + vertex);
    __builtin_prefetch(chooser.volumes + vertex);
    __builtin_prefetch(chooser.clusters + vertex);
    chooser.totals.examined_arc_count += rows.get_degree(vertex);
  }
  chooser.next_move = moves;
  aggregate_neighbors(rows, vertices, chooser.assignment, chooser.clustering->get_clusters().size(),
                      accumulator, chooser);
  chooser.totals.move_count = chooser.next_move - moves;
  return chooser.totals;
}

class Sweeper {
 public:
  Sweeper(const CommunityLevel& level, VertexClustering& clustering)
      : level_(level),
        engine_(level.engine),
        clustering_(clustering),
        accumulators_(engine_.pool().size()),
        next_flags_(engine_, 0) {}

  /// Visits `vertices` once, and returns all ranks' totals.
  template <bool kIsRefinement>
  SweepTotals sweep(std::span<const LocalId> vertices) {
    const SubRoundSchedule schedule{
        static_cast<std::uint32_t>(mix_hash(level_.seed, ++sweep_count_) >> 32 | 1)};
    const Cluster* const clusters = clustering_.get_clusters().data();
    BucketedItems<LocalId> sub_rounds = bucket_items(
        engine_.pool(), vertices, kSubRoundCount,
        [&](LocalId vertex) { return schedule.get_sub_round(clusters[vertex].priority); });
    std::uint64_t occupied = 0;
    for (std::size_t index = 0; index < kSubRoundCount; ++index) {
      occupied |= std::uint64_t{!sub_rounds[index].empty()} << index;
    }
    SweepTotals totals;
    moved_.clear();
    for_each_bit(reduce_ranks(engine_, occupied, std::bit_or()), 0, [&](std::size_t index) {
      totals = totals + run_sub_round<kIsRefinement>(schedule, sub_rounds[index]);
    });
    engine_.edges_examined += totals.examined_arc_count;
    engine_.end_round();
    return reduce_ranks(engine_, totals);
  }

  /// The vertices that deferred a move, or whose neighbor moved to a community other than theirs.
  Frontier find_affected_vertices() {
    const std::uint32_t* const assignment = clustering_.get_assignment().data();
    for (const Array<Move>& moves : moved_) {
      engine_.pool().parallel_for_ranges(
          moves.size(), 256, [&](std::size_t begin, std::size_t end, int) {
            for (const Move move : moves.span().subspan(begin, end - begin)) {
              for (const LocalId neighbor : level_.rows[move.vertex]) {
                if (assignment[neighbor] != move.cluster) set_flag(next_flags_[neighbor]);
              }
            }
          });
    }
    reduce_ghost_flags(engine_, next_flags_);
    Frontier affected = filter_vertices(engine_, [&](LocalId v) { return next_flags_[v] != 0; });
    fill_array<std::uint8_t>(engine_.pool(), next_flags_.span(), 0);
    return affected;
  }

 private:
  template <bool kIsRefinement>
  SweepTotals run_sub_round(SubRoundSchedule schedule, std::span<LocalId> vertices) {
    const MoveChooser<kIsRefinement> chooser{&clustering_,
                                             level_.volumes.data(),
                                             clustering_.get_assignment().data(),
                                             clustering_.get_clusters().data(),
                                             level_.resolution / level_.total_volume,
                                             schedule,
                                             next_flags_.data()};
    // Chunks are small where degrees are large, so that the hubs do not share one.
    const std::size_t grain = std::clamp<std::size_t>(
        8192 * level_.rows.begins.size() / (level_.rows.neighbors.size() + 1), 4, kMaxChunkSize);
    std::vector<SweepTotals> chunk_totals((vertices.size() + grain - 1) / grain);
    Array<Move> moves(vertices.size());
    std::atomic<std::size_t> move_count = 0;
    engine_.pool().parallel_for_ranges(
        vertices.size(), grain, [&](std::size_t begin, std::size_t end, int thread_index) {
          if (kIsRefinement) {
            const auto is_merged = [&](LocalId v) {
              return chooser.clusters[v].weight != chooser.volumes[v];
            };
            end = std::remove_if(vertices.begin() + begin, vertices.begin() + end, is_merged) -
                  vertices.begin();
          }
          std::array<Move, kMaxChunkSize> chunk_moves;
          const SweepTotals totals =
              choose_moves(chooser, level_.rows, vertices.subspan(begin, end - begin),
                           accumulators_[thread_index], chunk_moves.data());
          std::copy_n(chunk_moves.data(), totals.move_count,
                      moves.data() + move_count.fetch_add(totals.move_count));
          chunk_totals[begin / grain] = totals;
        });
    moves.truncate(move_count);
    clustering_.apply_moves(moves.span());
    if (!kIsRefinement) moved_.push_back(std::move(moves));
    return std::reduce(chunk_totals.begin(), chunk_totals.end());
  }

  const CommunityLevel& level_;
  Engine& engine_;
  VertexClustering& clustering_;
  std::vector<WeightAccumulator> accumulators_;
  VertexArray<std::uint8_t> next_flags_;
  /// The last sweep's moves, by sub-round.
  std::vector<Array<Move>> moved_;
  std::uint64_t sweep_count_ = 0;
};

Frontier find_connected_vertices(const CommunityLevel& level) {
  return filter_vertices(level.engine, [&](LocalId v) { return level.rows.get_degree(v) > 0; });
}

}  // namespace

void move_vertices_locally(const CommunityLevel& level, VertexClustering& communities,
                           double tolerance) {
  Sweeper sweeper(level, communities);
  Frontier active = find_connected_vertices(level);
  const std::uint64_t vertex_count = reduce_ranks(level.engine, active.size());
  for (int sweep = 0; sweep < kMaxSweepCount; ++sweep) {
    const SweepTotals totals = sweeper.sweep<false>(active.get_list(level.engine));
    const double gain = 2 * static_cast<double>(totals.gain) / kGainUnits / level.total_volume;
    if (totals.move_count == 0 ? totals.deferred_count == 0 : gain < tolerance) break;
    // If most vertices moved, nearly all are affected.
    active = 2 * totals.move_count > vertex_count ? find_connected_vertices(level)
                                                  : sweeper.find_affected_vertices();
  }
}

void refine_communities(const CommunityLevel& level, VertexClustering& subcommunities) {
  Sweeper(level, subcommunities).sweep<true>(find_connected_vertices(level).get_list(level.engine));
}

double compute_modularity(const CommunityLevel& level, const VertexClustering& communities) {
  const WeightedRows& rows = level.rows;
  const Array<std::uint32_t>& assignment = communities.get_assignment();
  const std::int64_t cut_weight = reduce_vertices(level.engine, [&](LocalId vertex) {
    std::int64_t weight = 0;
    for (std::uint64_t arc = rows.begins[vertex]; arc < rows.ends[vertex]; ++arc) {
      weight += (assignment[rows.neighbors[arc]] != assignment[vertex]) *
                (rows.weights.empty() ? 1 : rows.weights[arc]);
    }
    return weight;
  });
  const double squared_fractions = reduce_vertices(level.engine, [&](LocalId founder) {
    return std::pow(
        static_cast<double>(communities.get_clusters()[founder].weight) / level.total_volume, 2);
  });
  return 1 - static_cast<double>(cut_weight) / level.total_volume -
         level.resolution * squared_fractions;
}

}  // namespace hubwire
