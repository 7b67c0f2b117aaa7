#include "core/timeline.hpp"

#include <algorithm>
#include <utility>

namespace hubwire {

void Timeline::record_totals(const TimeBreakdown& totals) {
  if (totals.total <= totals_.total) return;
  const double interval_start = totals_.total;
  TimeBreakdown interval = totals;
  interval.add(std::exchange(totals_, totals), -1);
  widen_slices(totals.total / kSliceCount);
  for (auto slice = static_cast<std::size_t>(interval_start / slice_seconds_); slice < kSliceCount;
       ++slice) {
    const double start = static_cast<double>(slice) * slice_seconds_;
    if (start >= totals.total) break;
    const double overlap =
        std::min(totals.total, start + slice_seconds_) - std::max(interval_start, start);
    slices_[slice].add(interval, overlap / interval.total);
  }
}

void Timeline::widen_slices(double seconds) {
  for (; slice_seconds_ < seconds; slice_seconds_ *= 2) {
    for (std::size_t slice = 1; slice < kSliceCount; ++slice) {
      slices_[slice / 2].add(std::exchange(slices_[slice], {}));
    }
  }
}

}  // namespace hubwire
