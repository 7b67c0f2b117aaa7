#include "io/table/weight_column.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace hubwire {

bool is_positional_weight(std::span<const ColumnProfile> profiles, std::size_t index,
                          const ResolvedColumns& endpoints, WeightUse weights) {
  const ColumnProfile& profile = profiles[index];
  const bool is_required = weights == WeightUse::non_negative;
  if (profile.is_unix_time && is_required) {
    throw ColumnError(
        fmt::format("column {0} looks like Unix timestamps, not weights; ignore it with --columns "
                    "{1},{2}, or use it with --columns {1},{2},{0}",
                    index + 1, endpoints.source + 1, endpoints.target + 1));
  }
  return !profile.is_date && !profile.is_unix_time && (is_required || !profile.numbers.empty());
}

std::optional<std::size_t> select_unnamed_weight(const TableSample& table,
                                                 std::span<const ColumnProfile> profiles,
                                                 std::span<const ColumnName> names,
                                                 std::vector<std::size_t> candidates,
                                                 WeightUse weights) {
  std::erase_if(candidates, [&](std::size_t index) {
    const ColumnName& name = names[index];
    return name.name_class == NameClass::row_id || name.name_class == NameClass::bare_id ||
           (!name.words.empty() && name.words.back() == "id") ||
           (name.name_class == NameClass::category && profiles[index].numbers.empty());
  });
  const auto is_measure = [&](std::size_t index) {
    return names[index].name_class == NameClass::measure;
  };
  // The error below suggests the most likely column.
  std::ranges::stable_partition(candidates, is_measure);
  const auto is_numeric_column = [&](std::size_t index) {
    const ColumnType type = table.columns[index].type;
    return type == ColumnType::untyped ? !profiles[index].numbers.empty()
                                       : type == ColumnType::integer || type == ColumnType::real;
  };
  const auto numeric = std::ranges::find_if(candidates, is_numeric_column);
  if (numeric == candidates.end()) {
    // Amounts such as "$5" must not silently count as 1. The reader reports the first of them.
    const bool is_required = weights == WeightUse::non_negative && !candidates.empty() &&
                             is_measure(candidates[0]) && profiles[candidates[0]].value_count > 0;
    return is_required ? std::optional(candidates[0]) : std::nullopt;
  }
  if (is_measure(*numeric) && std::ranges::count_if(candidates, is_numeric_column) == 1)
    return *numeric;
  // The further columns of SNAP's files are signs, times and codes.
  const bool is_plausible = names[*numeric].name_class == NameClass::unknown &&
                            !table.has_fixed_endpoints && !profiles[*numeric].is_unix_time;
  if (candidates.size() == 1 && is_plausible) return *numeric;
  if (weights != WeightUse::non_negative) return std::nullopt;
  throw ColumnError(
      fmt::format("no column is called weight, but {} holds numbers; select the weight with "
                  "--columns SOURCE,TARGET,WEIGHT, or none with --columns SOURCE,TARGET",
                  format_column_label(table, *numeric)));
}

}  // namespace hubwire
