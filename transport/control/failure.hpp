#pragma once

#include <optional>
#include <string>

namespace hubwire {

/// The cause of a job's early termination.
struct Failure {
  static constexpr int kRunErrorStatus = 1;
  static constexpr int kInputErrorStatus = 2;

  std::string message;
  int exit_status = kRunErrorStatus;
  /// The rank that exited or missed its heartbeats, if that is the cause.
  std::optional<int> lost_rank;
};

}  // namespace hubwire
