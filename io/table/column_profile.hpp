#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/column_resolver.hpp"

namespace hubwire {

/// Statistics of a column's sampled values, missing ones excluded. Refers to the sample.
struct ColumnProfile {
  explicit ColumnProfile(const ColumnSample& sample);

  /// Sorted.
  std::vector<std::string_view> distinct_values;
  /// The values that are numbers, in row order.
  std::vector<double> numbers;
  std::size_t value_count = 0;
  /// Each of these holds for all values, and is false if there are none.
  bool is_integer = false;
  bool is_numeric = false;
  bool is_uuid = false;
  bool is_date = false;
  /// Seconds, milliseconds, microseconds or nanoseconds since 1970, between 1989 and 2033.
  bool is_unix_time = false;

  bool is_unique() const { return distinct_values.size() == value_count; }
  bool is_constant() const { return distinct_values.size() == 1 && value_count > 1; }
  /// The values are n, n + 1, n + 2 and so on.
  bool is_sequence() const;
};

/// The number of distinct values that both columns contain.
std::size_t count_common_values(const ColumnProfile& left, const ColumnProfile& right);

/// How messages refer to a column: its quoted name, or its 1-based index.
std::string format_column_label(const TableSample& table, std::size_t index);

}  // namespace hubwire
