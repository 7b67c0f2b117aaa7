#include "job/vertex_program/runners.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "platform/error.hpp"
#include "platform/stopwatch.hpp"
#include "transport/launch/children.hpp"

namespace hubwire {
namespace {

enum class RunnerStatus : std::uint64_t { ok, failed, fallback };

/// The header of a call or a reply.
struct RunnerCallHeader {
  std::uint64_t method_or_status;
  std::uint64_t first;
  std::uint64_t second;
  std::uint64_t body_bytes;
};

/// Makes the supervisor process kill and reap the runners. They ignore SIGTERM, so that a job can
/// save a checkpoint.
constexpr int kStopRunnersSignal = SIGUSR2;

}  // namespace

Runners::FileDescriptor::FileDescriptor(FileDescriptor&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)) {}

Runners::FileDescriptor::~FileDescriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

Runners::Runners(std::vector<std::string> command, const SharedFile& memory, ThreadPool& pool)
    : pool_(pool) {
  std::vector<FileDescriptor> child_sockets;
  std::vector<int> inherited{memory.descriptor()};
  for (int runner = 0; runner < pool.size(); ++runner) {
    std::array<int, 2> pair{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0) {
      throw RunError(format_errno("cannot connect to a Python runner"));
    }
    sockets_.emplace_back(pair[0]);
    inherited.push_back(child_sockets.emplace_back(pair[1]).descriptor());
  }
  spawn_supervisor(std::move(command), inherited);
}

// posix_spawn, because forking is unsafe once verbs is open.
void Runners::spawn_supervisor(std::vector<std::string> command,
                               const std::vector<int>& inherited) {
  // The first of two definitions takes effect. All runners must hash strings identically.
  std::vector<std::string> environment{
      fmt::format("HUBWIRE_RUNNER_FILES={}", fmt::join(inherited, ",")), "PYTHONHASHSEED=0",
      "OPENBLAS_NUM_THREADS=1"};
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);

  // Before glibc 2.29, adddup2(file, file) leaves FD_CLOEXEC set. Duplicating to a reserved
  // descriptor and back clears it in the child only.
  const FileDescriptor reserved(fcntl(inherited.at(0), F_DUPFD_CLOEXEC, 0));
  if (reserved.descriptor() < 0) throw RunError(format_errno("cannot start a Python runner"));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int file : inherited) {
    posix_spawn_file_actions_adddup2(&files, file, reserved.descriptor());
    posix_spawn_file_actions_adddup2(&files, reserved.descriptor(), file);
  }
  posix_spawn_file_actions_addclose(&files, reserved.descriptor());
  // The rank may receive its commands or its input there.
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // In their own process group, they get no terminal SIGINT and can be killed together.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawn(&supervisor_pid_, command.at(0).c_str(), &files, &attributes,
                  make_exec_pointers(command).data(), make_exec_pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    errno = error;
    throw RunError(format_errno("cannot run " + command[0]));
  }
}

Runners::~Runners() {
  kill(supervisor_pid_, kStopRunnersSignal);
  wait_for_exit(2);
  kill(-supervisor_pid_, SIGKILL);
  while (waitpid(supervisor_pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// Does not reap the process, so that its pid is not reused.
bool Runners::wait_for_exit(double timeout_seconds) {
  for (const Stopwatch watch;; std::this_thread::sleep_for(std::chrono::microseconds(200))) {
    siginfo_t exit_info{};
    if (waitid(P_PID, supervisor_pid_, &exit_info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        exit_info.si_pid != 0) {
      return true;
    }
    if (watch.seconds() >= timeout_seconds) return false;
  }
}

/// The supervisor exits with the status of the first runner that exits.
void Runners::throw_exit_error() {
  siginfo_t exit_info{};
  if (wait_for_exit(1)) waitid(P_PID, supervisor_pid_, &exit_info, WEXITED | WNOHANG | WNOWAIT);
  if (exit_info.si_pid == 0) throw RunError("lost a Python runner");
  const int status =
      exit_info.si_code == CLD_EXITED ? W_EXITCODE(exit_info.si_status, 0) : exit_info.si_status;
  throw RunError("a Python runner " + describe_wait_status(status));
}

void Runners::wait_for_event(int runner, short event) {
  constexpr int kPollTimeoutMilliseconds = 50;
  pollfd socket{.fd = sockets_[runner].descriptor(), .events = event};
  while (poll(&socket, 1, kPollTimeoutMilliseconds) <= 0) {
    pool_.check_cancelled();
    if (wait_for_exit(0)) throw_exit_error();
  }
}

void Runners::send(int runner, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(sockets_[runner].descriptor(), bytes.data(), bytes.size(),
                                MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) throw_exit_error();
    if (sent < 0) wait_for_event(runner, POLLOUT);
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::string Runners::receive(int runner, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t received_count = 0; received_count < size;) {
    wait_for_event(runner, POLLIN);
    const ssize_t count = recv(sockets_[runner].descriptor(), &bytes[received_count],
                               size - received_count, MSG_DONTWAIT);
    if (count <= 0) throw_exit_error();
    received_count += count;
  }
  return bytes;
}

std::vector<RunnerReply> Runners::call(const std::vector<RunnerCall>& calls) {
  pool_.check_cancelled();
  const int call_count = static_cast<int>(calls.size());
  for (int runner = 0; runner < call_count; ++runner) {
    const auto& [method, first, second, body] = calls[runner];
    const RunnerCallHeader header{static_cast<std::uint64_t>(method), first, second, body.size()};
    send(runner, {reinterpret_cast<const char*>(&header), sizeof header});
    send(runner, body);
  }
  std::vector<RunnerReply> replies;
  for (int runner = 0; runner < call_count; ++runner) {
    RunnerCallHeader header{};
    std::memcpy(&header, receive(runner, sizeof header).data(), sizeof header);
    const auto status = static_cast<RunnerStatus>(header.method_or_status);
    replies.push_back({status == RunnerStatus::fallback, header.first, header.second,
                       receive(runner, header.body_bytes)});
    if (status == RunnerStatus::failed) throw RunError(replies.back().body);
  }
  return replies;
}

}  // namespace hubwire
