#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "job/report/result_summary.hpp"
#include "job/results/result_rows.hpp"
#include "job/stats.hpp"

namespace hubwire {

/// What the page of `--report` shows beyond RunStats. Its size does not grow with the graph, the
/// rounds or, past kMaxRankGroupCount, the ranks. The page omits the parts that are not set.
struct Report {
  static constexpr int kMaxRankGroupCount = 64;

  /// Consecutive ranks that share a row of the timeline and of the traffic matrix.
  struct RankGroup {
    int first_rank = 0;
    int rank_count = 0;
    /// Summed over those ranks.
    std::array<TimeBreakdown, Timeline::kSliceCount> slices{};
    TimeBreakdown total_time;
    /// Indexed by receiving group.
    std::vector<std::uint64_t> bytes_to;
  };

  std::string graph;
  std::string summary;
  ResultSummary result;
  std::optional<Histogram> degrees;
  double slice_seconds = 0;
  /// The slowest rank's.
  double seconds = 0;
  /// Only on rank 0.
  std::vector<RankGroup> rank_groups;

  /// Records the time and traffic of a computation that has just ended. Collective.
  void record(Timeline timeline, const Traffic& traffic, Communicator& comm);
  /// Adds a batch to `result`, and sets `degrees`. Collective.
  void record(const ResultRows& rows, const Fragment& fragment, RankContext& context);

  /// One page that needs no other file and runs no script. Requires result.finish().
  std::string to_html(const RunStats& stats) const;
};

}  // namespace hubwire
