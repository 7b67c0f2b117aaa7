#pragma once

#include <absl/functional/function_ref.h>

#include <exception>
#include <memory>
#include <mutex>

#include "transport/control/control_plane.hpp"
#include "transport/fabric/data_plane.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

/// The life cycle of one rank, whether a process or a thread: it joins its job, binds its threads,
/// opens the data plane, runs and leaves.
class Rank {
 public:
  /// `on_failure` receives the job's first failure, on any thread, before the pool is cancelled.
  Rank(const LaunchOptions& options, ControlPlane::FailureHandler on_failure);

  /// Makes this a rank of a larger job. Returns the credentials with the master's port filled in.
  const JobCredentials& join(int rank, JobCredentials credentials);
  /// After join().
  ControlPlane& get_control_plane() { return *control_; }
  /// With `may_open_in_background`, `body` may start before the fabric is open.
  void run(absl::FunctionRef<void(RankContext&)> body, bool may_open_in_background = false);

  /// Ends the whole job. Thread-safe.
  void fail(const Failure& failure);
  /// The failure that reports `error`, which was thrown on this rank.
  Failure describe_error(const std::exception_ptr& error) const;
  /// After run() has returned.
  void close_fabric() { data_plane_.reset(); }
  /// After fail(). Leaks the endpoint, because closing one that peers still write to can crash
  /// verbs.
  void abandon_fabric();

 private:
  void handle_failure(const Failure& failure);
  void report_error(const std::exception_ptr& error);
  void set_pool(ThreadPool* pool);
  void open_data_plane(const CpuAffinity& affinity, bool may_open_in_background);

  const LaunchOptions& options_;
  ControlPlane::FailureHandler on_failure_;
  std::mutex mutex_;
  ThreadPool* pool_ = nullptr;
  bool has_failed_ = false;
  std::unique_ptr<ControlPlane> control_;
  std::unique_ptr<DataPlane> data_plane_;
};

/// Throws InputError for an invalid rank count, thread count or host name.
void validate_launch_options(const LaunchOptions& options);

}  // namespace hubwire
