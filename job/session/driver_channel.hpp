#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "transport/rank_context.hpp"

// Rank 0's end of the pipes to the Python driver, whose end is python/hubwire/_ranks/process.py.
// Standard streams pass through ssh and srun, and need no listening socket.
//
// A line of standard input counts only if it ends with the job's token:
//   task NUMBER JSON, checkpointed NUMBER JSON    execute a task
//   interrupt, save    cancel the tasks sent so far; `save` lets them write a checkpoint first
//   release GRAPH_ID, close
// On standard output, which vertex programs share, the token starts a message:
//   reply NUMBER JSON    reply 0 says that the ranks have started
//   progress DONE TOTAL STAGE

namespace hubwire {

struct DriverRequest {
  enum class Kind : std::uint8_t { task, checkpointed_task, release, close };

  Kind kind = Kind::close;
  /// The task's number, or the id of the graph to release.
  std::uint64_t number = 0;
  std::string task_text;
};

struct DriverIdentity {
  std::string token;
  pid_t pid = 0;
  /// Removed if the driver is this process's parent and dies.
  std::string job_directory;
};

/// A thread reads standard input and reports progress while the main thread executes a task. Both
/// sleep between tasks.
class DriverChannel {
 public:
  DriverChannel(DriverIdentity driver, RankContext& context);
  DriverChannel(const DriverChannel&) = delete;
  DriverChannel& operator=(const DriverChannel&) = delete;
  ~DriverChannel();

  /// A task is running from its return until send_reply().
  DriverRequest wait_for_request();
  void send_reply(std::uint64_t task_number, std::string_view json);

 private:
  void read_input();
  void handle_line(std::string_view line);
  void handle_end_of_input();
  /// Returns whether a task is running or queued.
  bool supervise_task(bool should_report_progress);
  void write_message(std::string_view message) const;

  DriverIdentity driver_;
  RankContext& context_;
  bool is_child_of_driver_;
  int stop_event_;
  std::mutex mutex_;
  std::condition_variable has_request_;
  std::deque<DriverRequest> requests_;
  /// Without its text.
  std::optional<DriverRequest> running_task_;
  std::uint64_t last_received_number_ = 0;
  std::uint64_t last_interrupted_number_ = 0;
  bool should_save_ = false;
  bool is_closed_ = false;
  std::thread reader_;
};

}  // namespace hubwire
