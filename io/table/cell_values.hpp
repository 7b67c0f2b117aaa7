#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Classification of a single table cell by its text.

namespace hubwire {

/// NA, NULL, NaN, \N and the other spellings of a missing value in R, SQL, pandas and spreadsheets.
bool is_missing_marker(std::string_view cell);

/// An empty cell and \N are always missing. Other markers are missing only among integers or UUIDs,
/// because NA is also a country code.
inline bool is_missing_id(std::string_view cell, bool is_numeric_column) {
  return cell.empty() || cell == "\\N" || (is_numeric_column && is_missing_marker(cell));
}

/// A 64-bit integer, signed or unsigned, without a plus sign or leading zeros.
bool is_canonical_integer(std::string_view cell);

/// R writes the integer 100000 as 1e+05. Returns nullopt for any other notation.
std::optional<std::int64_t> parse_r_integer(std::string_view cell);

/// 32 hexadecimal digits in groups of 8, 4, 4, 4 and 12, in either letter case.
bool has_uuid_syntax(std::string_view cell);

/// Whether `cell` starts with YYYY-MM-DD.
bool is_iso_date(std::string_view cell);

/// An ISO date, a date such as 3/1/2026 or 01.03.2026, or a time such as 10:30:00.
bool is_date_or_time(std::string_view cell);

}  // namespace hubwire
