#include "core/multi_source/lanes.hpp"

#include <string>

#include "core/multi_source/bit_parallel_bfs.hpp"
#include "platform/cgroup_limits.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {

std::size_t count_affordable_lanes(const Engine& engine, std::size_t bytes_per_vertex) {
  const std::size_t host = std::hash<std::string>()(get_host_name());
  const std::size_t host_rank_count = std::ranges::count(all_gather_one(engine.comm(), host), host);
  const std::uint64_t budget_bytes = get_memory_limit() / 4 / host_rank_count;
  const std::uint64_t lane_bytes = bytes_per_vertex * engine.fragment().local_count() + 1;
  return all_min(engine.comm(), std::max<std::size_t>(1, budget_bytes / lane_bytes));
}

std::size_t choose_lane_count(const Engine& engine, std::size_t bytes_per_vertex,
                              std::uint64_t source_count) {
  // Memory must not be multiplied by the thread count: beyond the base count, a thread adds at most
  // this much.
  constexpr std::size_t kBytesPerThread = std::size_t{3} << 19;
  // Several ranks divide the latency of each round among more lanes.
  const std::size_t base_count = engine.rank_count() > 1 ? 16 : 8;
  const std::size_t thread_count = engine.pool().size();
  const std::size_t lane_bytes = bytes_per_vertex * engine.fragment().local_count() + 1;
  std::size_t count =
      std::min({std::clamp(thread_count, base_count,
                           base_count + thread_count * kBytesPerThread / lane_bytes),
                count_affordable_lanes(engine, bytes_per_vertex), kMaxLaneCount});
  if (count > thread_count && count < source_count) count -= count % thread_count;
  return all_min(engine.comm(), std::clamp<std::size_t>(source_count, 1, count));
}

void LaneGroup::for_each(absl::FunctionRef<void(std::size_t)> work) const {
  // On one rank this is already inside a task.
  if (!is_distributed()) return work(begin);
  engine.pool().parallel_for_tasks(end - begin,
                                   [&](std::size_t index, int) { work(begin + index); });
}

void run_lanes(Engine& engine, std::size_t lane_count,
               absl::FunctionRef<void(const LaneGroup&)> run_group) {
  if (engine.rank_count() > 1) return run_group({engine, 0, lane_count});
  engine.pool().parallel_for_tasks(lane_count, [&](std::size_t lane, int) {
    run_group({engine, lane, lane + 1});
  });
  ++engine.rounds;
}

}  // namespace hubwire
