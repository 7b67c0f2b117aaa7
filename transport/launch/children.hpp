#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "transport/control/failure.hpp"

namespace hubwire {

/// A rank's process, or the ssh command that starts the ranks of another host.
struct ChildCommand {
  int rank = 0;
  std::string host;
  std::vector<std::string> arguments;
  /// NAME=value entries that take precedence over this process's environment.
  std::vector<std::string> environment;
  /// All of the child's standard input. It must fit in a pipe.
  std::string input;
};

/// The processes that this rank has started. Thread-safe.
class ChildProcesses {
 public:
  /// Starts `command` without standard output, in place of an earlier child for its rank that has
  /// exited. find_failure() ignores the child until watch() unless `is_watched`.
  void start(ChildCommand command, bool is_watched = true);
  void watch(int rank);

  /// The wait status of the child for `rank`, if it has exited.
  std::optional<int> find_wait_status(int rank);
  /// The failure of a watched child that exited abnormally: that for `rank` if given, else any.
  std::optional<Failure> find_failure(std::optional<int> rank = std::nullopt);
  /// Waits up to `grace_seconds` for the children to exit, then kills them. No more can start.
  void terminate_all(double grace_seconds);

 private:
  struct Child {
    pid_t pid;
    std::string label;
    std::string program;
    bool is_watched;
    std::optional<int> wait_status;
  };

  /// Returns whether all have exited.
  bool reap_children(int wait_flags);

  std::mutex mutex_;
  std::map<int, Child> children_by_rank_;
  bool is_closed_ = false;
};

/// `strings` as the null-terminated array that exec takes.
std::vector<char*> make_exec_pointers(std::vector<std::string>& strings);

/// Such as "exited with status 1".
std::string describe_wait_status(int status);

/// Replaces this process with `command`.
[[noreturn]] void exec_command(std::vector<std::string> command);

}  // namespace hubwire
