#include "transport/fabric/provider.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>

#include "platform/error.hpp"
#include "transport/fabric/discovery.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {
namespace {

/// The first obstacle that any rank finds. Collective, so no rank creates its file before all have
/// measured the free space.
std::string find_job_shm_obstacle(ControlPlane& control, std::size_t endpoint_bytes) {
  return control.gather_and_broadcast(
      find_shm_obstacle(control.size(), endpoint_bytes), [](std::vector<std::string> obstacles) {
        const auto first = std::ranges::find_if_not(obstacles, &std::string::empty);
        return first == obstacles.end() ? "" : *first;
      });
}

/// Why this host's RDMA hardware is unusable; empty if it has none, or if it works.
std::string describe_unusable_devices(const RdmaInventory& inventory,
                                      const std::string& interface) {
  if (!inventory.devices.empty()) return "";
  if (!inventory.obstacles.empty()) return fmt::to_string(fmt::join(inventory.obstacles, "; "));
  const std::vector<std::string> names = list_kernel_rdma_devices();
  if (names.empty()) return "";
  return fmt::format("libfabric cannot use {} on {}", fmt::join(names, ", "),
                     interface.empty() ? "any interface" : "--interface " + interface);
}

/// Runs on rank 0. Each request holds a host name, its devices, and why it has none.
std::vector<std::string> coordinate_rdma_devices(const std::vector<std::string>& requests,
                                                 const std::string& provider) {
  std::vector<RankDevices> ranks;
  std::string cause;
  bool has_rdma_hardware = false;
  for (const std::string& request : requests) {
    const std::vector<std::string> fields = unpack_strings(request);
    const RankDevices& rank =
        ranks.emplace_back(RankDevices{fields.at(0), decode_devices(fields.at(1))});
    const std::string& obstacle = fields.at(2);
    has_rdma_hardware = has_rdma_hardware || !rank.devices.empty() || !obstacle.empty();
    if (rank.devices.empty() && cause.empty()) {
      cause =
          fmt::format("on {}, {}", rank.host, obstacle.empty() ? "there is no device" : obstacle);
    }
  }
  const std::vector<NetworkDevice> choices = choose_devices(ranks);
  std::vector<std::string> replies(requests.size());
  for (std::size_t rank = 0; rank < choices.size(); ++rank) {
    replies[rank] = encode_devices({&choices[rank], 1});
  }
  if (!choices.empty()) return replies;
  if (cause.empty()) cause = "the hosts have no provider, link type and IP version in common";
  if (provider != "auto") {
    throw InputError(fmt::format("the provider '{}' is not available: {}; run `hubwire doctor`",
                                 provider, cause));
  }
  if (has_rdma_hardware) {
    fmt::print(stderr,
               "hubwire: WARNING: falling back to tcp, which is much slower than this job's RDMA "
               "devices: {}. Run `hubwire doctor`, or give --provider tcp.\n",
               cause);
  }
  return replies;
}

std::optional<NetworkDevice> choose_rdma_device(ControlPlane& control,
                                                const FabricRequest& request) {
  const RdmaInventory inventory =
      discover_rdma_devices(request.provider, request.interface, request.cpus);
  const std::vector<NetworkDevice> choice = decode_devices(control.gather_and_scatter(
      pack_strings(std::array{get_host_name(), encode_devices(inventory.devices),
                              describe_unusable_devices(inventory, request.interface)}),
      [&](const std::vector<std::string>& requests) {
        return coordinate_rdma_devices(requests, request.provider);
      }));
  return choice.empty() ? std::nullopt : std::optional(choice[0]);
}

bool uses_ip_addresses(const std::string& provider) {
  return provider.starts_with("tcp") || provider.starts_with("net") ||
         provider.starts_with("udp") || provider == "sockets";
}

}  // namespace

bool is_single_host_job(const ControlPlane& control) {
  return is_loopback(control.get_credentials().address);
}

NetworkDevice choose_network_device(ControlPlane& control, const FabricRequest& request) {
  const std::string& provider = request.provider;
  const bool is_single_host = is_single_host_job(control);
  const std::string address =
      request.interface.empty()
          ? control.get_local_address()
          : get_interface_address(request.interface, is_ipv6(control.get_local_address()));
  if (provider == "shm" && !is_single_host) {
    throw InputError("--provider shm works only on one host");
  }
  if (provider == "shm" || (provider == "auto" && is_single_host)) {
    const std::string obstacle = find_job_shm_obstacle(control, request.endpoint_bytes);
    if (obstacle.empty()) return {.provider = "shm"};
    if (provider == "shm") throw InputError("cannot use --provider shm: " + obstacle);
    return make_ip_device("tcp", kLoopbackAddress);
  }
  if (provider == "auto" || is_rdma_provider(provider)) {
    const std::optional<NetworkDevice> device = choose_rdma_device(control, request);
    return device ? *device : make_ip_device("tcp", address);
  }
  return uses_ip_addresses(provider) ? make_ip_device(provider, address)
                                     : NetworkDevice{.provider = provider};
}

}  // namespace hubwire
