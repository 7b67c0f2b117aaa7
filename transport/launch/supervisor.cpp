#include "transport/launch/supervisor.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "platform/temporary_path.hpp"
#include "transport/polling_backoff.hpp"

namespace hubwire {
namespace {

constexpr int kWatchdogIntervalMilliseconds = 100;
constexpr double kUnwindTimeoutSeconds = 1;
constexpr double kChildExitTimeoutSeconds = 10;
/// After a failure, children have this long to remove their temporary files before SIGKILL.
constexpr double kChildCleanupTimeoutSeconds = 0.5;
/// srun forwards SIGUSR1 to its tasks but answers SIGTERM by killing them, so the two mean the
/// same.
constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGUSR1, SIGHUP, SIGPIPE};

// Shared with the signal handler.
std::atomic<int> watchdog_event = -1;
std::atomic<int> caught_signal = 0;
std::atomic<bool> has_caught_sigpipe = false;
std::atomic<bool> is_sigterm_deferred = false;
std::atomic<bool> has_deferred_stop = false;
std::array<struct sigaction, kStopSignals.size()> previous_handlers;

void notify_watchdog() { eventfd_write(watchdog_event, 1); }

void handle_stop_signal(int number) {
  if (number == SIGPIPE) {
    has_caught_sigpipe = true;
  } else if ((number == SIGTERM || number == SIGUSR1) && is_sigterm_deferred) {
    has_deferred_stop = true;
  } else {
    caught_signal = number;
    notify_watchdog();
  }
}

void install_signal_handlers(bool should_defer_sigterm) {
  if (watchdog_event < 0) watchdog_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  caught_signal = 0;
  is_sigterm_deferred = should_defer_sigterm;
  struct sigaction action {};
  action.sa_handler = handle_stop_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t index = 0; index < kStopSignals.size(); ++index) {
    sigaction(kStopSignals[index], nullptr, &previous_handlers[index]);
    // nohup ignores SIGHUP, and a caller that handles failed writes ignores SIGPIPE.
    const bool stays_ignored = previous_handlers[index].sa_handler == SIG_IGN &&
                               (kStopSignals[index] == SIGHUP || kStopSignals[index] == SIGPIPE);
    if (!stays_ignored) sigaction(kStopSignals[index], &action, nullptr);
  }
}

void restore_signal_handlers() {
  for (std::size_t index = 0; index < kStopSignals.size(); ++index) {
    sigaction(kStopSignals[index], &previous_handlers[index], nullptr);
  }
}

Failure make_signal_failure(int number, int rank) {
  if (number == SIGINT) return {"interrupted"};
  return {fmt::format("rank {} was stopped by signal {} ({})", rank, number, strsignal(number))};
}

bool is_stderr_disconnected() {
  pollfd descriptor{.fd = STDERR_FILENO};
  return poll(&descriptor, 1, 0) > 0;
}

/// Avoids stdio, whose lock the main thread may hold, and first erases any progress bar.
void print_failure(const Failure& failure) {
  dprintf(STDERR_FILENO, "%shubwire: %s\n", isatty(STDERR_FILENO) != 0 ? "\r\033[K" : "",
          failure.message.c_str());
}

}  // namespace

bool is_stop_requested() { return has_deferred_stop.load(std::memory_order_relaxed); }

void set_sigterm_deferred(bool is_deferred) {
  has_deferred_stop = false;
  is_sigterm_deferred = is_deferred;
}

Supervisor::Supervisor(const LaunchOptions& options, const Role& role)
    : role_(role), rank_(options, [this](const Failure& failure) {
        const std::scoped_lock lock(mutex_);
        first_failure_ = failure;
        notify_watchdog();
      }) {
  install_signal_handlers(options.defer_sigterm);
  watchdog_ = std::thread([this] { run_watchdog(); });
}

Supervisor::~Supervisor() {
  has_succeeded_ = true;
  is_main_thread_done_ = true;
  notify_watchdog();
  if (watchdog_.joinable()) watchdog_.join();
  restore_signal_handlers();
}

const JobCredentials& Supervisor::join(JobCredentials credentials) {
  const JobCredentials& joined = rank_.join(role_.rank, std::move(credentials));
  const std::scoped_lock lock(mutex_);
  credentials_ = joined;
  return joined;
}

void Supervisor::run(absl::FunctionRef<void(RankContext&)> body) {
  rank_.run(body, /*may_open_in_background=*/true);
  has_succeeded_ = true;
  rank_.close_fabric();
  children_.terminate_all(kChildExitTimeoutSeconds);
}

void Supervisor::fail(const std::exception_ptr& error) {
  rank_.fail(rank_.describe_error(error));
  rank_.abandon_fabric();
  is_main_thread_done_ = true;
  watchdog_.join();
  if (reported_failure_.exit_status == Failure::kInputErrorStatus) {
    throw InputError(reported_failure_.message);
  }
  throw RunError(reported_failure_.message);
}

std::optional<Failure> Supervisor::wait_for_failure() {
  while (!has_succeeded_) {
    if (const std::scoped_lock lock(mutex_); first_failure_) return first_failure_;
    if (const int number = caught_signal.exchange(0)) {
      rank_.fail(make_signal_failure(number, role_.rank));
    } else if (const std::optional<Failure> child_failure = children_.find_failure()) {
      rank_.fail(*child_failure);
    } else if (role_.is_relayed && is_stderr_disconnected()) {
      rank_.fail(make_signal_failure(SIGHUP, role_.rank));
    }
    pollfd event{.fd = watchdog_event, .events = POLLIN};
    poll(&event, 1, kWatchdogIntervalMilliseconds);
    eventfd_t ignored = 0;
    eventfd_read(watchdog_event, &ignored);
  }
  return std::nullopt;
}

void Supervisor::run_watchdog() {
  const std::optional<Failure> failure = wait_for_failure();
  if (!failure) return;
  if (role_.rank != 0) exit_as_worker(*failure);
  const Stopwatch since_failure;
  reported_failure_ = terminate_children(*failure);
  if (has_caught_sigpipe) {
    // The reader has closed the pipe, as `head` does, so the job exits silently like any command.
    remove_temporary_paths();
    restore_signal_handlers();
    raise(SIGPIPE);
  }
  for (PollingBackoff backoff(/*is_oversubscribed=*/true); !is_main_thread_done_; backoff.pause()) {
    if (since_failure.seconds() < kUnwindTimeoutSeconds) continue;
    remove_shared_memory_files();
    remove_temporary_paths();
    print_failure(reported_failure_);
    _exit(reported_failure_.exit_status);
  }
  remove_shared_memory_files();
}

/// Returns `failure`, or a more specific one if the lost rank was a child.
Failure Supervisor::terminate_children(Failure failure) {
  if (failure.lost_rank) {
    // An exiting process closes its sockets slightly before it can be waited for.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    failure = children_.find_failure(failure.lost_rank).value_or(failure);
  }
  children_.terminate_all(kChildCleanupTimeoutSeconds);
  return failure;
}

void Supervisor::remove_shared_memory_files() {
  const std::scoped_lock lock(mutex_);
  if (credentials_) remove_shared_memory(*credentials_);
}

void Supervisor::exit_as_worker(const Failure& failure) {
  remove_temporary_paths();
  remove_shared_memory_files();
  const bool has_joined = [this] {
    const std::scoped_lock lock(mutex_);
    return credentials_.has_value();
  }();
  if (!has_joined || (failure.lost_rank == 0 && role_.rank == 1)) print_failure(failure);
  // The first rank of a remote host has started the others there.
  children_.terminate_all(kChildCleanupTimeoutSeconds);
  // A launcher kills all ranks when the first exits, so rank 0, which prints the cause, exits
  // first.
  if (role_.is_under_launcher) {
    std::this_thread::sleep_for(std::chrono::duration<double>(1.5 * kUnwindTimeoutSeconds));
  }
  remove_shared_memory_files();
  _exit(failure.exit_status);
}

}  // namespace hubwire
