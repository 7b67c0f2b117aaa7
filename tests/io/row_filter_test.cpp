#include "io/table/row_filter.hpp"

#include <gtest/gtest.h>

#include <tuple>
#include <vector>

#include "platform/error.hpp"

namespace hubwire {
namespace {

TEST(RowFilter, CellIsComparedByTheTypeOfTheValue) {
  const std::vector<std::tuple<const char*, const char*, std::optional<bool>>> cases = {
      {"x>9", "10", true},
      {"x > '9'", "10", false},
      {"x=0.1", "1e-1", true},
      {"x<=-1", "-1.0", true},
      {"x=9007199254740993", "9007199254740992", false},
      {"x<18446744073709551615", "18446744073709551614", true},
      {"x=2026-03-01", "2026-03-01T00:00:00Z", true},
      {"x>2026-03-01 09:00", "2026-03-01T08:59:59", false},
      {"x>=2026", "2026-03-01", true},
      {"x != New York", "Paris", true},
      {"x='a<b'", "a<b", true},
      {"x=true", "TRUE", true},
      {"x!=1", "", false},
      {"x!=1", "NA", false},
      {"x=NA", "NA", true},
      {"x!=1", "one", true},
      {"x>1", "$5", std::nullopt},
  };
  for (const auto& [condition, cell, expected] : cases) {
    EXPECT_EQ(parse_row_predicate(condition).match_text(cell), expected)
        << condition << " " << cell;
  }
}

TEST(RowFilter, MalformedConditionIsRejected) {
  for (const char* condition :
       {"", "x", "x>", "=1", "x!1", "x=>1", "x>1 and y<2", "x='a' or y='b'"}) {
    EXPECT_THROW(parse_row_predicate(condition), InputError) << condition;
  }
}

}  // namespace
}  // namespace hubwire
