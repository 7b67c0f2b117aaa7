#include "job/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>

#include "platform/stopwatch.hpp"

namespace hubwire {
namespace {

std::string format_time_left(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::max(1.0, seconds));
  if (seconds < 100 * 60) return fmt::format("{:.0f} min", seconds / 60);
  if (seconds < 48 * 3600) return fmt::format("{:.1f} h", seconds / 3600);
  return fmt::format("{:.0f} days", seconds / (24 * 3600));
}

void display_progress(const std::stop_token& stop, const Progress& progress) {
  using std::chrono::milliseconds;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any condition;
  const auto wait_for_stop = [&](milliseconds timeout) {
    return condition.wait_for(lock, stop, timeout, [&] { return stop.stop_requested(); });
  };
  const auto replace_line = [](const std::string& text) {
    std::fputs(("\r\033[K" + text).c_str(), stderr);
  };
  const Stopwatch stopwatch;
  ProgressFormatter formatter;
  if (wait_for_stop(milliseconds(400))) return;
  do {
    replace_line(formatter.format_line(progress, stopwatch.seconds()));
  } while (!wait_for_stop(milliseconds(100)));
  replace_line("");
}

}  // namespace

std::string ProgressFormatter::format_line(const Progress& progress, double seconds) {
  constexpr std::uint64_t kBarWidth = 30;
  constexpr double kMinMeasuredSeconds = 1;
  const std::uint64_t done = progress.done();
  if (progress.stage() != stage_ || progress.total() != total_ || done < last_done_) {
    stage_ = progress.stage();
    total_ = progress.total();
    first_done_ = last_done_ = done;
    first_seconds_ = last_seconds_ = seconds;
  } else if (done > last_done_) {
    last_done_ = done;
    last_seconds_ = seconds;
  }
  std::string line = fmt::format("{:.0f} s  {} ", seconds, stage_);
  if (total_ == 0) return done == 0 ? line : line + std::to_string(done);
  const std::uint64_t percent = std::min<std::uint64_t>(100, 100 * done / total_);
  line +=
      fmt::format("[{:{}}] {}%", std::string(percent * kBarWidth / 100, '#'), kBarWidth, percent);
  const double measured_seconds = last_seconds_ - first_seconds_;
  if (done >= total_ || measured_seconds < kMinMeasuredSeconds) return line;
  const double seconds_per_unit = measured_seconds / static_cast<double>(done - first_done_);
  const double seconds_left =
      seconds_per_unit * static_cast<double>(total_ - done) - (seconds - last_seconds_);
  return line + ", " + format_time_left(seconds_left) + " left";
}

ProgressBar::ProgressBar(const Progress& progress, bool is_enabled) {
  if (is_enabled && isatty(STDERR_FILENO) != 0) {
    display_thread_ = std::jthread(display_progress, std::cref(progress));
  }
}

}  // namespace hubwire
