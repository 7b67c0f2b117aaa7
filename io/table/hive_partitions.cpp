#include "io/table/hive_partitions.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

#include "io/table/cell_values.hpp"
#include "io/text/numbers.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

std::string decode_percent_escapes(std::string_view text) {
  std::string decoded;
  for (std::size_t index = 0; index < text.size(); ++index) {
    std::uint8_t byte = 0;
    const char* digits = text.data() + index + 1;
    if (text[index] == '%' && index + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      index += 2;
    } else {
      decoded += text[index];
    }
  }
  return decoded;
}

/// The directories of `path` that are not part of the fixed prefix of `address`.
std::vector<std::string> split_relative_directories(const std::string& address,
                                                    const std::string& path) {
  const std::size_t common_length =
      std::mismatch(address.begin(), address.end(), path.begin(), path.end()).first -
      address.begin();
  const std::size_t begin =
      common_length == address.size() ? common_length : path.rfind('/', common_length) + 1;
  std::vector<std::string> directories = absl::StrSplit(path.substr(begin), '/');
  directories.pop_back();
  return directories;
}

}  // namespace

HivePartitions parse_hive_partitions(const std::string& address,
                                     std::span<const std::string> paths) {
  HivePartitions partitions;
  std::vector<std::string> expected_names;
  for (const std::string& path : paths) {
    std::vector<std::string> names;
    auto& values = partitions.values.emplace_back();
    for (const std::string& directory : split_relative_directories(address, path)) {
      const std::size_t separator = directory.find('=');
      if (separator == std::string::npos || separator == 0) continue;
      names.push_back(decode_percent_escapes(directory.substr(0, separator)));
      values.emplace_back(decode_percent_escapes(directory.substr(separator + 1)));
      if (values.back() == "__HIVE_DEFAULT_PARTITION__") values.back().reset();
    }
    if (partitions.values.size() == 1) expected_names = names;
    if (names != expected_names) {
      throw InputError(fmt::format("{} has the partition keys [{}], but {} has [{}]", path,
                                   fmt::join(names, ", "), paths.front(),
                                   fmt::join(expected_names, ", ")));
    }
  }
  for (std::size_t key = 0; key < expected_names.size(); ++key) {
    const bool is_integer = std::ranges::all_of(partitions.values, [&](const auto& values) {
      return !values[key] ||
             (is_canonical_integer(*values[key]) && parse_exact_number<std::int64_t>(*values[key]));
    });
    partitions.keys.push_back({expected_names[key],
                               {is_integer ? CellKind::signed_integer : CellKind::string},
                               /*is_auxiliary=*/true});
  }
  return partitions;
}

}  // namespace hubwire
