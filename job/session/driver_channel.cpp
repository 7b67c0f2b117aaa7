#include "job/session/driver_channel.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <utility>
#include <vector>

#include "transport/launch/launch.hpp"

namespace hubwire {

DriverChannel::DriverChannel(DriverIdentity driver, RankContext& context)
    : driver_(std::move(driver)),
      context_(context),
      is_child_of_driver_(getppid() == driver_.pid),
      stop_event_(eventfd(0, EFD_CLOEXEC)),
      reader_([this] { read_input(); }) {}

DriverChannel::~DriverChannel() {
  eventfd_write(stop_event_, 1);
  reader_.join();
  close(stop_event_);
}

DriverRequest DriverChannel::wait_for_request() {
  std::unique_lock lock(mutex_);
  has_request_.wait(lock, [&] { return !requests_.empty(); });
  DriverRequest request = std::move(requests_.front());
  requests_.pop_front();
  if (!request.task_text.empty()) running_task_ = {request.kind, request.number};
  // Under the lock, so that `save` never raises SIGTERM while it is fatal.
  set_sigterm_deferred(request.kind == DriverRequest::Kind::checkpointed_task);
  return request;
}

void DriverChannel::send_reply(std::uint64_t task_number, std::string_view json) {
  const std::scoped_lock lock(mutex_);
  running_task_.reset();
  set_sigterm_deferred(false);
  write_message(fmt::format("reply {} {}", task_number, json));
}

void DriverChannel::write_message(std::string_view message) const {
  // A failed write means that the driver is gone, which the end of the input also shows.
  const std::string line = fmt::format("{}{}\n", driver_.token, message);
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fflush(stdout);
}

void DriverChannel::read_input() {
  constexpr int kTickMilliseconds = 100;
  std::string pending;
  std::vector<char> buffer(std::size_t{1} << 16);
  for (bool is_busy = false;;) {
    std::array<pollfd, 2> events{{{STDIN_FILENO, POLLIN, 0}, {stop_event_, POLLIN, 0}}};
    const int ready_count = poll(events.data(), events.size(), is_busy ? kTickMilliseconds : -1);
    if (events[1].revents != 0) return;
    if (events[0].revents != 0) {
      const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size());
      if (size < 0 && errno == EINTR) continue;
      if (size <= 0) return handle_end_of_input();
      std::string_view received(buffer.data(), size);
      for (std::size_t end = 0; (end = received.find('\n')) != std::string_view::npos;) {
        handle_line(pending.append(received.substr(0, end)));
        pending.clear();
        received.remove_prefix(end + 1);
      }
      pending += received;
    }
    is_busy = supervise_task(/*should_report_progress=*/ready_count == 0);
  }
}

void DriverChannel::handle_line(std::string_view line) {
  if (!line.ends_with(driver_.token)) return;
  line.remove_suffix(driver_.token.size());
  std::vector<std::string> words = absl::StrSplit(std::string(line), absl::MaxSplits(' ', 2));
  words.resize(3);
  DriverRequest request{.task_text = std::move(words[2])};
  const bool has_number = absl::SimpleAtoi(words[1], &request.number);
  const std::scoped_lock lock(mutex_);
  if (words[0] == "interrupt" || words[0] == "save") {
    last_interrupted_number_ = last_received_number_;
    should_save_ = words[0] == "save";
    return;
  }
  if (!has_number) {
    is_closed_ = true;
  } else if (words[0] == "release") {
    request.kind = DriverRequest::Kind::release;
  } else {
    request.kind =
        words[0] == "task" ? DriverRequest::Kind::task : DriverRequest::Kind::checkpointed_task;
    last_received_number_ = request.number;
  }
  requests_.push_back(std::move(request));
  has_request_.notify_one();
}

void DriverChannel::handle_end_of_input() {
  if (is_closed_) return;
  // A dying process closes its pipes shortly before its children get a new parent.
  for (int attempt = 0; is_child_of_driver_ && attempt < 100; ++attempt) {
    if (getppid() != driver_.pid) {
      std::error_code ignored;
      std::filesystem::remove_all(driver_.job_directory, ignored);
      break;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const std::scoped_lock lock(mutex_);
  requests_.clear();
  requests_.emplace_back();
  has_request_.notify_one();
  // Unlike an interrupt, the signal ends the job even if the task never checks for cancellation.
  if (running_task_) std::raise(SIGINT);
}

bool DriverChannel::supervise_task(bool should_report_progress) {
  const std::scoped_lock lock(mutex_);
  if (!running_task_) return !requests_.empty();
  // Repeated at every tick, since an interrupt has no effect until the task has begun.
  if (running_task_->number <= last_interrupted_number_) {
    if (should_save_ && running_task_->kind == DriverRequest::Kind::checkpointed_task) {
      std::raise(SIGTERM);
    } else {
      context_.comm.interrupt();
    }
  }
  if (should_report_progress) {
    const Progress& progress = context_.progress;
    write_message(
        fmt::format("progress {} {} {}", progress.done(), progress.total(), progress.stage()));
  }
  return true;
}

}  // namespace hubwire
