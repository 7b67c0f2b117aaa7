#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "transport/rank_context.hpp"

namespace hubwire {

struct LaunchOptions {
  /// Zero: the launcher's tasks under srun or mpirun, else one per NUMA node of each host. One: an
  /// independent job, even under a launcher.
  int ranks = 0;
  /// A lower bound for a job that starts its own ranks.
  int min_ranks = 1;
  /// Per rank. Zero: one per core of the rank's portion of its host.
  int threads = 0;
  std::vector<std::string> hosts;
  std::string interface;
  std::string provider = "auto";
  /// The total size of one rank's receive rings. Zero: 4 MiB, rising to 64 MiB at 1,024 ranks.
  std::size_t ring_budget_bytes = 0;
  /// A rank that sends nothing for this long is lost. HUBWIRE_HEARTBEAT_SECONDS overrides it.
  double heartbeat_timeout_seconds = 15;
  /// SIGTERM and SIGUSR1 do not end the job, but make is_stop_requested() true on the ranks that
  /// receive them.
  bool defer_sigterm = false;
  /// Whether the job is too small to repay a second rank on the same host. It is called only if
  /// that decides the default rank count.
  std::function<bool()> is_input_small;
  /// The arguments, without the program's name, that make this executable run the same job again.
  std::vector<std::string> arguments;
};

/// Runs `body` as this process's rank of a job. The process that the user started is rank 0 and
/// starts the others, unless a launcher has. When `body` throws on any rank, or a rank is lost, the
/// whole job ends: only rank 0 reports the cause, and no process is left.
///
/// Rank 0 throws the cause as InputError or RunError. If `body` does not unwind within a second, it
/// prints the cause and exits instead. The other ranks of a failed job exit inside this call.
void run_job(const LaunchOptions& options, absl::FunctionRef<void(RankContext&)> body);

/// Whether standard output is an interactive terminal. mpirun gives its ranks a terminal even when
/// its own output goes to a file.
bool is_output_terminal();

/// Whether this process has received a deferred SIGTERM or SIGUSR1.
bool is_stop_requested();
/// Overrides LaunchOptions::defer_sigterm from now on, and clears is_stop_requested().
void set_sigterm_deferred(bool is_deferred);

/// Like run_job, but every rank is a thread of this process, over the real fabric on loopback.
/// Rethrows the first failure. It installs no signal handler and never exits the process.
void run_job_in_threads(const LaunchOptions& options, absl::FunctionRef<void(RankContext&)> body);

}  // namespace hubwire
