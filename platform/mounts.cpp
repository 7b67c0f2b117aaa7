#include "platform/mounts.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

namespace hubwire {
namespace {

/// The kernel writes a space, tab, newline or backslash in a path as an octal escape.
std::string unescape_mount_path(const std::string& escaped) {
  std::string path;
  for (std::size_t index = 0; index < escaped.size(); ++index) {
    if (escaped[index] == '\\' && index + 3 < escaped.size()) {
      path += static_cast<char>(std::stoi(escaped.substr(index + 1, 3), nullptr, 8));
      index += 3;
    } else {
      path += escaped[index];
    }
  }
  return path;
}

}  // namespace

bool contains_list_item(std::string_view list, std::string_view item) {
  return fmt::format(",{},", list).find(fmt::format(",{},", item)) != std::string::npos;
}

bool Mount::has_option(std::string_view option) const {
  return contains_list_item(options, option);
}

bool Mount::lacks_global_locks() const {
  if (type == "lustre") return !has_option("flock");
  return (type == "nfs" || type == "nfs4") &&
         (has_option("nolock") || has_option("local_lock=all") || has_option("local_lock=flock"));
}

std::vector<Mount> read_mounts(const std::filesystem::path& path) {
  std::vector<Mount> mounts;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string ignored;
    std::string root;
    std::string mount_point;
    fields >> ignored >> ignored >> ignored >> root >> mount_point;
    // A variable number of optional fields ends with "-".
    while (fields >> ignored && ignored != "-") {
    }
    Mount mount{unescape_mount_path(root), unescape_mount_path(mount_point)};
    if (fields >> mount.type >> ignored >> mount.options) mounts.push_back(std::move(mount));
  }
  return mounts;
}

}  // namespace hubwire
