#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "io/result_table.hpp"

namespace hubwire {

template <class Number>
ResultColumn make_test_column(const std::string& name, const std::vector<Number>& values,
                              ResultRole role = ResultRole::value) {
  ResultColumn column{.name = name, .words = Array<std::uint64_t>(values.size()), .role = role};
  if (std::is_integral_v<Number>)
    column.type = std::is_signed_v<Number> ? ResultType::int64 : ResultType::uint64;
  std::ranges::transform(values, column.words.begin(),
                         [](Number value) { return std::bit_cast<std::uint64_t>(value); });
  return column;
}

inline ResultColumn make_test_column(const std::string& name,
                                     const std::vector<std::string>& values,
                                     ResultRole role = ResultRole::key) {
  return {.name = name,
          .type = ResultType::string,
          .strings =
              StringTable::collect(values.size(), [&](std::size_t index) { return values[index]; }),
          .role = role};
}

template <class... Columns>
ResultTable make_test_table(Columns... columns) {
  ResultTable table;
  (table.columns.push_back(std::move(columns)), ...);
  return table;
}

}  // namespace hubwire
