#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

namespace hubwire {

/// The CPU time that the calling thread has used.
double get_thread_cpu_seconds();

/// Models how a thread pool would scale with one core per thread. For each phase and call site it
/// sums work (the CPU time of all chunks), span (that of the busiest thread) and the serial CPU
/// time before the site. It ignores memory bandwidth, cache coherence and wake-up cost.
///
/// Only the thread that created it may use it.
class WorkSpanProfiler {
 public:
  /// The directory to which each profiler writes one file of tab-separated rows as it ends.
  static constexpr const char* kDirectoryVariable = "HUBWIRE_WORK_SPAN_DIR";

  /// Null unless kDirectoryVariable is set.
  static std::unique_ptr<WorkSpanProfiler> create_if_requested(int thread_count);
  /// The calling thread's profiler, or null.
  static WorkSpanProfiler* get_current();

  WorkSpanProfiler(int thread_count, std::string output_directory);
  WorkSpanProfiler(const WorkSpanProfiler&) = delete;
  WorkSpanProfiler& operator=(const WorkSpanProfiler&) = delete;
  ~WorkSpanProfiler();

  /// `name` must be a string literal.
  void begin_phase(const char* name);

  /// Runs the chunks one after another, each as the least loaded virtual thread.
  void run_chunks(std::size_t chunk_count,
                  absl::FunctionRef<void(std::size_t chunk, int thread_index)> run_chunk,
                  const std::source_location& site);
  /// Accounts for threads that must really run concurrently. `run_threads` runs them, and stores
  /// the CPU seconds of each in `seconds`.
  void run_concurrently(absl::FunctionRef<void(std::span<double> seconds)> run_threads,
                        const std::source_location& site);

  /// Excludes CPU time that the calling thread spent polling without progress.
  void add_idle_seconds(double seconds) { idle_seconds_ += seconds; }

 private:
  struct SiteTotals {
    const char* kind = "serial";
    std::uint64_t call_count = 0;
    double work_seconds = 0;
    double span_seconds = 0;
    double serial_seconds = 0;
  };

  /// The busy CPU seconds since the previous call.
  double take_busy_seconds();
  SiteTotals& begin_site(const std::source_location& site, const char* kind);

  int thread_count_;
  std::string output_directory_;
  WorkSpanProfiler* outer_profiler_;
  const char* phase_ = "starting";
  double last_cpu_seconds_ = get_thread_cpu_seconds();
  double idle_seconds_ = 0;
  /// Keyed by phase, file and line.
  std::map<std::tuple<std::string_view, std::string_view, std::uint32_t>, SiteTotals> sites_;
};

}  // namespace hubwire
