#include "transport/launch/host.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <optional>
#include <span>

#include "platform/error.hpp"

namespace hubwire {
namespace {

std::span<const std::uint8_t> get_address_bytes(const sockaddr* address, int family) {
  if (family == AF_INET6) return reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr;
  const in_addr& ipv4 = reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
  return {reinterpret_cast<const std::uint8_t*>(&ipv4), sizeof ipv4};
}

std::string format_address_bytes(const std::uint8_t* bytes, int family) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, bytes, text.data(), text.size());
  return text.data();
}

std::string format_address(const sockaddr* address) {
  return format_address_bytes(get_address_bytes(address, address->sa_family).data(),
                              address->sa_family);
}

std::string format_subnet(const ifaddrs& entry) {
  if (entry.ifa_netmask == nullptr) return "";
  const int family = entry.ifa_addr->sa_family;
  const auto address = get_address_bytes(entry.ifa_addr, family);
  const auto mask = get_address_bytes(entry.ifa_netmask, family);
  std::array<std::uint8_t, sizeof(in6_addr)> prefix{};
  int prefix_length = 0;
  for (std::size_t index = 0; index < address.size(); ++index) {
    prefix[index] = address[index] & mask[index];
    prefix_length += std::popcount(mask[index]);
  }
  return fmt::format("{}/{}", format_address_bytes(prefix.data(), family), prefix_length);
}

bool is_link_local_ipv6(const std::string& address) { return address.starts_with("fe80:"); }

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

/// Null for a name that only ssh's configuration defines.
AddressList resolve_host(const std::string& host) {
  const addrinfo hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_DGRAM};
  addrinfo* list = nullptr;
  const int error = getaddrinfo(host.substr(host.find('@') + 1).c_str(), nullptr, &hints, &list);
  return {error == 0 ? list : nullptr, freeaddrinfo};
}

/// Connecting a datagram socket only looks up the route.
std::optional<std::string> find_route_source(const addrinfo& target) {
  const int probe = socket(target.ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return std::nullopt;
  sockaddr_storage storage{};
  auto* source = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  const bool has_route = connect(probe, target.ai_addr, target.ai_addrlen) == 0 &&
                         getsockname(probe, source, &length) == 0;
  close(probe);
  return has_route ? std::optional(format_address(source)) : std::nullopt;
}

}  // namespace

std::string get_environment(const char* name, const std::string& default_value) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : default_value;
}

int get_environment_integer(const char* name) {
  return static_cast<int>(std::strtol(get_environment(name).c_str(), nullptr, 10));
}

std::string get_host_name() {
  utsname system{};
  uname(&system);
  return get_environment(kHostVariable, system.nodename);
}

std::string get_machine_id() {
  std::string boot_id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id;
  return boot_id;
}

std::string get_cpu_set_id() {
  std::array<cpu_set_t, 8> cpus{};
  sched_getaffinity(0, sizeof cpus, cpus.data());
  const std::string_view mask(reinterpret_cast<const char*>(cpus.data()), sizeof cpus);
  return std::string(mask.substr(0, mask.find_last_not_of('\0') + 1));
}

std::uint64_t get_locked_memory_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return limit.rlim_cur;
}

void raise_limits() {
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

bool is_ipv6(const std::string& address) { return address.find(':') != std::string::npos; }

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

std::vector<InterfaceAddress> list_interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw RunError(format_errno("cannot list the network interfaces"));
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<InterfaceAddress> interfaces;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != family ||
          (entry->ifa_flags & IFF_UP) == 0) {
        continue;
      }
      std::string address = format_address(entry->ifa_addr);
      if (is_link_local_ipv6(address)) continue;
      interfaces.push_back({entry->ifa_name, std::move(address), format_subnet(*entry)});
    }
  }
  return interfaces;
}

std::string get_interface_address(const std::string& name, bool should_prefer_ipv6) {
  std::vector<std::string> names;
  std::string other_version_address;
  for (const InterfaceAddress& interface : list_interface_addresses()) {
    if (std::ranges::count(names, interface.name) == 0) names.push_back(interface.name);
    if (interface.name != name) continue;
    if (is_ipv6(interface.address) == should_prefer_ipv6) return interface.address;
    if (other_version_address.empty()) other_version_address = interface.address;
  }
  if (!other_version_address.empty()) return other_version_address;
  throw InputError(fmt::format("{} has no interface '{}' that is up with an IP address; it has {}",
                               get_host_name(), name, fmt::join(names, ", ")));
}

bool is_this_host(const std::string& host) {
  if (host == get_host_name()) return true;
  const AddressList list = resolve_host(host);
  if (!list) return false;
  const std::string address = format_address(list->ai_addr);
  return is_loopback(address) ||
         std::ranges::count(list_interface_addresses(), address, &InterfaceAddress::address) > 0;
}

std::string find_source_address(const std::string& host) {
  const AddressList list = resolve_host(host);
  // On a dual-stack network IPv4 is the more likely to be configured on every host.
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* target = list.get(); target != nullptr; target = target->ai_next) {
      if (target->ai_family != family) continue;
      const std::optional<std::string> source = find_route_source(*target);
      if (source && !is_loopback(*source) && !is_link_local_ipv6(*source)) return *source;
    }
  }
  for (const InterfaceAddress& interface : list_interface_addresses()) {
    if (!is_loopback(interface.address)) return interface.address;
  }
  throw InputError(get_host_name() + " has no IP address at which other hosts could reach it");
}

}  // namespace hubwire
