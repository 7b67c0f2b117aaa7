#include "io/table/row_filter.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "io/text/numbers.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

// Two-character operators come before their prefixes.
constexpr std::array<std::pair<std::string_view, Comparison>, 8> kComparisonOperators = {{
    {"==", Comparison::equal},
    {"!=", Comparison::not_equal},
    {"<>", Comparison::not_equal},
    {"<=", Comparison::less_equal},
    {">=", Comparison::greater_equal},
    {"=", Comparison::equal},
    {"<", Comparison::less},
    {">", Comparison::greater},
}};

std::string_view trim_operand(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

bool is_quoted_operand(std::string_view text) {
  return text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
}

std::string unquote_operand(std::string_view text) {
  return std::string(is_quoted_operand(text) ? text.substr(1, text.size() - 2) : text);
}

std::optional<long double> parse_integer_operand(std::string_view text) {
  if (const auto value = parse_exact_number<std::int64_t>(text)) return *value;
  if (const auto value = parse_exact_number<std::uint64_t>(text)) return *value;
  return std::nullopt;
}

std::optional<double> parse_real_operand(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return parse_exact_number<double>(text);
}

// The digits from the year to the nanosecond, so that "2026-03-01" equals "2026-03-01T00:00:00Z".
std::array<char, 23> get_date_digits(std::string_view date) {
  constexpr std::size_t kDateLength = 10;
  std::array<char, 23> digits{};
  digits.fill('0');
  std::size_t count = 0;
  for (const char c : date.substr(0, date.find_first_of("Z+-", kDateLength))) {
    if (absl::ascii_isdigit(c) && count < digits.size()) digits[count++] = c;
  }
  return digits;
}

template <class Value>
int get_order(const Value& left, const Value& right) {
  return static_cast<int>(left > right) - static_cast<int>(left < right);
}

}  // namespace

bool RowPredicate::matches_order(int order) const {
  switch (comparison) {
    case Comparison::equal:
      return order == 0;
    case Comparison::not_equal:
      return order != 0;
    case Comparison::less:
      return order < 0;
    case Comparison::less_equal:
      return order <= 0;
    case Comparison::greater:
      return order > 0;
    case Comparison::greater_equal:
      break;
  }
  return order >= 0;
}

bool RowPredicate::matches_integer(long double cell) const {
  return matches_order(get_order(cell, *number));
}

bool RowPredicate::matches_real(double cell) const {
  return !std::isnan(cell) && matches_order(get_order(cell, static_cast<double>(*number)));
}

std::optional<bool> RowPredicate::match_text(std::string_view cell) const {
  if (cell.empty()) return false;
  const bool is_date = is_iso_date(value);
  if (number) {
    if (const auto integer = parse_integer_operand(cell)) return matches_integer(*integer);
    if (const auto real = parse_real_operand(cell)) return matches_real(*real);
  } else if (is_date && is_iso_date(cell)) {
    return matches_order(get_order(get_date_digits(cell), get_date_digits(value)));
  }
  if (number || is_date) {
    if (is_missing_marker(cell)) return false;
    const bool is_equality = comparison == Comparison::equal || comparison == Comparison::not_equal;
    // A year is a valid bound for ISO dates.
    if (!is_equality && !(value.size() == 4 && is_iso_date(cell))) return std::nullopt;
  }
  // Writers spell booleans as true, True and TRUE.
  if ((absl::EqualsIgnoreCase(value, "true") || absl::EqualsIgnoreCase(value, "false")) &&
      absl::EqualsIgnoreCase(value, std::string(cell))) {
    return matches_order(0);
  }
  return matches_order(cell.compare(value));
}

RowPredicate parse_row_predicate(std::string_view text) {
  const std::size_t position = std::min(text.size(), text.find_first_of("=!<>"));
  const std::string_view column = trim_operand(text.substr(0, position));
  for (const auto& [symbol, comparison] : kComparisonOperators) {
    if (!text.substr(position).starts_with(symbol)) continue;
    const std::string_view value = trim_operand(text.substr(position + symbol.size()));
    if (column.empty() || value.empty()) break;
    // "a>1 and b<2" must not be read as a comparison with the text "1 and b<2".
    const bool is_one_literal = is_quoted_operand(value)
                                    ? value.find(value[0], 1) == value.size() - 1
                                    : value.find_first_of("=<>") == std::string_view::npos;
    if (!is_one_literal) break;
    RowPredicate predicate{unquote_operand(column), comparison, unquote_operand(value), {}};
    predicate.number = parse_integer_operand(value);
    if (const auto real = parse_real_operand(value); !predicate.number && real) {
      if (std::isfinite(*real)) predicate.number = *real;
    }
    return predicate;
  }
  throw InputError(fmt::format(
      "--where {} is not one condition 'COLUMN OP VALUE' with OP one of = != < <= > >=; give each "
      "condition separately, and quote a value that contains an operator",
      quote_text(text)));
}

}  // namespace hubwire
