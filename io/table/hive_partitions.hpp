#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/table/arrow_types.hpp"

namespace hubwire {

/// The columns that directories named KEY=VALUE add to the files below them.
struct HivePartitions {
  /// Integer if every value is an int64, else string.
  std::vector<TableField> keys;
  /// Indexed by file, then by key. Nothing for a null.
  std::vector<std::vector<std::optional<std::string>>> values;
};

/// Uses the directories of `paths` below `address`, or from its first wildcard on if it is a glob.
/// Files whose keys differ are an InputError.
HivePartitions parse_hive_partitions(const std::string& address,
                                     std::span<const std::string> paths);

}  // namespace hubwire
