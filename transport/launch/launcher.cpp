#include "transport/launch/launcher.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "platform/error.hpp"
#include "platform/stopwatch.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {
namespace {

constexpr double kRendezvousTimeoutSeconds = 60;
// Every waiting rank polls a shared file server, so the interval grows quickly.
constexpr double kFirstPollIntervalSeconds = 0.01;
constexpr double kMaxPollIntervalSeconds = 1;

/// srun without PMIx. The credentials pass through a file that only its owner can read.
class SlurmStepLauncher final : public Launcher {
 public:
  SlurmStepLauncher()
      : directory_(get_environment("HUBWIRE_RENDEZVOUS_DIR", get_environment("HOME", "."))),
        // srun's port distinguishes a requeued job from its earlier run.
        path_(fmt::format("{}/.hubwire-{}.{}.{}", directory_, get_environment("SLURM_JOB_ID"),
                          get_environment("SLURM_STEP_ID"),
                          get_environment("SLURM_SRUN_COMM_PORT"))) {}

  ~SlurmStepLauncher() override {
    if (is_published_) unlink(path_.c_str());
  }

  Layout get_layout() const override {
    return {get_environment_integer("SLURM_PROCID"),
            get_environment_integer("SLURM_STEP_NUM_TASKS"),
            get_environment_integer("SLURM_STEP_NUM_NODES") == 1};
  }

  void publish_credentials(const std::string& credentials) override {
    std::string make_staging_path = path_ + ".XXXXXX";
    const int descriptor = mkstemp(make_staging_path.data());
    if (descriptor < 0) throw RunError(append_remedy(format_errno("cannot write " + path_)));
    const bool is_written =
        write(descriptor, credentials.data(), credentials.size()) == std::ssize(credentials);
    is_published_ = close(descriptor) == 0 && is_written &&
                    rename(make_staging_path.c_str(), path_.c_str()) == 0;
    if (is_published_) return;
    const std::string message = format_errno("cannot write " + path_);
    unlink(make_staging_path.c_str());
    throw RunError(append_remedy(message));
  }

  std::string fetch_credentials() override {
    const Stopwatch waiting;
    for (double interval = kFirstPollIntervalSeconds; waiting.seconds() < kRendezvousTimeoutSeconds;
         interval = std::min(2 * interval, kMaxPollIntervalSeconds)) {
      // Opening the directory makes an NFS client drop its negative cache entry for the file.
      if (DIR* directory = opendir(directory_.c_str())) closedir(directory);
      struct stat status {};
      std::string credentials;
      if (lstat(path_.c_str(), &status) == 0 && status.st_uid == geteuid() &&
          std::getline(std::ifstream(path_), credentials)) {
        return credentials;
      }
      std::this_thread::sleep_for(std::chrono::duration<double>(interval));
    }
    throw RunError(append_remedy(fmt::format("{} did not appear on {} within {} s", path_,
                                             get_host_name(), kRendezvousTimeoutSeconds)));
  }

 private:
  static std::string append_remedy(const std::string& message) {
    return message +
           "; use `srun --mpi=pmix`, or set HUBWIRE_RENDEZVOUS_DIR to a directory that all nodes "
           "share";
  }

  std::string directory_;
  std::string path_;
  bool is_published_ = false;
};

/// Needs libpmix only if there are several tasks and they have no other rendezvous.
std::unique_ptr<Launcher> create_pmix_launcher() {
  // mpirun inside an allocation leaves Slurm's variables set, but they describe its own daemons.
  const int mpi_rank_count = get_environment_integer("OMPI_COMM_WORLD_SIZE");
  const bool is_slurm_task = mpi_rank_count == 0 &&
                             get_environment_integer("SLURM_STEP_NUM_TASKS") > 0 &&
                             get_environment("SLURM_PROCID") == get_environment("PMIX_RANK");
  const int task_count =
      is_slurm_task ? get_environment_integer("SLURM_STEP_NUM_TASKS") : mpi_rank_count;
  if (task_count == 1) return nullptr;
  try {
    return connect_to_pmix();
  } catch (const RunError& error) {
    if (is_slurm_task) return std::make_unique<SlurmStepLauncher>();
    if (task_count > 1 || get_environment("PMIX_RANK") != "0") {
      throw RunError(fmt::format(
          "the launcher uses PMIx, but {}; put libpmix on LD_LIBRARY_PATH, use srun or --hosts, or "
          "add --ranks 1 to run each task as an independent job",
          error.what()));
    }
    // Any other task fails above, so at most one runs the job.
    fmt::print(stderr, "hubwire: WARNING: ignoring PMIX_RANK=0: {}\n", error.what());
    return nullptr;
  }
}

std::unique_ptr<Launcher> create_launcher() {
  if (!get_environment("PMIX_RANK").empty()) return create_pmix_launcher();
  const int mpi_rank_count = std::max(get_environment_integer("PMI_SIZE"),
                                      get_environment_integer("OMPI_COMM_WORLD_SIZE"));
  if (mpi_rank_count > 1 && mpi_rank_count != get_environment_integer("SLURM_STEP_NUM_TASKS")) {
    throw InputError(
        "this mpirun offers no PMIx, so its ranks cannot form one job; use Open MPI's mpirun, srun "
        "or --hosts");
  }
  return std::make_unique<SlurmStepLauncher>();
}

}  // namespace

std::unique_ptr<Launcher> find_launcher() {
  std::unique_ptr<Launcher> launcher = create_launcher();
  return launcher && launcher->get_layout().rank_count > 1 ? std::move(launcher) : nullptr;
}

std::string describe_unused_allocation() {
  const int node_count = get_environment_integer("SLURM_JOB_NUM_NODES");
  if (node_count < 2 || get_environment_integer("SLURM_STEP_NUM_TASKS") > 0 ||
      !get_environment("PMIX_RANK").empty()) {
    return "";
  }
  return fmt::format(
      "this command uses only {}, but its Slurm allocation has {} nodes; start it with srun to use "
      "them all",
      get_host_name(), node_count);
}

}  // namespace hubwire
