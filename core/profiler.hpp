#pragma once

#include "core/timeline.hpp"
#include "graph/graph.hpp"
#include "platform/stopwatch.hpp"

namespace hubwire {

/// A rank's time and traffic since construction, excluding the building of views.
class Profiler {
 public:
  Profiler(const Graph& graph, const Communicator& comm)
      : graph_(graph),
        comm_(comm),
        initial_traffic_(get_cumulative_traffic()),
        initial_time_(get_cumulative_time()) {}

  Traffic measure_traffic() const { return get_cumulative_traffic() - initial_traffic_; }
  TimeBreakdown measure_time() const {
    TimeBreakdown elapsed = get_cumulative_time();
    elapsed.add(initial_time_, -1);
    return elapsed;
  }

  /// Extends the timeline to the present. Costs one read of the clock.
  void update_timeline() { timeline_.record_totals(measure_time()); }
  const Timeline& timeline() const { return timeline_; }

 private:
  Traffic get_cumulative_traffic() const { return comm_.traffic() - graph_.layout_traffic(); }
  TimeBreakdown get_cumulative_time() const {
    return {stopwatch_.seconds() - graph_.layout_seconds(),
            comm_.traffic().seconds_sending - graph_.layout_traffic().seconds_sending,
            comm_.traffic().seconds_waiting - graph_.layout_traffic().seconds_waiting};
  }

  const Graph& graph_;
  const Communicator& comm_;
  Timeline timeline_;
  Traffic initial_traffic_;
  Stopwatch stopwatch_;
  TimeBreakdown initial_time_;
};

}  // namespace hubwire
