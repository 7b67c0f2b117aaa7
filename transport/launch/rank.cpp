#include "transport/launch/rank.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <map>
#include <sstream>
#include <thread>
#include <utility>

#include "transport/fabric/rings.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {
namespace {

constexpr int kMaxThreadCount = 4096;

double get_heartbeat_timeout(const LaunchOptions& options) {
  const std::string text = get_environment("HUBWIRE_HEARTBEAT_SECONDS");
  const double seconds =
      text.empty() ? options.heartbeat_timeout_seconds : std::strtod(text.c_str(), nullptr);
  if (!(seconds >= 0.1 && seconds <= 1e6)) {
    throw InputError(fmt::format(
        "HUBWIRE_HEARTBEAT_SECONDS is '{}', but must be a number from 0.1 to 1000000", text));
  }
  return seconds;
}

/// Runs on rank 0. Each request names a rank's CPU set and its host. The reply holds the rank's
/// index among the ranks with that CPU set, their count, and the count of ranks on the host.
std::vector<std::string> group_ranks(const std::vector<std::string>& requests) {
  std::map<std::string, int> cpu_set_sizes;
  std::map<std::string, int> host_sizes;
  std::vector<std::string> replies;
  for (const std::string& request : requests) {
    const std::vector<std::string> keys = unpack_strings(request);
    replies.push_back(std::to_string(cpu_set_sizes[keys.at(0)]++));
    ++host_sizes[keys.at(1)];
  }
  for (std::size_t rank = 0; rank < requests.size(); ++rank) {
    const std::vector<std::string> keys = unpack_strings(requests[rank]);
    replies[rank] += fmt::format(" {} {}", cpu_set_sizes[keys[0]], host_sizes[keys[1]]);
  }
  return replies;
}

/// Ranks that inherited the same CPUs of one machine divide them, and the ranks of a host its
/// quota.
CpuAffinity choose_affinity(const Topology& topology, ControlPlane* control, int thread_count) {
  if (control == nullptr) return topology.assign_cpus(0, 1, thread_count);
  int index = 0;
  int rank_count = 1;
  int host_rank_count = 1;
  std::istringstream(control->gather_and_scatter(
      pack_strings(std::array{get_machine_id() + get_cpu_set_id(), get_host_name()}),
      group_ranks)) >>
      index >> rank_count >> host_rank_count;
  return topology.assign_cpus(index, rank_count, thread_count, host_rank_count);
}

/// A write fails when its target has exited, which the control plane is about to report in more
/// useful terms.
void wait_for_primary_cause() { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }

}  // namespace

Rank::Rank(const LaunchOptions& options, ControlPlane::FailureHandler on_failure)
    : options_(options), on_failure_(std::move(on_failure)) {}

const JobCredentials& Rank::join(int rank, JobCredentials credentials) {
  auto control =
      std::make_unique<ControlPlane>(rank, std::move(credentials), get_heartbeat_timeout(options_),
                                     [this](const Failure& failure) { handle_failure(failure); });
  const std::scoped_lock lock(mutex_);
  control_ = std::move(control);
  return control_->get_credentials();
}

void Rank::run(absl::FunctionRef<void(RankContext&)> body, bool may_open_in_background) try {
  const Topology topology;
  const CpuAffinity affinity = choose_affinity(topology, control_.get(), options_.threads);
  // Before the pool pins this thread, so that a background thread does not inherit its one CPU.
  if (control_) open_data_plane(affinity, may_open_in_background);
  ThreadPool pool(topology, affinity);
  set_pool(&pool);
  const absl::Cleanup reset_pool = [this] { set_pool(nullptr); };
  Communicator comm = control_ ? Communicator(*control_, *data_plane_, pool) : Communicator(pool);
  Progress progress;
  RankContext context{pool, comm, progress};
  body(context);
  comm.leave();
} catch (const RmaError&) {
  wait_for_primary_cause();
  throw;
}

void Rank::open_data_plane(const CpuAffinity& affinity, bool may_open_in_background) {
  DataPlane::Options options{.request = {options_.provider, options_.interface},
                             .ring_budget_bytes = options_.ring_budget_bytes};
  if (!affinity.is_oversubscribed) options.request.cpus = affinity.cpus;
  if (may_open_in_background) {
    options.on_background_error = [this](const std::exception_ptr& error) { report_error(error); };
  }
  data_plane_ = std::make_unique<DataPlane>(*control_, std::move(options));
  data_plane_->open();
}

void Rank::report_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const RmaError&) {
    wait_for_primary_cause();
    fail(describe_error(error));
  } catch (...) {
    fail(describe_error(error));
  }
}

void Rank::set_pool(ThreadPool* pool) {
  const std::scoped_lock lock(mutex_);
  pool_ = pool;
  if (has_failed_ && pool != nullptr) pool->cancel();
}

void Rank::fail(const Failure& failure) {
  {
    const std::scoped_lock lock(mutex_);
    if (control_) return control_->fail(failure);
  }
  handle_failure(failure);
}

void Rank::handle_failure(const Failure& failure) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(has_failed_, true)) return;
  on_failure_(failure);
  if (pool_ != nullptr) pool_->cancel();
}

Failure Rank::describe_error(const std::exception_ptr& error) const {
  const std::string prefix =
      control_ ? fmt::format("rank {} on {}: ", control_->rank(), get_host_name()) : "";
  try {
    std::rethrow_exception(error);
  } catch (const InputError& input_error) {
    return {input_error.what(), Failure::kInputErrorStatus};
  } catch (const std::bad_alloc&) {
    return {prefix + "out of memory"};
  } catch (const std::exception& other) {
    return {prefix + other.what()};
  } catch (...) {
    return {prefix + "an unknown error"};
  }
}

void Rank::abandon_fabric() {
  if (data_plane_) data_plane_->join_background_thread();
  // Still reachable, so that leak checkers do not report it.
  [[maybe_unused]] static DataPlane* volatile abandoned = nullptr;
  abandoned = data_plane_.release();
}

void validate_launch_options(const LaunchOptions& options) {
  for (const std::string& host : options.hosts) {
    if (host.empty() || host.starts_with('-') || host.find_first_of(" \t\n") != std::string::npos) {
      throw InputError(fmt::format("'{}' is not a host name", host));
    }
  }
  if (options.ranks > 0 && std::cmp_less(options.ranks, options.hosts.size())) {
    throw InputError(fmt::format("{} hosts need at least as many ranks, but ranks is {}",
                                 options.hosts.size(), options.ranks));
  }
  if (options.ranks < 0 || options.ranks > Rings::kMaxRankCount) {
    throw InputError(fmt::format("ranks is {}, but a job has 1 to {} ranks", options.ranks,
                                 Rings::kMaxRankCount));
  }
  if (options.threads < 0 || options.threads > kMaxThreadCount) {
    throw InputError(fmt::format("threads is {}, but a rank has 1 to {} threads", options.threads,
                                 kMaxThreadCount));
  }
}

}  // namespace hubwire
