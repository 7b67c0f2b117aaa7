#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hubwire {

/// A provider, and the NIC and address that one rank uses it on.
struct NetworkDevice {
  std::string provider;
  /// libfabric's domain name, such as "mlx5_0". Empty to let the provider choose.
  std::string name;
  // The next three are empty for providers that do not use IP addresses.
  std::string interface;
  std::string address;
  std::string subnet;
  /// Such as "InfiniBand" or "Ethernet".
  std::string link_type;
  /// Zero if unknown.
  std::uint64_t bits_per_second = 0;
  /// Whether the device is attached to a NUMA node that the rank runs on.
  bool is_local = false;

  /// Such as "verbs on mlx5_0 (ib0, InfiniBand, 200 Gb/s)", or just "shm".
  std::string describe() const;
};

std::string encode_devices(std::span<const NetworkDevice> devices);
std::vector<NetworkDevice> decode_devices(std::string_view encoded);

/// The RDMA devices that one rank can use.
struct RankDevices {
  std::string host;
  std::vector<NetworkDevice> devices;
};

/// Chooses a device for every rank, all on one network, or returns nothing if the ranks have no
/// provider and link type in common.
///
/// A dedicated fabric is preferred to RDMA over Ethernet, which management ports also offer; then
/// the network whose slowest rank is fastest; then one IP subnet to several, which may be separate
/// fabrics. Within the network a rank takes its fastest device, then a local one, then the one that
/// the fewest ranks of its host use.
std::vector<NetworkDevice> choose_devices(std::span<const RankDevices> ranks);

}  // namespace hubwire
