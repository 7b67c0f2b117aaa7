#include "transport/fabric/discovery.hpp"

#include <fmt/format.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

#include "platform/mounts.hpp"
#include "platform/topology.hpp"
#include "transport/fabric/libfabric.hpp"
#include "transport/launch/address_space.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {
namespace {

constexpr int kMaxShmRankCount = 256;
/// An upper bound on the sparse file in /dev/shm that each rank creates and every rank maps.
constexpr std::size_t kShmRegionBytes = std::size_t{16} << 20;
constexpr const char* kCxiWriteDataVariable = "FI_CXI_ENABLE_WRITEDATA";

void set_default_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), /*replace=*/0);
}

/// A site sets FI_PROVIDER=verbs or cxi for its MPI, which would hide the providers for one host.
void extend_provider_filter(const std::string& requested_provider) {
  std::string filter = get_environment("FI_PROVIDER");
  if (filter.empty() || filter.starts_with('^')) return;
  const std::string core_provider = requested_provider.substr(0, requested_provider.find(';'));
  for (const std::string& name : std::array<std::string, 3>{"shm", "tcp", core_provider}) {
    if (name != "auto" && !contains_list_item(filter, name)) filter += "," + name;
  }
  setenv("FI_PROVIDER", filter.c_str(), /*replace=*/1);
}

std::vector<std::string> list_directory_names(const std::string& directory) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

/// The rate of the device's fastest active port, or zero.
std::uint64_t read_port_speed(const std::string& device_name) {
  const std::string directory = fmt::format("/sys/class/infiniband/{}/ports/", device_name);
  double max_gigabits = 0;
  for (const std::string& port : list_directory_names(directory)) {
    // The files read like "4: ACTIVE" and "200 Gb/sec (4X HDR)".
    std::string state;
    double gigabits = 0;
    std::ifstream(directory + port + "/state") >> state >> state;
    std::ifstream(directory + port + "/rate") >> gigabits;
    if (state == "ACTIVE") max_gigabits = std::max(max_gigabits, gigabits);
  }
  return static_cast<std::uint64_t>(max_gigabits * 1e9);
}

std::string find_cxi_obstacle() {
  if (load_libfabric().version() < FI_VERSION(2, 5)) {
    return fmt::format("cxi needs libfabric 2.5 or later for fi_writedata, but this is {}",
                       get_fabric_version());
  }
  const std::string value = get_environment(kCxiWriteDataVariable);
  for (const char* disabled : {"0", "no", "off", "false"}) {
    if (strcasecmp(value.c_str(), disabled) == 0) {
      return fmt::format("cxi needs {}=1, but it is set to {}", kCxiWriteDataVariable, value);
    }
  }
  return "";
}

/// Turns libfabric's lists into devices.
class DeviceCollector {
 public:
  explicit DeviceCollector(std::span<const unsigned> cpus) : cpus_(cpus) {}

  /// Adds the devices that `provider` has at the address of `interface`, which may be empty.
  void add_devices(const std::string& provider, const InterfaceAddress& interface) {
    const FabricInfo list = query_fabric(provider, interface.address);
    if (list && provider == "cxi") {
      const std::string obstacle = find_cxi_obstacle();
      if (!obstacle.empty()) return inventory.obstacles.push_back(obstacle);
    }
    std::vector<std::string> seen_names;
    for (const fi_info* info = list.get(); info != nullptr; info = info->next) {
      // A device has an entry for each set of capabilities, the preferred one first.
      if (std::ranges::count(seen_names, info->domain_attr->name) > 0) continue;
      seen_names.emplace_back(info->domain_attr->name);
      add_device({provider, seen_names.back(), interface.name, interface.address, interface.subnet},
                 info->nic);
    }
  }

  RdmaInventory inventory;

 private:
  void add_device(NetworkDevice device, const fid_nic* nic) {
    std::string kernel_name = device.name;
    std::string pci_address;
    if (nic != nullptr) {
      if (nic->link_attr->state == FI_LINK_DOWN) {
        return inventory.obstacles.push_back(fmt::format("the link of {} is down", device.name));
      }
      if (nic->device_attr->name != nullptr) kernel_name = nic->device_attr->name;
      if (nic->link_attr->network_type != nullptr) device.link_type = nic->link_attr->network_type;
      device.bits_per_second = nic->link_attr->speed;
      if (nic->bus_attr->bus_type == FI_BUS_PCI) {
        const fi_pci_attr& pci = nic->bus_attr->attr.pci;
        pci_address = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain_id, pci.bus_id,
                                  pci.device_id, pci.function_id);
      }
    }
    // libfabric 1.17 reports a speed of zero for HDR and later, and no PCI address for verbs.
    if (const std::uint64_t speed = read_port_speed(kernel_name)) device.bits_per_second = speed;
    if (!cpus_.empty()) {
      if (!locality_) locality_.emplace();
      const std::vector<unsigned> local_cpus =
          locality_->find_local_cpus(pci_address, std::array{kernel_name, device.interface});
      device.is_local = std::ranges::find_first_of(local_cpus, cpus_) != local_cpus.end();
    }
    inventory.devices.push_back(std::move(device));
  }

  std::span<const unsigned> cpus_;
  std::optional<DeviceLocality> locality_;
};

}  // namespace

void configure_fabric(int rank_count, const std::string& requested_provider) {
  // libinfinipath, which Debian's libfabric links, would install handlers for six signals.
  set_default_variable("IPATH_NO_BACKTRACE", "1");
  // The rings are registered once, and the cache's memory hooks can deadlock with jemalloc.
  set_default_variable("FI_MR_CACHE_MAX_COUNT", "0");
  set_default_variable("FI_MR_CACHE_MONITOR", "disabled");
  // One-sided writes do not use rxm's message buffers, which would take 80 MB.
  set_default_variable("FI_OFI_RXM_BUFFER_SIZE", "1024");
  set_default_variable("FI_OFI_RXM_MSG_RX_SIZE", "128");
  // In microseconds. Each step of establishing a connection waits this long.
  set_default_variable("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");
  // rxm sizes its queues by this, and the default exceeds the limit of some devices.
  set_default_variable("FI_UNIVERSE_SIZE", std::to_string(std::max(rank_count, 16)));
  set_default_variable(kCxiWriteDataVariable, "1");
  // cxi sets these itself as it loads, which would race with getenv on the other threads.
  set_default_variable("FI_HMEM_ROCR_USE_DMABUF", "1");
  set_default_variable("FI_HMEM_CUDA_USE_DMABUF", "1");
  extend_provider_filter(requested_provider);
}

std::string get_fabric_version() {
  const std::uint32_t version = load_libfabric().version();
  return fmt::format("{}.{}", FI_MAJOR(version), FI_MINOR(version));
}

bool is_provider_available(const std::string& provider, const std::string& address) {
  return query_fabric(provider, address) != nullptr;
}

// The provider dies of SIGBUS when /dev/shm fills, and of SIGSEGV after a failed mmap.
std::string find_shm_obstacle(int rank_count, std::size_t endpoint_bytes) {
  if (rank_count > kMaxShmRankCount) {
    return fmt::format("it supports at most {} ranks", kMaxShmRankCount);
  }
  const std::size_t region_bytes = rank_count * kShmRegionBytes;
  std::error_code error;
  const std::uintmax_t free_bytes = std::filesystem::space("/dev/shm", error).available;
  if (error || access("/dev/shm", W_OK) != 0) return "/dev/shm is not a writable directory";
  if (free_bytes < region_bytes) {
    return fmt::format("{} ranks need {} MiB in /dev/shm, but {} MiB are free", rank_count,
                       region_bytes >> 20, free_bytes >> 20);
  }
  if (!has_address_space(region_bytes + endpoint_bytes)) {
    return fmt::format("`ulimit -v` leaves less than the {} MiB that {} ranks map",
                       (region_bytes + endpoint_bytes) >> 20, rank_count);
  }
  if (is_provider_available("shm", "")) return "";
  const std::string filter = get_environment("FI_PROVIDER");
  if (filter.starts_with('^') && contains_list_item(filter.substr(1), "shm")) {
    return fmt::format("FI_PROVIDER={} excludes it", filter);
  }
  return fmt::format(
      "libfabric was built without it, or requires more than the {} MiB free in /dev/shm (up to {} "
      "MiB per CPU)",
      free_bytes >> 20, kShmRegionBytes >> 20);
}

bool is_rdma_provider(const std::string& provider) {
  return provider.starts_with("verbs") || provider == "efa" || provider == "cxi";
}

RdmaInventory discover_rdma_devices(const std::string& provider, const std::string& interface,
                                    std::span<const unsigned> cpus) {
  const bool is_auto = provider == "auto";
  DeviceCollector collector(cpus);
  if ((is_auto || provider.starts_with("verbs")) && !list_kernel_rdma_devices().empty()) {
    for (const InterfaceAddress& candidate : list_interface_addresses()) {
      if (!is_loopback(candidate.address) && (interface.empty() || candidate.name == interface)) {
        collector.add_devices(is_auto ? "verbs" : provider, candidate);
      }
    }
  }
  for (const char* name : {"efa", "cxi"}) {
    if (is_auto || provider == name) collector.add_devices(name, {});
  }
  return std::move(collector.inventory);
}

NetworkDevice make_ip_device(const std::string& provider, const std::string& address) {
  NetworkDevice device{.provider = provider, .address = address};
  if (is_loopback(address)) return device;
  for (const InterfaceAddress& interface : list_interface_addresses()) {
    if (interface.address != address) continue;
    std::int64_t megabits = 0;
    std::ifstream(fmt::format("/sys/class/net/{}/speed", interface.name)) >> megabits;
    device.interface = interface.name;
    device.bits_per_second = std::max<std::int64_t>(0, megabits) * 1'000'000;
  }
  return device;
}

std::vector<std::string> list_kernel_rdma_devices() {
  return list_directory_names("/sys/class/infiniband");
}

}  // namespace hubwire
