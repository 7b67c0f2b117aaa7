#pragma once

#include <memory>
#include <string>

namespace hubwire {

/// srun or mpirun, which has started all ranks, as a way to pass rank 0's credentials to the
/// others.
class Launcher {
 public:
  struct Layout {
    int rank = 0;
    int rank_count = 0;
    bool is_single_host = false;
  };

  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  virtual Layout get_layout() const = 0;
  /// Rank 0 calls this, and the others fetch_credentials(). Destroy the launcher once all have
  /// joined.
  virtual void publish_credentials(const std::string& credentials) = 0;
  virtual std::string fetch_credentials() = 0;
};

/// The launcher that started this process as one of several tasks, or null. Throws under a launcher
/// that cannot be used, where each task would otherwise run the whole job.
std::unique_ptr<Launcher> find_launcher();

/// Throws RunError if libpmix or its server is unavailable.
std::unique_ptr<Launcher> connect_to_pmix();

/// A warning if this process is in a Slurm allocation of several nodes but not in a step of it,
/// else an empty string.
std::string describe_unused_allocation();

}  // namespace hubwire
