#include "cli/doctor_host_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

#include "platform/cgroup_limits.hpp"
#include "platform/error.hpp"
#include "platform/mounts.hpp"
#include "platform/topology.hpp"
#include "transport/fabric/discovery.hpp"
#include "transport/launch/host.hpp"
#include "transport/launch/launcher.hpp"

namespace hubwire {
namespace {

/// Below this, the rings on an RDMA device are smaller than their default size.
constexpr std::uint64_t kRecommendedLockedBytes = std::uint64_t{64} << 20;

class HostReportWriter {
 public:
  explicit HostReportWriter(int rank_count) : text(fmt::format("Host {}\n", get_host_name())) {
    describe_resources();
    describe_file_system();
    if (const std::string warning = describe_unused_allocation(); !warning.empty()) {
      add_problem(warning + ".");
    }
    try {
      describe_providers(rank_count);
      describe_rdma();
    } catch (const RunError& error) {
      add_problem(fmt::format("{}. Only jobs of one rank work without libfabric 1.17 or later.",
                              error.what()));
    }
  }

  std::string text;

 private:
  void add_field(std::string_view name, std::string_view value) {
    text += fmt::format("  {:<15}{}\n", name, value);
  }
  void add_problem(std::string_view message) {
    text += fmt::format("{}{}\n", kProblemPrefix, message);
  }

  void describe_resources() {
    const Topology topology;
    const CgroupLimits limits = read_cgroup_limits();
    add_field("cores", std::to_string(topology.get_core_count()));
    add_field("NUMA nodes", std::to_string(topology.get_numa_node_count()));
    if (limits.cpu_quota) add_field("CPU quota", fmt::format("{:g} (cgroup)", *limits.cpu_quota));
    const int rank_count = topology.get_default_rank_count();
    add_field(
        "default job",
        fmt::format("{} x {} (ranks x threads){}", rank_count,
                    topology.assign_cpus(0, rank_count, 0).cpus.size(),
                    rank_count < topology.get_numa_node_count()
                        ? ", because the CPU set or quota does not cover the NUMA nodes evenly"
                        : ""));
    const std::uint64_t memory_bytes = get_memory_limit();
    add_field("memory", fmt::format("{} MiB{}", memory_bytes >> 20,
                                    limits.memory_bytes == memory_bytes ? " (cgroup)" : ""));
    std::vector<std::string> interfaces;
    for (const InterfaceAddress& interface : list_interface_addresses()) {
      interfaces.push_back(fmt::format("{} {}", interface.name, interface.address));
    }
    add_field("interfaces", fmt::to_string(fmt::join(interfaces, ", ")));
  }

  void describe_file_system() {
    const std::filesystem::path directory = std::filesystem::current_path();
    Mount innermost;
    for (const Mount& mount : read_mounts()) {
      const std::filesystem::path relative = directory.lexically_relative(mount.mount_point);
      if (!relative.empty() && *relative.begin() != ".." &&
          mount.mount_point.native().size() >= innermost.mount_point.native().size()) {
        innermost = mount;
      }
    }
    add_field("file system",
              fmt::format("{} at {}", innermost.type, innermost.mount_point.string()));
    if (innermost.lacks_global_locks()) {
      add_problem(fmt::format(
          "File locks on {} do not reach other hosts, so a second job can take over a checkpoint "
          "directory. Mount Lustre with flock, and NFS without nolock or local_lock.",
          innermost.mount_point.string()));
    }
  }

  void describe_providers(int rank_count) {
    add_field("libfabric", get_fabric_version());
    std::vector<std::string> providers;
    for (const char* provider : {"shm", "tcp", "efa", "cxi"}) {
      if (is_provider_available(provider, "")) providers.emplace_back(provider);
    }
    if (!discover_rdma_devices("verbs", "", {}).devices.empty()) providers.emplace_back("verbs");
    add_field("providers", fmt::to_string(fmt::join(providers, ", ")));
    if (rank_count == 0) return;
    if (const std::string obstacle = find_shm_obstacle(rank_count, 0); !obstacle.empty()) {
      add_problem(fmt::format(
          "The ranks of one host will use tcp instead of shm: {}.{}", obstacle,
          obstacle.find("/dev/shm") == std::string::npos ? "" : " In Docker, raise --shm-size."));
    }
  }

  void describe_rdma() {
    const std::uint64_t locked_bytes = get_locked_memory_limit();
    const bool is_unlimited = locked_bytes == std::numeric_limits<std::uint64_t>::max();
    add_field("locked memory",
              is_unlimited ? "unlimited" : fmt::format("{} KiB", locked_bytes >> 10));
    const RdmaInventory inventory = discover_rdma_devices("auto", "", {});
    const std::vector<std::string> kernel_names = list_kernel_rdma_devices();
    for (const std::string& name : kernel_names) {
      // The file reads like "4: ACTIVE".
      std::string state;
      std::ifstream(fmt::format("/sys/class/infiniband/{}/ports/1/state", name)) >> state >> state;
      add_field("RDMA device", fmt::format("{}, port 1 {}", name, state));
    }
    for (const NetworkDevice& device : inventory.devices) add_field("usable", device.describe());
    if (inventory.devices.empty()) {
      for (const std::string& obstacle : inventory.obstacles) add_problem(obstacle + ".");
      if (inventory.obstacles.empty()) explain_missing_rdma(!kernel_names.empty());
    }
    if (locked_bytes < kRecommendedLockedBytes && !inventory.devices.empty()) {
      add_problem(
          "The locked-memory limit is low for RDMA. Set memlock to unlimited in "
          "/etc/security/limits.conf; under Slurm, also give --propagate=NONE.");
    }
  }

  void explain_missing_rdma(bool has_kernel_device) {
    if (!has_kernel_device) {
      return add_field("RDMA devices",
                       "none, so hosts communicate over tcp. If this one has a NIC for RDMA, load "
                       "its driver and install rdma-core.");
    }
    const std::string filter = get_environment("FI_PROVIDER");
    const bool is_negated = filter.starts_with('^');
    if (!filter.empty() && (filter.find("verbs") != std::string::npos) == is_negated) {
      return add_problem(fmt::format("FI_PROVIDER={} excludes verbs. Unset it.", filter));
    }
    add_problem(
        "verbs works on no interface. Check that a port is ACTIVE (cable, subnet manager), that "
        "its "
        "interface has an IP address, and that ibverbs-providers is installed.");
  }
};

}  // namespace

std::string make_host_report(int shm_rank_count) { return HostReportWriter(shm_rank_count).text; }

}  // namespace hubwire
