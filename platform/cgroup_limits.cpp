#include "platform/cgroup_limits.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "platform/mounts.hpp"

namespace hubwire {
namespace {

/// cgroup v1 reports "no limit" as a number just below 2^63.
constexpr std::uint64_t kUnlimitedMemoryBytes = std::uint64_t{1} << 62;

/// The directories of the process's cgroup and its visible ancestors that can limit `controller`.
std::vector<std::filesystem::path> list_cgroup_directories(
    const std::filesystem::path& process_directory, const std::vector<Mount>& mounts,
    std::string_view controller) {
  std::vector<std::filesystem::path> directories;
  std::ifstream memberships(process_directory / "cgroup");
  for (std::string id, controllers, group; std::getline(memberships, id, ':') &&
                                           std::getline(memberships, controllers, ':') &&
                                           std::getline(memberships, group);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && !contains_list_item(controllers, controller)) continue;
    for (const Mount& mount : mounts) {
      if (mount.type != (is_version_2 ? "cgroup2" : "cgroup")) continue;
      if (!is_version_2 && !mount.has_option(controller)) continue;
      // A container mounts only its own subtree.
      const auto relative = std::filesystem::path(group).lexically_relative(mount.root);
      if (relative.empty() || *relative.begin() == "..") continue;
      directories.push_back(mount.mount_point);
      for (const auto& name : relative) directories.push_back(directories.back() / name);
    }
  }
  return directories;
}

template <class T>
void lower_limit(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::filesystem::path& process_directory) {
  const std::vector<Mount> mounts = read_mounts(process_directory / "mountinfo");
  CgroupLimits limits;
  // An absent limit is "max" in v2, which does not parse, and a quota of -1 in v1.
  for (const auto& directory : list_cgroup_directories(process_directory, mounts, "cpu")) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(directory / "cpu.max") >> quota >> period)) {
      std::ifstream(directory / "cpu.cfs_quota_us") >> quota;
      std::ifstream(directory / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) lower_limit(limits.cpu_quota, quota / period);
  }
  for (const auto& directory : list_cgroup_directories(process_directory, mounts, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      std::uint64_t bytes = 0;
      if (std::ifstream(directory / name) >> bytes && bytes < kUnlimitedMemoryBytes) {
        lower_limit(limits.memory_bytes, bytes);
      }
    }
  }
  return limits;
}

std::uint64_t get_memory_limit() {
  const std::uint64_t physical_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(physical_bytes, read_cgroup_limits().memory_bytes.value_or(physical_bytes));
}

}  // namespace hubwire
