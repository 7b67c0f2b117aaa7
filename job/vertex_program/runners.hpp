#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "job/vertex_program/shared_memory.hpp"
#include "platform/thread_pool.hpp"

namespace hubwire {

/// A runner's remote procedures, each for a whole batch of vertices. The numbers are those of
/// python/hubwire/_programs/protocol.py; docs/vertex-programs.md lists the arguments.
enum class Method : std::uint64_t {
  load = 1,
  start,
  init_vertices,
  compute,
  merge,
  list_labels,
  summarize_values,
  encode_values,
  save,
  restore,
  describe_program,
  aggregate_values,
  merge_aggregates,
  should_stop,
};

struct RunnerCall {
  Method method;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::string_view body;
};

struct RunnerReply {
  /// Compiled code cannot preserve Python's semantics. `body` is the reason.
  bool needs_fallback = false;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::string body;
};

/// A rank's Python processes, one for each worker thread. One process loads the program, and
/// forks them on Method::start. They exit with this object, or with this thread.
class Runners {
 public:
  Runners(std::vector<std::string> command, const SharedFile& memory, ThreadPool& pool);
  Runners(const Runners&) = delete;
  Runners& operator=(const Runners&) = delete;
  ~Runners();

  int size() const { return static_cast<int>(sockets_.size()); }

  /// Sends call i to runner i and waits for all. A user's exception or an exit is a RunError.
  std::vector<RunnerReply> call(const std::vector<RunnerCall>& calls);
  std::vector<RunnerReply> call_all(const RunnerCall& request) {
    return call(std::vector(size(), request));
  }

 private:
  class FileDescriptor {
   public:
    explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
    FileDescriptor(FileDescriptor&& other) noexcept;
    FileDescriptor& operator=(FileDescriptor&&) = delete;
    ~FileDescriptor();

    int descriptor() const { return descriptor_; }

   private:
    int descriptor_;
  };

  void spawn_supervisor(std::vector<std::string> command, const std::vector<int>& inherited);
  void send(int runner, std::string_view bytes);
  std::string receive(int runner, std::size_t size);
  void wait_for_event(int runner, short event);
  bool wait_for_exit(double timeout_seconds);
  [[noreturn]] void throw_exit_error();

  ThreadPool& pool_;
  std::vector<FileDescriptor> sockets_;
  pid_t supervisor_pid_ = 0;
};

}  // namespace hubwire
