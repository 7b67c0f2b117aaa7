#include "io/table/cell_values.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/text/numbers.hpp"

namespace hubwire {
namespace {

// In `pattern`, 9 matches a decimal digit and x a hexadecimal one.
bool starts_with_pattern(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text.substr(0, pattern.size()), pattern, [](char actual, char symbol) {
    if (symbol == '9') return absl::ascii_isdigit(actual);
    return symbol == 'x' ? absl::ascii_isxdigit(actual) : actual == symbol;
  });
}

}  // namespace

bool is_missing_marker(std::string_view cell) {
  static constexpr std::array<std::string_view, 16> kMarkers = {
      "NA",  "N/A", "n/a",  "#N/A", "<NA>", "NULL", "null",   "Null",
      "NaN", "nan", "None", "none", "\\N",  "nil",  "(null)", "?"};
  return cell.size() <= 6 && std::ranges::find(kMarkers, cell) != kMarkers.end();
}

bool is_canonical_integer(std::string_view cell) {
  if (!cell.starts_with('-')) return parse_id(cell).has_value();
  return !cell.starts_with("-0") && parse_exact_number<std::int64_t>(cell).has_value();
}

std::optional<std::int64_t> parse_r_integer(std::string_view cell) {
  if (cell.size() < 5 || !starts_with_pattern(cell.substr(cell.size() - 4), "e+99")) {
    return std::nullopt;
  }
  // R prints 15 significant digits, and uses this notation only where it is the shorter one.
  const double value = parse_exact_number<double>(cell).value_or(0);
  const bool is_exact = std::abs(value) >= 1e5 && std::abs(value) < 1e15 &&
                        value == std::trunc(value) &&
                        static_cast<double>(cell.size()) <= std::log10(std::abs(value)) + 1;
  return is_exact ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
}

bool has_uuid_syntax(std::string_view cell) {
  constexpr std::string_view kPattern = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return cell.size() == kPattern.size() && starts_with_pattern(cell, kPattern);
}

bool is_iso_date(std::string_view cell) {
  return starts_with_pattern(cell, "9999-99-99") &&
         (cell.size() == 10 || cell[10] == 'T' || cell[10] == ' ');
}

bool is_date_or_time(std::string_view cell) {
  static constexpr std::array<std::string_view, 8> kPatterns = {
      "9999/99/99", "99/99/9999", "9/99/9999",  "99/9/9999",
      "9/9/9999",   "99.99.9999", "99-99-9999", "99:99:99"};
  return is_iso_date(cell) || std::ranges::any_of(kPatterns, [&](std::string_view pattern) {
           return starts_with_pattern(cell, pattern) &&
                  (cell.size() == pattern.size() || cell[pattern.size()] == ' ');
         });
}

}  // namespace hubwire
