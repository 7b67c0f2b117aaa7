#include "io/table/column_profile.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "io/text/numbers.hpp"

namespace hubwire {
namespace {

bool are_unix_times(std::span<const double> numbers) {
  // Round values such as 1e9 are more likely large weights.
  const auto is_round = [](double number) { return std::fmod(number, 1e6) == 0; };
  for (const double scale : {1.0, 1e3, 1e6, 1e9}) {
    const auto is_in_range = [&](double number) {
      return number >= 6e8 * scale && number < 2e9 * scale;
    };
    if (std::ranges::all_of(numbers, is_in_range)) {
      return !std::ranges::all_of(numbers, [&](double number) { return is_round(number / scale); });
    }
  }
  return false;
}

}  // namespace

ColumnProfile::ColumnProfile(const ColumnSample& sample) {
  for (const std::string& value : sample.values) {
    if (!is_missing_id(value, true)) distinct_values.emplace_back(value);
  }
  value_count = distinct_values.size();
  const auto holds_for_all = [&](const auto& predicate) {
    return value_count > 0 && std::ranges::all_of(distinct_values, predicate);
  };
  if (sample.type != ColumnType::temporal && sample.type != ColumnType::other) {
    for (const std::string_view value : distinct_values) {
      std::optional<double> number = parse_real(value, DecimalMark::point);
      if (!number) number = parse_real(value, DecimalMark::comma);
      if (number) numbers.push_back(*number);
    }
  }
  is_numeric = sample.type == ColumnType::integer || sample.type == ColumnType::real ||
               (value_count > 0 && numbers.size() == value_count);
  if (sample.type == ColumnType::real) {
    is_integer = std::ranges::all_of(numbers, [](double x) { return x == std::trunc(x); });
  } else {
    is_integer = sample.type == ColumnType::integer ||
                 (is_numeric && holds_for_all([](std::string_view value) {
                    return is_canonical_integer(value) || parse_r_integer(value);
                  }));
  }
  is_uuid = holds_for_all(has_uuid_syntax);
  is_date = sample.type == ColumnType::temporal || holds_for_all(is_date_or_time);
  is_unix_time = is_numeric && numbers.size() > 1 && are_unix_times(numbers);
  std::ranges::sort(distinct_values);
  distinct_values.erase(std::unique(distinct_values.begin(), distinct_values.end()),
                        distinct_values.end());
}

bool ColumnProfile::is_sequence() const {
  const auto is_gap = [](double previous, double next) { return next != previous + 1; };
  return is_integer && numbers.size() > 1 &&
         std::ranges::adjacent_find(numbers, is_gap) == numbers.end();
}

std::size_t count_common_values(const ColumnProfile& left, const ColumnProfile& right) {
  return std::ranges::count_if(left.distinct_values, [&](std::string_view value) {
    return std::ranges::binary_search(right.distinct_values, value);
  });
}

std::string format_column_label(const TableSample& table, std::size_t index) {
  const std::string& name = table.columns[index].name;
  return table.has_header && !name.empty() ? quote_text(name) : std::to_string(index + 1);
}

}  // namespace hubwire
