#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

struct hwloc_topology;

namespace hubwire {

/// Where one rank's threads run.
struct CpuAffinity {
  enum class Binding {
    /// The kernel schedules the threads anywhere in the inherited CPU set.
    none,
    /// Thread i runs anywhere in the NUMA node of `cpus[i]`.
    numa_node,
    /// Thread i is pinned to `cpus[i]`.
    cpu,
  };

  /// One OS CPU index per thread.
  std::vector<unsigned> cpus;
  Binding binding = Binding::none;
  /// The job has more threads than CPUs or CPU quota, so waits must yield instead of spinning.
  bool is_oversubscribed = false;
};

/// The host's cores and NUMA nodes, restricted to the inherited CPU set, and the cgroup's CPU
/// quota. Memory nodes with the same CPUs, such as DRAM with HBM or CXL, count as one NUMA node.
class Topology {
 public:
  Topology();
  /// For tests: hwloc's synthetic `description`, restricted to `cpu_list`, such as "0-14,16".
  Topology(const char* description, const char* cpu_list, std::optional<double> cpu_quota);

  int get_core_count() const { return static_cast<int>(cores_.size()); }
  /// Counts only the nodes that have a usable CPU.
  int get_numa_node_count() const { return static_cast<int>(numa_nodes_.size()); }
  /// One per NUMA node if the nodes have similar core counts and the quota covers them, else 1.
  int get_default_rank_count() const;

  /// The affinity of the `index`th of `rank_count` ranks that inherited this CPU set. A
  /// `thread_count` of zero means one per core of the rank's portion, within the quota, which
  /// `quota_rank_count` ranks divide (by default, `rank_count`).
  ///
  /// Threads are pinned only if the ranks occupy every core. Otherwise another job may be using
  /// some cores, and only the kernel knows which.
  CpuAffinity assign_cpus(int index, int rank_count, int thread_count,
                          int quota_rank_count = 0) const;

  /// Binds the calling thread as `binding` says, and its future allocations to `cpu`'s NUMA node.
  void bind_thread(unsigned cpu, CpuAffinity::Binding binding) const;
  /// Restores the calling thread's inherited CPU set and the default memory policy.
  void unbind_thread() const;

 private:
  /// A range of `cores_`.
  struct NumaNode {
    std::size_t first_core;
    std::size_t core_count;
  };

  void index_cores();
  bool has_balanced_numa_nodes() const;

  std::shared_ptr<hwloc_topology> hwloc_;
  std::optional<double> cpu_quota_;
  /// The CPUs of each core, grouped by NUMA node.
  std::vector<std::vector<unsigned>> cores_;
  std::vector<NumaNode> numa_nodes_;
};

/// Finds the CPUs that are nearest to an I/O device. Construction scans the PCI buses.
class DeviceLocality {
 public:
  DeviceLocality();

  /// The OS indices of the CPUs nearest to the device at `pci_address`, such as "0000:3b:00.0", or
  /// else to the first OS device of `names`, such as "mlx5_0" or "ib0". Empty if none is known.
  std::vector<unsigned> find_local_cpus(const std::string& pci_address,
                                        std::span<const std::string> names) const;

 private:
  std::shared_ptr<hwloc_topology> hwloc_;
};

}  // namespace hubwire
