#include "io/table/column_filter.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <optional>
#include <string>

#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// YYYY or YYYY-MM-DD[THH:MM[:SS[.fraction]]][Z|+HH:MM], as ticks since 1970. The offset applies
/// only to a column with a time zone, whose ticks are UTC.
std::optional<long double> parse_temporal_operand(const std::string& value, const CellType& type) {
  const char* next = value.c_str();
  int length = 0;
  const auto scan = [&](const char* format, auto*... outputs) {
    length = 0;
    const bool has_matched = std::sscanf(next, format, outputs..., &length) > 0 && length > 0;
    next += length;
    return has_matched;
  };
  int year = 1970;
  unsigned month = 1;
  unsigned day = 1;
  if (type.kind != CellKind::time) {
    if (!scan("%4d%n", &year) || length != 4) return std::nullopt;
    if (*next != '\0' && !scan("-%2u-%2u%n", &month, &day)) return std::nullopt;
    if (*next == 'T' || *next == ' ') ++next;
  }
  const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month),
                                         std::chrono::day(day)};
  int hour = 0;
  int minute = 0;
  long double second = 0;
  if (*next != '\0' && !scan("%2d:%2d%n", &hour, &minute)) return std::nullopt;
  scan(":%Lf%n", &second);
  int offset_minutes = 0;
  if (*next == 'Z') {
    ++next;
  } else if (*next == '+' || *next == '-') {
    const int sign = *next++ == '-' ? -1 : 1;
    int offset_hours = 0;
    if (!scan("%2d%n", &offset_hours)) return std::nullopt;
    if (*next == ':') ++next;
    scan("%2d%n", &offset_minutes);
    offset_minutes = type.has_time_zone ? sign * (60 * offset_hours + offset_minutes) : 0;
  }
  if (*next != '\0' || !date.ok()) return std::nullopt;
  constexpr long double kSecondsPerDay = 86400;
  const auto ticks_per_day = static_cast<long double>(type.ticks_per_day);
  const long double seconds = 60.0L * (60 * hour + minute - offset_minutes) + second;
  // Whole nanoseconds, so that 0.1 s equals 100 ms.
  const long double nanoseconds = std::round(seconds * 1e9L);
  return std::chrono::sys_days(date).time_since_epoch().count() * ticks_per_day +
         nanoseconds / (kSecondsPerDay * 1e9L / ticks_per_day);
}

bool is_compared_as_number(const CellType& type) { return type.is_number() || type.is_temporal(); }

/// The predicate with `number` in the units and precision of a numeric or temporal `type`.
RowPredicate bind_operand(RowPredicate predicate, const CellType& type) {
  if (type.is_temporal()) {
    predicate.number = parse_temporal_operand(predicate.value, type);
  } else if (type.kind == CellKind::real && type.byte_width == sizeof(float) && predicate.number) {
    predicate.number = static_cast<float>(*predicate.number);
  }
  if (predicate.number) return predicate;
  const char* expected = type.kind == CellKind::time ? "a time such as 10:30:00"
                         : type.is_temporal() ? "a date such as 2026-03-01 or 2026-03-01T10:30:00"
                                              : "an unquoted number";
  throw InputError(fmt::format("--where: column {} has {}, so the value must be {}, not {}",
                               quote_text(predicate.column), describe_type(type), expected,
                               quote_text(predicate.value)));
}

bool matches_number(const RowPredicate& bound, const DecodedColumn& values, std::size_t index) {
  const CellType& type = values.type;
  if (type.kind == CellKind::real || type.scale > 0)
    return bound.matches_real(values.get_real(index));
  if (type.kind == CellKind::decimal) {
    return bound.matches_integer(static_cast<long double>(*values.get_exact_integer(index)));
  }
  const std::uint64_t word = values.words[index];
  return type.kind == CellKind::unsigned_integer
             ? bound.matches_integer(word)
             : bound.matches_integer(static_cast<std::int64_t>(word));
}

bool is_boolean_operand(const std::string& value) {
  return absl::EqualsIgnoreCase(value, "true") || absl::EqualsIgnoreCase(value, "false");
}

bool may_match_string_bounds(const RowPredicate& predicate, const DecodedColumn& bounds) {
  // Strings that are compared as numbers or booleans are not in the order of their bytes.
  if (predicate.number || is_boolean_operand(predicate.value)) return true;
  // Only the day of two dates is sure to be in the order of their bytes.
  const std::size_t length = is_iso_date(predicate.value) ? 10 : std::string::npos;
  const std::string_view value = std::string_view(predicate.value).substr(0, length);
  if (value < bounds.strings[0].substr(0, length)) return predicate.matches_order(1);
  if (value > bounds.strings[1].substr(0, length)) return predicate.matches_order(-1);
  return true;
}

}  // namespace

void validate_predicate(const RowPredicate& predicate, const CellType& type) {
  if (is_compared_as_number(type)) bind_operand(predicate, type);
  if (type.kind == CellKind::unsupported ||
      (type.kind == CellKind::boolean && !is_boolean_operand(predicate.value))) {
    throw InputError(fmt::format("--where: column {} has {}, which cannot be compared with {}",
                                 quote_text(predicate.column), describe_type(type),
                                 quote_text(predicate.value)));
  }
}

void evaluate_predicate(const RowPredicate& predicate, const DecodedColumn& values,
                        std::vector<std::uint8_t>& is_rejected) {
  is_rejected.resize(values.size);
  if (is_compared_as_number(values.type)) {
    const RowPredicate bound = bind_operand(predicate, values.type);
    for (std::size_t index = 0; index < values.size; ++index) {
      is_rejected[index] = values.is_null(index) || !matches_number(bound, values, index);
    }
    return;
  }
  RowPredicate bound = predicate;
  if (values.type.kind != CellKind::string) absl::AsciiStrToLower(&bound.value);
  std::string text;
  for (std::size_t index = 0; index < values.size; ++index) {
    text.clear();
    values.append_text(index, text);
    const std::optional<bool> is_match = bound.match_text(text);
    if (!is_match) {
      throw RowError(index,
                     fmt::format("--where cannot compare {} in column {} with {}", quote_text(text),
                                 quote_text(predicate.column), quote_text(predicate.value)));
    }
    is_rejected[index] = !*is_match;
  }
}

bool may_match_bounds(const RowPredicate& predicate, const DecodedColumn& bounds) {
  if (bounds.type.kind == CellKind::string) return may_match_string_bounds(predicate, bounds);
  if (!is_compared_as_number(bounds.type)) return true;
  // Old writers let NaN into the bounds.
  if (bounds.type.kind == CellKind::real &&
      (std::isnan(bounds.get_real(0)) || std::isnan(bounds.get_real(1)))) {
    return true;
  }
  RowPredicate bound = bind_operand(predicate, bounds.type);
  if (matches_number(bound, bounds, 0) || matches_number(bound, bounds, 1)) return true;
  if (bound.comparison != Comparison::equal) return false;
  bound.comparison = Comparison::less;
  return matches_number(bound, bounds, 0) && !matches_number(bound, bounds, 1);
}

}  // namespace hubwire
