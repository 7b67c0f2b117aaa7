#include "python/native/in_process_rank.hpp"

#include <chrono>
#include <cstdlib>
#include <exception>
#include <future>
#include <memory>
#include <mutex>

#include "transport/launch/rank.hpp"

namespace hubwire {
namespace {

/// hwloc's plugins detect GPUs and the like, and take longer to load than a small job takes to run.
Topology load_topology_without_plugins() {
  constexpr const char* kPathVariable = "HWLOC_PLUGINS_PATH";
  if (getenv(kPathVariable) != nullptr) return {};
  setenv(kPathVariable, "", 1);
  Topology topology;
  unsetenv(kPathVariable);
  return topology;
}

/// Returns the exception of a signal handler or of `on_progress`, or null.
std::exception_ptr poll_python(nanobind::handle on_progress, const Progress& progress) {
  try {
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    if (!on_progress.is_none()) on_progress(progress.stage(), progress.done(), progress.total());
  } catch (const nanobind::python_error&) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace

void run_in_process_rank(int thread_count, nanobind::handle on_progress,
                         absl::FunctionRef<void(RankContext&)> work) {
  validate_launch_options({.threads = thread_count});
  const Topology topology = load_topology_without_plugins();
  Progress progress;
  std::mutex mutex;
  ThreadPool* active_pool = nullptr;
  const auto set_active_pool = [&](ThreadPool* pool) {
    const std::scoped_lock lock(mutex);
    active_pool = pool;
  };
  // A pool that outlived the call would not survive a fork.
  std::future<void> completion = std::async(std::launch::async, [&] {
    ThreadPool pool(topology, topology.assign_cpus(0, 1, thread_count));
    set_active_pool(&pool);
    const std::shared_ptr<void> on_exit(nullptr, [&](void*) { set_active_pool(nullptr); });
    Communicator comm(pool);
    RankContext context{pool, comm, progress};
    work(context);
  });
  const auto wait_for_completion = [&] {
    const nanobind::gil_scoped_release unlocked;
    return completion.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  std::exception_ptr python_error;
  while (!wait_for_completion()) {
    if (!python_error) python_error = poll_python(on_progress, progress);
    const std::scoped_lock lock(mutex);
    if (python_error && active_pool != nullptr) active_pool->cancel();
  }
  if (python_error) std::rethrow_exception(python_error);
  completion.get();
}

}  // namespace hubwire
