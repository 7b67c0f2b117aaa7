#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "transport/launch/children.hpp"
#include "transport/launch/rank.hpp"

namespace hubwire {

/// Runs this process as a rank, and ends the process when the job fails, whatever its main thread
/// is doing. It owns the handlers of the signals that stop a job, and a watchdog thread.
class Supervisor {
 public:
  struct Role {
    int rank = 0;
    /// srun or mpirun started the ranks.
    bool is_under_launcher = false;
    /// The user's command is an ssh to this process, which gets no signal when that ssh exits.
    bool is_relayed = false;
  };

  Supervisor(const LaunchOptions& options, const Role& role);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  ChildProcesses& get_children() { return children_; }
  ControlPlane& get_control_plane() { return rank_.get_control_plane(); }
  /// As Rank::join.
  const JobCredentials& join(JobCredentials credentials);
  /// Runs this rank, and waits for the children.
  void run(absl::FunctionRef<void(RankContext&)> body);
  /// Ends the job after the main thread caught `error`. Rank 0 throws the job's first failure, and
  /// the other ranks exit.
  [[noreturn]] void fail(const std::exception_ptr& error);

 private:
  void run_watchdog();
  std::optional<Failure> wait_for_failure();
  Failure terminate_children(Failure failure);
  void remove_shared_memory_files();
  [[noreturn]] void exit_as_worker(const Failure& failure);

  Role role_;
  std::mutex mutex_;
  std::optional<JobCredentials> credentials_;
  std::optional<Failure> first_failure_;
  Failure reported_failure_;
  std::atomic<bool> is_main_thread_done_ = false;
  std::atomic<bool> has_succeeded_ = false;
  ChildProcesses children_;
  Rank rank_;
  std::thread watchdog_;
};

}  // namespace hubwire
