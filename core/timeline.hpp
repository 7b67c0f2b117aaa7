#pragma once

#include <array>
#include <cstddef>

namespace hubwire {

/// Seconds by activity. Time that is neither sending nor waiting is computing.
struct TimeBreakdown {
  double total = 0;
  double sending = 0;
  double waiting = 0;

  double get_computing_seconds() const { return total - sending - waiting; }
  /// Adds `other` multiplied by `factor`.
  void add(const TimeBreakdown& other, double factor = 1) {
    total += factor * other.total;
    sending += factor * other.sending;
    waiting += factor * other.waiting;
  }
};

/// One rank's TimeBreakdown in slices of equal duration. The duration doubles whenever the slices
/// are full, so the size is independent of the run time and the round count.
class Timeline {
 public:
  static constexpr std::size_t kSliceCount = 192;

  /// `totals` are cumulative. Their growth since the last call is spread evenly over that interval.
  void record_totals(const TimeBreakdown& totals);
  /// Makes the slices at least `seconds` long, to match another rank's.
  void widen_slices(double seconds);

  double slice_seconds() const { return slice_seconds_; }
  const std::array<TimeBreakdown, kSliceCount>& slices() const { return slices_; }
  const TimeBreakdown& totals() const { return totals_; }

 private:
  std::array<TimeBreakdown, kSliceCount> slices_{};
  double slice_seconds_ = 0x1p-24;
  TimeBreakdown totals_;
};

}  // namespace hubwire
