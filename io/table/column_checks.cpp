#include "io/table/column_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>

#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "io/text/numbers.hpp"

namespace hubwire {
namespace {

// Three weighted edges also form a square table, so a small one needs more evidence.
bool is_numeric_matrix(std::span<const ColumnProfile> columns, bool has_labels) {
  const std::size_t size = columns.size();
  const std::size_t row_count = columns.front().numbers.size();
  const auto is_complete = [&](const ColumnProfile& column) {
    return column.is_numeric && column.numbers.size() == row_count;
  };
  if (row_count < 2 || !std::ranges::all_of(columns, is_complete)) return false;
  const bool is_binary = std::ranges::all_of(columns, [](const ColumnProfile& column) {
    return std::ranges::all_of(column.numbers, [](double x) { return x == 0 || x == 1; });
  });
  // The sample of a large matrix has fewer rows than columns.
  if (row_count != size) return (is_binary && size >= 5) || (size >= 32 && row_count < size);
  bool has_zero_diagonal = true;
  bool is_symmetric = true;
  for (std::size_t row = 0; row < size; ++row) {
    has_zero_diagonal &= columns[row].numbers[row] == 0;
    for (std::size_t column = 0; column < row; ++column) {
      is_symmetric &= columns[row].numbers[column] == columns[column].numbers[row];
    }
  }
  const int property_count =
      (is_binary ? 1 : 0) + (has_zero_diagonal ? 1 : 0) + (is_symmetric ? 1 : 0);
  return has_labels || size >= 5 || (size == 4 && property_count > 0) ||
         (size == 3 && property_count > 1);
}

// Whether the columns share more than half of their distinct values, and at least `min_count`.
bool have_similar_values(const ColumnProfile& left, const ColumnProfile& right,
                         std::size_t min_count) {
  const std::size_t common_count = count_common_values(left, right);
  return common_count >= min_count &&
         2 * common_count > std::max(left.distinct_values.size(), right.distinct_values.size());
}

// Contact logs start each row with a time that advances in ticks of several seconds.
bool is_tick_counter(const ColumnProfile& column) {
  if (!column.is_integer || column.distinct_values.size() < 3 ||
      !std::ranges::is_sorted(column.numbers) || column.numbers.back() - column.numbers[0] > 1e15) {
    return false;
  }
  std::int64_t tick = 0;
  for (const double time : column.numbers) {
    tick = std::gcd(tick, static_cast<std::int64_t>(time - column.numbers.front()));
  }
  return tick >= 5;
}

// For three integer columns: whether the last two are the endpoints, and the first a row's key.
bool is_integer_row_key(const ColumnProfile& first, const ColumnProfile& second,
                        const ColumnProfile& third, std::size_t column_count, bool has_header) {
  const std::size_t common_count = count_common_values(first, second);
  if (is_tick_counter(first) && 4 * common_count <= second.distinct_values.size()) {
    return have_similar_values(second, third, 3);
  }
  if (common_count == 0) {
    const bool is_out_of_range =
        std::ranges::min(first.numbers) > 2 * std::ranges::max(second.numbers);
    if (is_out_of_range && (first.is_unix_time || column_count >= 5)) return true;
    if (first.is_sequence() || (has_header && first.is_unique())) {
      return have_similar_values(second, third, 2);
    }
    // A star also has a constant column, but does not repeat its leaves.
    return (first.is_constant() ? !second.is_unique() : is_out_of_range) &&
           have_similar_values(second, third, 3);
  }
  // A weighted path or tree also has a sequence as its first column.
  if (!first.is_sequence() || second.is_unique()) return false;
  const std::size_t distinct_count =
      std::max(second.distinct_values.size(), third.distinct_values.size());
  return have_similar_values(
      second, third, column_count > 3 ? 3 : std::max<std::size_t>(8, distinct_count * 4 / 5));
}

enum class Misfit : std::uint8_t { none, first_column, second_column, both_columns };

Misfit find_misfit(const ColumnProfile& first, const ColumnProfile& second,
                   const ColumnProfile& third, std::size_t column_count, bool has_header) {
  if (first.value_count < 2 || second.value_count == 0) return Misfit::none;
  const bool is_disjoint = count_common_values(first, second) == 0;
  const bool are_integers = first.is_integer && second.is_integer;
  if (column_count >= 5 && is_disjoint && (!are_integers || first.is_sequence())) {
    return Misfit::both_columns;
  }
  if (are_integers) {
    if (!third.is_integer || first.numbers.empty() || second.numbers.empty()) return Misfit::none;
    if (second.is_constant() && !first.is_unique() && have_similar_values(first, third, 3)) {
      return Misfit::second_column;
    }
    return is_integer_row_key(first, second, third, column_count, has_header) ? Misfit::first_column
                                                                              : Misfit::none;
  }
  if (column_count >= 5 && first.is_integer != second.is_integer) return Misfit::both_columns;
  if (!is_disjoint) return Misfit::none;
  if (first.is_date && !second.is_date) return Misfit::first_column;
  if (second.is_date && !first.is_date) return Misfit::second_column;
  // A relation between the endpoints: "ann knows bo", "1 KNOWS 2".
  if (!second.is_numeric && first.is_numeric == third.is_numeric && !third.is_date) {
    const bool has_fewer_values = second.distinct_values.size() < third.distinct_values.size();
    const bool has_common_values = count_common_values(first, third) > 0;
    if (first.is_numeric ? has_fewer_values && first.is_integer == third.is_integer
                         : has_fewer_values || has_common_values) {
      return Misfit::second_column;
    }
  }
  // A key or tag before the endpoints: "t1 ann bo", "0 ann bo", "e 1 2".
  if (!second.is_numeric && !third.is_numeric) {
    const bool is_key = count_common_values(second, third) > 0 ||
                        (first.is_sequence() && third.is_unique() && first.value_count > 2);
    if (is_key) return Misfit::first_column;
    // Labels repeat, so a third column of distinct names may be an endpoint.
    return !has_header && third.is_unique() && third.value_count > 2 && !third.is_date
               ? Misfit::both_columns
               : Misfit::none;
  }
  const bool is_key = second.is_integer && third.is_integer &&
                      (first.is_constant() ? count_common_values(second, third) > 0
                                           : have_similar_values(second, third, 2));
  return is_key ? Misfit::first_column : Misfit::none;
}

}  // namespace

void reject_dense_matrix(const TableSample& table, std::span<const ColumnProfile> profiles) {
  if (profiles.size() < 3) return;
  const ColumnSample& labels = table.columns.front();
  bool has_labels = table.has_header && !labels.values.empty();
  for (std::size_t row = 0; row < labels.values.size() && has_labels; ++row) {
    has_labels = row + 1 < profiles.size() && labels.values[row] == table.columns[row + 1].name;
  }
  // pandas labels the rows and columns of any frame 0, 1, 2.
  if (is_numeric_matrix(profiles, false) ||
      ((has_labels || !profiles[0].is_numeric || (table.has_header && labels.name.empty())) &&
       is_numeric_matrix(profiles.subspan(1), has_labels && !profiles[0].is_numeric))) {
    throw ColumnError(
        "the table looks like a dense matrix, not a list of edges; export it with one edge in each "
        "row. If its rows are edges, use --columns SOURCE,TARGET[,WEIGHT]");
  }
}

void validate_positional_endpoints(const TableSample& table,
                                   std::span<const ColumnProfile> profiles,
                                   std::span<const std::size_t> candidates) {
  if (candidates.size() < 3) return;
  const Misfit misfit = find_misfit(profiles[candidates[0]], profiles[candidates[1]],
                                    profiles[candidates[2]], candidates.size(), table.has_header);
  if (misfit == Misfit::none) return;
  const auto format_label = [&](std::size_t index) {
    return format_column_label(table, candidates[index]);
  };
  if (misfit == Misfit::both_columns) {
    throw ColumnError(fmt::format(
        "the table has {} columns, and the values of columns {} and {} do not look like the ids of "
        "one graph; select the endpoints with --columns SOURCE,TARGET[,WEIGHT]",
        table.columns.size(), format_label(0), format_label(1)));
  }
  const bool is_first = misfit == Misfit::first_column;
  throw ColumnError(fmt::format(
      "column {} looks like {}, not an endpoint; {}", format_label(is_first ? 0 : 1),
      is_first ? "a row's index, id or time" : "an attribute of the edge", kColumnsRemedy));
}

bool is_rating_table(std::span<const ColumnProfile> profiles) {
  if (profiles.size() != 4 || !profiles[2].is_numeric || !profiles[3].is_unix_time) return false;
  const std::vector<double>& ratings = profiles[2].numbers;
  // A few connected edges with small weights are no evidence.
  if (ratings.size() < 20 && count_common_values(profiles[0], profiles[1]) > 0) return false;
  const auto is_rating = [](double x) { return x >= 0.5 && x <= 5 && std::fmod(x, 0.5) == 0; };
  return profiles[2].distinct_values.size() > 1 && std::ranges::all_of(ratings, is_rating) &&
         std::reduce(ratings.begin(), ratings.end()) >= 2 * static_cast<double>(ratings.size());
}

void reject_fractional_ids(const TableSample& table, std::span<const ColumnProfile> profiles,
                           const ResolvedColumns& columns, bool has_other_integers) {
  for (const std::size_t endpoint : {columns.source, columns.target}) {
    const ColumnSample& column = table.columns[endpoint];
    const ColumnProfile& profile = profiles[endpoint];
    if (column.type == ColumnType::string || !profile.is_numeric || profile.is_integer) continue;
    const bool is_typed = column.type == ColumnType::real;
    const auto is_fraction = [&](std::string_view value) {
      if (!is_typed) return value.find_first_of(".,") != std::string_view::npos;
      const double number = parse_exact_number<double>(value).value_or(0);
      return number != std::trunc(number);
    };
    const auto fraction = std::ranges::find_if(column.values, is_fraction);
    if (fraction == column.values.end()) continue;
    // In text, two columns such as 0704.0001 are names.
    const ColumnProfile& other = profiles[columns.source + columns.target - endpoint];
    const bool is_suspect = std::ranges::all_of(profile.distinct_values, is_fraction)
                                ? other.is_integer || other.numbers.empty()
                                : other.is_integer && has_other_integers;
    if (!is_typed && (column.values.size() < 2 || !is_suspect)) continue;
    const bool are_integral =
        other.is_integer &&
        std::ranges::all_of(profile.numbers, [](double x) { return x == std::trunc(x); });
    throw ColumnError(
        fmt::format("{} in column {} is a fraction, not an id; {}", quote_text(*fraction),
                    format_column_label(table, endpoint),
                    are_integral ? "read whole numbers as integers with --ids integer"
                                 : "select the endpoints with --columns SOURCE,TARGET[,WEIGHT], or "
                                   "keep such ids with --ids name"),
        fraction - column.values.begin());
  }
}

}  // namespace hubwire
