#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include "platform/progress.hpp"

namespace hubwire {

/// Formats a Progress, with an estimate of the time left in its stage.
class ProgressFormatter {
 public:
  /// `seconds` is the present time, on any clock.
  std::string format_line(const Progress& progress, double seconds);

 private:
  // The first observation of the stage. A resumed stage starts with work already done.
  const char* stage_ = nullptr;
  std::uint64_t total_ = 0;
  std::uint64_t first_done_ = 0;
  double first_seconds_ = 0;
  // The last observation at which work had been completed.
  std::uint64_t last_done_ = 0;
  double last_seconds_ = 0;
};

/// Shows a rank's progress on standard error during its lifetime, if that is a terminal and the
/// work is not brief. It clears the line at the end.
class ProgressBar {
 public:
  ProgressBar(const Progress& progress, bool is_enabled);

  void stop() { display_thread_ = {}; }

 private:
  std::jthread display_thread_;
};

}  // namespace hubwire
