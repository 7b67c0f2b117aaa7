// The distance from each source to each target, streamed in the order of the sources.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "core/multi_source/batched_distances.hpp"

namespace hubwire {
namespace {

constexpr std::uint64_t kMaxDistanceRowCount = 100'000'000'000;
/// The rows that a rank hands to the writer at once, unless one source has more.
constexpr std::uint64_t kDistanceRowsPerRank = std::uint64_t{1} << 21;

/// The distances from a batch of origins to the owned destinations. Searches against the edges
/// have the targets as their origins.
class DistanceMatrix {
 public:
  DistanceMatrix(Engine& engine, const VertexSet& origins, const VertexSet& destinations,
                 Direction direction)
      : engine_(engine),
        origins_(engine, origins.global_ids),
        destinations_(engine, destinations.global_ids),
        is_reversed_(direction == Direction::in),
        columns_(engine, kNoColumn),
        searches_(
            engine, origins_,
            {.direction = direction,
             .is_weighted = engine.fragment().description.weighted,
             .targets = destinations.total > 0 ? std::optional(destinations.owned) : std::nullopt,
             .max_batch_size =
                 std::min(kMaxLaneCount, count_affordable_lanes(engine, sizeof(double)))}) {
    const auto owned = destinations_.get_owned();
    engine.pool().parallel_for(
        owned.size(), [&](std::size_t column) { columns_[owned[column].local_id] = column; });
  }

  bool is_finished() const { return next_origin_ == origins_.size(); }

  /// The rows of the next `max_count` origins, or of all that remain. Collective.
  AnswerColumns take_rows(std::uint64_t max_count) {
    const auto owned = destinations_.get_owned();
    const std::uint64_t first = next_origin_;
    const std::uint64_t end = first + std::min(max_count, origins_.size() - first);
    Array<GlobalId> origins((end - first) * owned.size());
    Array<GlobalId> destinations(origins.size());
    Array<double> values(origins.size());
    for (; next_origin_ < end; ++next_origin_) {
      if (next_origin_ == batch_end_) search_batch();
      const std::size_t first_row = (next_origin_ - first) * owned.size();
      const std::size_t first_cell = (next_origin_ - batch_begin_) * owned.size();
      engine_.pool().parallel_for(owned.size(), [&](std::size_t column) {
        origins[first_row + column] = origins_[next_origin_];
        destinations[first_row + column] = owned[column].global_id;
        values[first_row + column] = cells_[first_cell + column];
      });
    }
    if (is_reversed_) std::swap(origins, destinations);
    return make_columns(VertexReferences{std::move(origins)},
                        VertexReferences{std::move(destinations)}, std::move(values));
  }

 private:
  static constexpr std::uint32_t kNoColumn = std::numeric_limits<std::uint32_t>::max();

  void search_batch() {
    // Written rows cannot be resumed, so this save only lets SIGTERM stop the job.
    if (engine_.is_checkpoint_due()) engine_.checkpoints->save(0, {});
    report_source_progress(engine_, origins_, batch_end_);
    batch_begin_ = batch_end_;
    batch_end_ += searches_.search_batch(batch_begin_);
    const std::size_t width = destinations_.get_owned().size();
    cells_ = {};
    cells_ = make_filled_array(engine_.pool(), (batch_end_ - batch_begin_) * width, HUGE_VAL);
    searches_.for_each_distance([&](LocalId vertex, LaneMask lanes, double distance) {
      const std::uint32_t column = columns_[vertex];
      if (column == kNoColumn) return;
      for_each_bit(lanes, 0, [&](std::size_t lane) { cells_[lane * width + column] = distance; });
    });
  }

  Engine& engine_;
  SourceList origins_;
  SourceList destinations_;
  bool is_reversed_;
  /// Each vertex's index among the owned destinations, or kNoColumn.
  VertexArray<std::uint32_t> columns_;
  BatchedDistances searches_;
  /// Indexed by origin in [batch_begin_, batch_end_), then by column.
  Array<double> cells_;
  std::uint64_t batch_begin_ = 0;
  std::uint64_t batch_end_ = 0;
  std::uint64_t next_origin_ = 0;
};

Answer compute_distances(Engine& engine, const Parameters&, const Sources& sources) {
  const VertexSet& targets = sources.targets;
  const std::uint64_t target_count =
      targets.total > 0 ? targets.total : engine.fragment().total_vertices();
  if (sources.total > kMaxDistanceRowCount / target_count) {
    throw InputError(fmt::format(
        "{} sources and {} targets exceed the limit of {} rows; give fewer --sources or --targets",
        sources.total, target_count, kMaxDistanceRowCount));
  }
  const std::uint64_t batch_row_count = kDistanceRowsPerRank * engine.rank_count();
  Answer answer;
  // Searches from the targets give rows in the wrong order, so all must fit in memory to be sorted.
  if (2 * target_count < sources.total && sources.total * target_count <= 8 * batch_row_count) {
    answer.columns =
        DistanceMatrix(engine, targets, sources, Direction::in).take_rows(target_count);
    return answer;
  }
  const auto matrix = std::make_shared<DistanceMatrix>(engine, sources, targets, Direction::out);
  const std::uint64_t source_count = std::max<std::uint64_t>(1, batch_row_count / target_count);
  answer.columns = matrix->take_rows(source_count);
  answer.next_batch = [matrix, source_count]() -> std::optional<AnswerColumns> {
    if (matrix->is_finished()) return std::nullopt;
    return matrix->take_rows(source_count);
  };
  return answer;
}

}  // namespace

AlgorithmSpec make_distances_spec() {
  return {.name = "distances",
          .compute = compute_distances,
          .sources = Use::always,
          .weights = Use::always,
          .targets = Use::if_given,
          .summary = "Minimum sum of weights from each source to each target, or to every vertex",
          .row_key = RowKey::pair,
          .columns = {{.name = "source"}, {.name = "target"}, {.name = "value"}}};
}

}  // namespace hubwire
