#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "transport/fabric/network_device.hpp"

namespace hubwire {

/// Sets the environment variables that libfabric reads as it loads, except those that the user has
/// set. Call it before any other use of the fabric, and before starting threads.
void configure_fabric(int rank_count, const std::string& requested_provider = "auto");

/// The loaded library's version, such as "1.17".
std::string get_fabric_version();

/// Whether `provider` can do one-sided writes at the IP `address` (empty: at any).
bool is_provider_available(const std::string& provider, const std::string& address);

/// Why this process cannot use shm in a job of `rank_count` ranks and also map `endpoint_bytes`, or
/// an empty string.
std::string find_shm_obstacle(int rank_count, std::size_t endpoint_bytes);

/// The RDMA devices that work on this host, and why others do not.
struct RdmaInventory {
  std::vector<NetworkDevice> devices;
  std::vector<std::string> obstacles;
};

/// Whether `provider` is one whose devices discover_rdma_devices() lists.
bool is_rdma_provider(const std::string& provider);

/// Lists the devices of `provider`, or for "auto" of verbs, efa and cxi. A non-empty `interface`
/// restricts verbs to it. A device is local if it is near one of `cpus`.
RdmaInventory discover_rdma_devices(const std::string& provider, const std::string& interface,
                                    std::span<const unsigned> cpus);

/// `provider` at the IP `address`, with the interface's name and speed unless it is loopback.
NetworkDevice make_ip_device(const std::string& provider, const std::string& address);

/// The names of the RDMA devices that the kernel has, whether or not libfabric can use them.
std::vector<std::string> list_kernel_rdma_devices();

}  // namespace hubwire
