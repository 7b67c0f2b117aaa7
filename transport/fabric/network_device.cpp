#include "transport/fabric/network_device.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <compare>
#include <iomanip>
#include <map>
#include <optional>
#include <sstream>
#include <tuple>
#include <utility>

namespace hubwire {
namespace {

/// A set of devices that are assumed to reach each other.
struct NetworkKey {
  std::string provider;
  std::string link_type;
  bool is_ipv6 = false;
  /// Empty for a routed network, which includes every subnet.
  std::string subnet;

  auto operator<=>(const NetworkKey&) const = default;
};

NetworkKey get_network_key(const NetworkDevice& device, bool is_routed) {
  return {device.provider, device.link_type, device.address.find(':') != std::string::npos,
          is_routed ? "" : device.subnet};
}

std::optional<NetworkKey> choose_network(std::span<const RankDevices> ranks) {
  struct Coverage {
    std::size_t rank_count = 0;
    std::uint64_t min_speed = UINT64_MAX;
  };
  std::map<NetworkKey, Coverage> coverages;
  for (const RankDevices& rank : ranks) {
    std::map<NetworkKey, std::uint64_t> max_speeds;
    for (const NetworkDevice& device : rank.devices) {
      for (const bool is_routed : {false, true}) {
        std::uint64_t& speed = max_speeds[get_network_key(device, is_routed)];
        speed = std::max(speed, device.bits_per_second);
      }
    }
    for (const auto& [key, speed] : max_speeds) {
      Coverage& coverage = coverages[key];
      ++coverage.rank_count;
      coverage.min_speed = std::min(coverage.min_speed, speed);
    }
  }
  std::erase_if(coverages,
                [&](const auto& entry) { return entry.second.rank_count < ranks.size(); });
  if (coverages.empty()) return std::nullopt;
  const auto get_preference = [](const auto& entry) {
    const NetworkKey& key = entry.first;
    const bool is_dedicated = !key.provider.starts_with("verbs") || key.link_type == "InfiniBand";
    return std::tuple(is_dedicated, entry.second.min_speed, !key.subnet.empty(), !key.is_ipv6);
  };
  return std::ranges::max_element(coverages, {}, get_preference)->first;
}

}  // namespace

std::string NetworkDevice::describe() const {
  if (name.empty() && interface.empty()) return provider;
  std::vector<std::string> details;
  if (!name.empty() && !interface.empty()) details.push_back(interface);
  if (!link_type.empty()) details.push_back(link_type);
  if (bits_per_second > 0) {
    details.push_back(fmt::format("{:g} Gb/s", static_cast<double>(bits_per_second) / 1e9));
  }
  return fmt::format("{} on {}{}", provider, name.empty() ? interface : name,
                     details.empty() ? "" : fmt::format(" ({})", fmt::join(details, ", ")));
}

std::string encode_devices(std::span<const NetworkDevice> devices) {
  std::ostringstream stream;
  for (const NetworkDevice& device : devices) {
    stream << std::quoted(device.provider) << std::quoted(device.name)
           << std::quoted(device.interface) << std::quoted(device.address)
           << std::quoted(device.subnet) << std::quoted(device.link_type) << device.bits_per_second
           << ' ' << device.is_local << '\n';
  }
  return stream.str();
}

std::vector<NetworkDevice> decode_devices(std::string_view encoded) {
  std::istringstream stream{std::string(encoded)};
  std::vector<NetworkDevice> devices;
  for (NetworkDevice device; stream >> std::quoted(device.provider) >> std::quoted(device.name) >>
                             std::quoted(device.interface) >> std::quoted(device.address) >>
                             std::quoted(device.subnet) >> std::quoted(device.link_type) >>
                             device.bits_per_second >> device.is_local;) {
    devices.push_back(device);
  }
  return devices;
}

std::vector<NetworkDevice> choose_devices(std::span<const RankDevices> ranks) {
  const std::optional<NetworkKey> network = choose_network(ranks);
  if (!network) return {};
  // Keyed by host and device name.
  std::map<std::pair<std::string, std::string>, int> use_counts;
  std::vector<NetworkDevice> choices;
  for (const RankDevices& rank : ranks) {
    const auto get_preference = [&](const NetworkDevice& device) {
      return std::tuple(get_network_key(device, network->subnet.empty()) == *network,
                        device.bits_per_second, device.is_local,
                        -use_counts[{rank.host, device.name}]);
    };
    choices.push_back(*std::ranges::max_element(rank.devices, {}, get_preference));
    ++use_counts[{rank.host, choices.back().name}];
  }
  return choices;
}

}  // namespace hubwire
