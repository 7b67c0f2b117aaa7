#include "platform/work_span_profiler.hpp"

#include <gtest/gtest.h>

#include <sstream>
#include <vector>

#include "platform/progress.hpp"
#include "scratch_directory.hpp"

namespace hubwire {
namespace {

using WorkSpanProfilerTest = ScratchDirectoryTest;

void consume_cpu(double seconds) {
  const double end_seconds = get_thread_cpu_seconds() + seconds;
  while (get_thread_cpu_seconds() < end_seconds) {
  }
}

TEST_F(WorkSpanProfilerTest, ReportsWorkSpanAndSerialTimeByPhaseAndSite) {
  constexpr double kUnitSeconds = 2e-3;
  const std::source_location site = std::source_location::current();
  std::vector<int> thread_indices;
  {
    WorkSpanProfiler profiler(4, directory_);
    Progress().begin("computing");
    consume_cpu(kUnitSeconds);
    const auto run_chunk = [&](std::size_t chunk, int thread_index) {
      thread_indices.push_back(thread_index);
      consume_cpu(chunk == 0 ? 3 * kUnitSeconds : kUnitSeconds);
    };
    profiler.run_chunks(4, run_chunk, site);
  }
  EXPECT_EQ(WorkSpanProfiler::get_current(), nullptr);
  EXPECT_EQ(thread_indices, (std::vector{0, 1, 2, 3}));

  std::ostringstream text;
  text << std::ifstream(std::filesystem::directory_iterator(directory_)->path()).rdbuf();
  const std::string prefix = std::string("computing\t") + site.file_name() + "\t" +
                             std::to_string(site.line()) + "\tchunks\t1\t";
  const std::size_t offset = text.str().find(prefix);
  ASSERT_NE(offset, std::string::npos) << text.str();
  double work = 0;
  double span = 0;
  double serial = 0;
  std::istringstream(text.str().substr(offset + prefix.size())) >> work >> span >> serial;
  // Only lower bounds, which a slow machine cannot violate.
  EXPECT_GE(span, 3 * kUnitSeconds);
  EXPECT_GE(work - span, 3 * kUnitSeconds);
  EXPECT_GE(serial, kUnitSeconds);
}

}  // namespace
}  // namespace hubwire
