#include "transport/launch/children.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "platform/error.hpp"
#include "platform/thread_pool.hpp"
#include "transport/polling_backoff.hpp"

namespace hubwire {
namespace {

/// The read end of a pipe that holds `text`, followed by end of file.
int create_input_pipe(const std::string& text) {
  std::array<int, 2> descriptors{};
  if (pipe2(descriptors.data(), O_CLOEXEC) != 0 ||
      write(descriptors[1], text.data(), text.size()) < 0) {
    throw RunError(format_errno("cannot create a pipe"));
  }
  close(descriptors[1]);
  return descriptors[0];
}

}  // namespace

std::vector<char*> make_exec_pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string describe_wait_status(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const int number = WTERMSIG(status);
  return fmt::format("was ended by signal {} ({}){}", number, strsignal(number),
                     number == SIGKILL ? ", which may mean that its host ran out of memory" : "");
}

void ChildProcesses::start(ChildCommand command, bool is_watched) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) throw Cancelled();
  for (char** entry = environ; *entry != nullptr; ++entry) command.environment.emplace_back(*entry);
  const int input_pipe = create_input_pipe(command.input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input_pipe, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  const std::string& program = command.arguments.at(0);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, program.c_str(), &actions, nullptr,
                                 make_exec_pointers(command.arguments).data(),
                                 make_exec_pointers(command.environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(input_pipe);
  std::string label = fmt::format("rank {} on {}", command.rank, command.host);
  if (error != 0) {
    errno = error;
    throw RunError(format_errno(fmt::format("cannot run {} for {}", program, label)));
  }
  children_by_rank_[command.rank] = {
      pid, std::move(label), std::filesystem::path(program).filename(), is_watched, std::nullopt};
}

void ChildProcesses::watch(int rank) {
  const std::scoped_lock lock(mutex_);
  children_by_rank_.at(rank).is_watched = true;
}

bool ChildProcesses::reap_children(int wait_flags) {
  bool have_all_exited = true;
  for (auto& [rank, child] : children_by_rank_) {
    int status = 0;
    if (!child.wait_status && waitpid(child.pid, &status, wait_flags) != 0) {
      child.wait_status = status;
    }
    have_all_exited = have_all_exited && child.wait_status;
  }
  return have_all_exited;
}

std::optional<int> ChildProcesses::find_wait_status(int rank) {
  const std::scoped_lock lock(mutex_);
  Child& child = children_by_rank_.at(rank);
  int status = 0;
  if (!child.wait_status && waitpid(child.pid, &status, WNOHANG) != 0) child.wait_status = status;
  return child.wait_status;
}

std::optional<Failure> ChildProcesses::find_failure(std::optional<int> rank) {
  const std::scoped_lock lock(mutex_);
  reap_children(WNOHANG);
  for (const auto& [child_rank, child] : children_by_rank_) {
    const int status = child.wait_status.value_or(0);
    if (status != 0 && child.is_watched && rank.value_or(child_rank) == child_rank) {
      return Failure{
          fmt::format("lost {}: {} {}", child.label, child.program, describe_wait_status(status))};
    }
  }
  return std::nullopt;
}

void ChildProcesses::terminate_all(double grace_seconds) {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  for (PollingBackoff backoff(/*is_oversubscribed=*/true);
       !reap_children(WNOHANG) && backoff.pause() < grace_seconds;) {
  }
  for (const auto& [rank, child] : children_by_rank_) {
    if (!child.wait_status) kill(child.pid, SIGKILL);
  }
  reap_children(0);
}

void exec_command(std::vector<std::string> command) {
  execvp(command[0].c_str(), make_exec_pointers(command).data());
  throw RunError(format_errno("cannot run " + command[0]));
}

}  // namespace hubwire
