// Personalised PageRank for each source by itself, as the vertices with the largest values.

#include <bit>
#include <memory>

#include "algorithms/algorithm.hpp"
#include "algorithms/centrality/ppr_batch.hpp"
#include "core/operators/reductions.hpp"

namespace hubwire {
namespace {

struct PprRow {
  GlobalId source;
  GlobalId vertex;
  double value;
};

/// Keeps 36 bits, so that values that differ only by rounding tie, and are then ordered by id.
double round_for_ranking(double value) {
  constexpr std::uint64_t kDroppedMask = (1 << 16) - 1;
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + kDroppedMask / 2) &
                               ~kDroppedMask);
}

/// Returns the smallest value kept if any row was dropped, and otherwise 0.
double keep_largest(std::vector<PprRow>& rows, std::size_t count) {
  if (rows.size() <= count) return 0;
  std::nth_element(rows.data(), &rows[count - 1], rows.data() + rows.size(),
                   [](const PprRow& a, const PprRow& b) {
                     return a.value != b.value ? a.value > b.value : a.vertex < b.vertex;
                   });
  rows.resize(count);
  return rows.back().value;
}

class PprStream {
 public:
  PprStream(Engine& engine, const Parameters& parameters, const Sources& sources)
      : engine_(engine),
        sources_(sources.global_ids),
        local_sources_(sources_.size(), PprBatch::kNotOwned),
        top_count_(parameters.get_count("top")),
        batch_(engine, parameters) {
    for (const LocalId source : sources.owned) {
      const GlobalId id = engine.fragment().global_ids[source];
      local_sources_[std::ranges::lower_bound(sources_, id) - sources_.begin()] = source;
    }
    engine.context.progress.begin("computing", sources_.size());
  }

  /// Each rank's best rows for the next sources. The job keeps the best of all ranks.
  std::optional<AnswerColumns> compute_next_batch() {
    constexpr std::size_t kRowsPerBatch = 1 << 20;
    if (next_source_ == sources_.size()) return std::nullopt;
    std::vector<PprRow> rows;
    while (next_source_ < sources_.size() && reduce_ranks(engine_, rows.size()) < kRowsPerBatch) {
      const std::size_t lane_count = std::min(Lanes::kCount, sources_.size() - next_source_);
      PprBatch::LaneSources lanes;
      lanes.fill(PprBatch::kNotOwned);
      std::copy_n(&local_sources_[next_source_], lane_count, lanes.begin());
      batch_.solve(lanes);
      append_best_rows(lane_count, rows);
      next_source_ += lane_count;
      engine_.context.progress.advance(lane_count);
    }
    const auto get_column = [&](auto field) {
      return tabulate_array(engine_.pool(), rows.size(),
                            [&](std::size_t i) { return rows[i].*field; });
    };
    return make_columns(VertexReferences{get_column(&PprRow::source)},
                        VertexReferences{get_column(&PprRow::vertex)}, get_column(&PprRow::value));
  }

 private:
  void append_best_rows(std::size_t lane_count, std::vector<PprRow>& rows) const {
    using RowsByLane = std::array<std::vector<PprRow>, Lanes::kCount>;
    const std::span<const LocalId> support = batch_.get_support();
    const auto select_range = [&](std::size_t begin, std::size_t end) {
      RowsByLane best;
      Lanes thresholds{};
      for (const LocalId vertex : support.subspan(begin, end - begin)) {
        for (std::size_t lane = 0; lane < lane_count; ++lane) {
          const double value = round_for_ranking(batch_.get_value(vertex, lane));
          if (value < thresholds[lane] || value <= 0) continue;
          best[lane].push_back(
              {sources_[next_source_ + lane], engine_.fragment().global_ids[vertex], value});
          if (best[lane].size() / 4 > top_count_)
            thresholds[lane] = keep_largest(best[lane], top_count_);
        }
      }
      return best;
    };
    const auto merge = [&](RowsByLane& best, const RowsByLane& other) {
      for (std::size_t lane = 0; lane < lane_count; ++lane) {
        best[lane].insert(best[lane].end(), other[lane].begin(), other[lane].end());
        keep_largest(best[lane], top_count_);
      }
      return std::move(best);
    };
    for (const auto& best :
         engine_.pool().parallel_reduce(support.size(), RowsByLane{}, select_range, merge)) {
      rows.insert(rows.end(), best.begin(), best.end());
    }
  }

  Engine& engine_;
  std::vector<GlobalId> sources_;
  /// Parallel to `sources_`.
  Array<LocalId> local_sources_;
  std::size_t top_count_;
  PprBatch batch_;
  std::size_t next_source_ = 0;
};

Answer compute_ppr(Engine& engine, const Parameters& parameters, const Sources& sources) {
  const auto stream = std::make_shared<PprStream>(engine, parameters, sources);
  Answer answer;
  answer.columns = *stream->compute_next_batch();
  answer.next_batch = [stream] { return stream->compute_next_batch(); };
  return answer;
}

}  // namespace

AlgorithmSpec make_ppr_spec() {
  return {.name = "ppr",
          .compute = compute_ppr,
          .sources = Use::always,
          .weights = Use::if_named,
          .summary = "Personalised PageRank for each source by itself",
          .options = {make_top_option("20"), make_damping_option(), make_tolerance_option("1e-6")},
          .row_key = RowKey::pair,
          .columns = {{"source"}, {"vertex"}, {"value"}},
          .expected_rounds = 30};
}

}  // namespace hubwire
