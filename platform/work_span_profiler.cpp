#include "platform/work_span_profiler.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numeric>
#include <utility>
#include <vector>

#include "platform/error.hpp"

namespace hubwire {
namespace {

thread_local WorkSpanProfiler* current_profiler = nullptr;

}  // namespace

double get_thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

std::unique_ptr<WorkSpanProfiler> WorkSpanProfiler::create_if_requested(int thread_count) {
  const char* directory = std::getenv(kDirectoryVariable);
  if (directory == nullptr || *directory == '\0') return nullptr;
  return std::make_unique<WorkSpanProfiler>(thread_count, directory);
}

WorkSpanProfiler* WorkSpanProfiler::get_current() { return current_profiler; }

WorkSpanProfiler::WorkSpanProfiler(int thread_count, std::string output_directory)
    : thread_count_(thread_count),
      output_directory_(std::move(output_directory)),
      outer_profiler_(std::exchange(current_profiler, this)) {}

WorkSpanProfiler::~WorkSpanProfiler() {
  current_profiler = outer_profiler_;
  begin_phase("finished");
  std::string text = "phase\tfile\tline\tkind\tcalls\twork\tspan\tserial\n";
  for (const auto& [key, totals] : sites_) {
    const auto& [phase, file, line] = key;
    text += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n", phase, file, line, totals.kind,
                        totals.call_count, totals.work_seconds, totals.span_seconds,
                        totals.serial_seconds);
  }
  std::string path = output_directory_ + "/work-span-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0 || write(descriptor, text.data(), text.size()) != std::ssize(text)) {
    std::fprintf(stderr, "hubwire: %s\n", format_errno("cannot write " + path).c_str());
  }
  if (descriptor >= 0) close(descriptor);
}

double WorkSpanProfiler::take_busy_seconds() {
  const double previous_seconds = std::exchange(last_cpu_seconds_, get_thread_cpu_seconds());
  return std::max(0.0, last_cpu_seconds_ - previous_seconds - std::exchange(idle_seconds_, 0));
}

void WorkSpanProfiler::begin_phase(const char* name) {
  sites_[{phase_, "", 0}].serial_seconds += take_busy_seconds();
  phase_ = name;
}

WorkSpanProfiler::SiteTotals& WorkSpanProfiler::begin_site(const std::source_location& site,
                                                           const char* kind) {
  const double serial_seconds = take_busy_seconds();
  SiteTotals& totals = sites_[{phase_, site.file_name(), site.line()}];
  totals.kind = kind;
  totals.serial_seconds += serial_seconds;
  ++totals.call_count;
  return totals;
}

void WorkSpanProfiler::run_chunks(std::size_t chunk_count,
                                  absl::FunctionRef<void(std::size_t, int)> run_chunk,
                                  const std::source_location& site) {
  SiteTotals& totals = begin_site(site, "chunks");
  std::vector<double> loads(std::min<std::size_t>(thread_count_, chunk_count));
  for (std::size_t chunk = 0; chunk < chunk_count; ++chunk) {
    const auto least_loaded = std::ranges::min_element(loads);
    run_chunk(chunk, static_cast<int>(least_loaded - loads.begin()));
    *least_loaded += take_busy_seconds();
  }
  totals.work_seconds += std::reduce(loads.begin(), loads.end());
  totals.span_seconds += std::ranges::max(loads);
}

void WorkSpanProfiler::run_concurrently(absl::FunctionRef<void(std::span<double>)> run_threads,
                                        const std::source_location& site) {
  SiteTotals& totals = begin_site(site, "concurrent");
  std::vector<double> loads(thread_count_);
  run_threads(loads);
  loads[0] = std::max(0.0, loads[0] - idle_seconds_);
  take_busy_seconds();
  totals.work_seconds += std::reduce(loads.begin(), loads.end());
  totals.span_seconds += std::ranges::max(loads);
}

}  // namespace hubwire
