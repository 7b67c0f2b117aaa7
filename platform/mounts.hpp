#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace hubwire {

/// One line of /proc/self/mountinfo.
struct Mount {
  /// The directory of the file system that appears at `mount_point`.
  std::filesystem::path root;
  std::filesystem::path mount_point;
  std::string type;
  /// The file system's options, separated by commas.
  std::string options;

  bool has_option(std::string_view option) const;
  /// Whether this is a network file system whose file locks do not reach other hosts.
  bool lacks_global_locks() const;
};

std::vector<Mount> read_mounts(const std::filesystem::path& path = "/proc/self/mountinfo");

/// Whether `item` is an element of the comma-separated `list`.
bool contains_list_item(std::string_view list, std::string_view item);

}  // namespace hubwire
