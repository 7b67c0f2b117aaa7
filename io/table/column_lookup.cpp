// Finds a single column of a table, by a selector or as the id of a vertex table.

#include <fmt/format.h>

#include <algorithm>

#include "io/printable.hpp"
#include "io/table/column_names.hpp"
#include "io/table/column_profile.hpp"
#include "io/table/column_resolver.hpp"
#include "io/text/numbers.hpp"

namespace hubwire {

std::size_t resolve_vertex_column(const TableSample& table, std::optional<bool> has_integer_ids) {
  if (!table.has_header) return 0;
  std::optional<std::size_t> first;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const ColumnSample& column = table.columns[index];
    const ColumnName name(column.name);
    if (!first && !column.is_auxiliary && name.name_class != NameClass::row_index) first = index;
    const bool is_id = is_word_in(name.key, "id vertex vertexid node nodeid") ||
                       column.name.find(":ID") != std::string::npos;
    // In "name,id", the edges' ids show which of the two they refer to.
    const bool is_other_key = first != index && has_integer_ids == false && first &&
                              ColumnProfile(column).is_integer &&
                              !ColumnProfile(table.columns[*first]).is_integer;
    if (is_id && !is_other_key) return index;
  }
  return first.value_or(0);
}

std::optional<std::size_t> find_column_index(std::string_view selector,
                                             std::span<const std::string> names,
                                             std::size_t column_count) {
  if (const auto number = parse_id(selector); number && *number >= 1 && *number <= column_count) {
    return *number - 1;
  }
  auto match = std::ranges::find(names, selector);
  if (const std::string key = ColumnName(selector).key; match == names.end() && !key.empty()) {
    match = std::ranges::find(names, key, [](const auto& name) { return ColumnName(name).key; });
  }
  if (match == names.end()) return std::nullopt;
  return match - names.begin();
}

std::size_t get_column_index(std::string_view selector, std::span<const std::string> names,
                             std::size_t column_count) {
  if (const auto index = find_column_index(selector, names, column_count)) return *index;
  constexpr std::size_t kMaxListedCount = 40;
  std::string list = names.empty() ? fmt::format("1 to {}", column_count) : printable(names[0]);
  for (std::size_t index = 1; index < std::min(names.size(), kMaxListedCount); ++index) {
    list.append(", ").append(printable(names[index]));
  }
  if (names.size() > kMaxListedCount) list += ", ...";
  throw ColumnError("there is no column " + quote_text(selector) + "; the columns are " + list);
}

}  // namespace hubwire
