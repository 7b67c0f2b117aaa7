#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hubwire {

inline constexpr const char* kLoopbackAddress = "127.0.0.1";
/// Gives a rank the name by which the user listed its host.
inline constexpr const char* kHostVariable = "HUBWIRE_HOST";

/// One IP address of a network interface that is up.
struct InterfaceAddress {
  std::string name;
  std::string address;
  /// Such as "10.1.0.0/16".
  std::string subnet;
};

/// The environment variable's value, or `default_value` if it is unset or empty.
std::string get_environment(const char* name, const std::string& default_value = "");
/// The environment variable as a number, or zero.
int get_environment_integer(const char* name);

/// This host's name in the user's list of hosts, or else its node name.
std::string get_host_name();
/// Equal for processes under one running kernel.
std::string get_machine_id();
/// Equal for processes that inherited the same CPUs.
std::string get_cpu_set_id();
/// The bytes that this process may lock in memory.
std::uint64_t get_locked_memory_limit();
/// Raises the soft limits on open files and locked memory to the hard limits.
void raise_limits();

bool is_ipv6(const std::string& address);
bool is_loopback(const std::string& address);
/// IPv4 addresses first. Link-local IPv6 addresses are omitted, because they need a scope that
/// differs from host to host.
std::vector<InterfaceAddress> list_interface_addresses();
/// An address of the interface `name`, of the preferred IP version if it has one. Throws
/// InputError, which lists the interfaces, if there is none.
std::string get_interface_address(const std::string& name, bool should_prefer_ipv6 = false);

/// Whether `host`, a name or address with an optional "user@", resolves to this host.
bool is_this_host(const std::string& host);
/// The source address of the route to `host`, or else any address but loopback. Sends nothing.
std::string find_source_address(const std::string& host);

}  // namespace hubwire
