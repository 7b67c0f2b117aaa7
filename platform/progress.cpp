#include "platform/progress.hpp"

#include "platform/work_span_profiler.hpp"

namespace hubwire {

void Progress::begin(const char* name, std::uint64_t total) {
  done_ = 0;
  total_ = total;
  stage_ = name;
  if (WorkSpanProfiler* profiler = WorkSpanProfiler::get_current()) profiler->begin_phase(name);
}

}  // namespace hubwire
