#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hubwire {

enum class Comparison : std::uint8_t { equal, not_equal, less, less_equal, greater, greater_equal };

/// One `--where` condition. As in SQL, a missing or NaN cell matches no condition.
struct RowPredicate {
  /// A name or a 1-based index, for find_column_index().
  std::string column;
  Comparison comparison = Comparison::equal;
  /// Without its quotes.
  std::string value;
  /// Set if `value` is an unquoted number. Exact for all 64-bit integers.
  std::optional<long double> number;

  /// Whether a cell satisfies the condition, given the sign of (cell - value).
  bool matches_order(int order) const;
  /// For integer cells. Requires `number`.
  bool matches_integer(long double cell) const;
  /// For floating-point cells; `number` is first rounded to a double. Requires `number`.
  bool matches_real(double cell) const;
  /// Compares numbers numerically, ISO dates chronologically and other text by bytes. Returns
  /// nullopt if an inequality has a number or a date as its value and `cell` is neither.
  std::optional<bool> match_text(std::string_view cell) const;
};

/// Parses "COLUMN OP VALUE", where OP is one of = != < <= > >=. Throws InputError.
RowPredicate parse_row_predicate(std::string_view text);

}  // namespace hubwire
