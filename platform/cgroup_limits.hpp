#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace hubwire {

/// The lowest limits of this process's control group and its ancestors, in cgroup v1 or v2.
struct CgroupLimits {
  /// CPU seconds per second.
  std::optional<double> cpu_quota;
  std::optional<std::uint64_t> memory_bytes;
};

/// `process_directory` holds the files `cgroup` and `mountinfo`.
CgroupLimits read_cgroup_limits(const std::filesystem::path& process_directory = "/proc/self");

/// The host's physical memory, or the cgroup's limit if that is lower.
std::uint64_t get_memory_limit();

}  // namespace hubwire
