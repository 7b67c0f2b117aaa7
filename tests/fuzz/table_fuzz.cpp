// The text that the table reader parses itself: Hive paths, Arrow format strings and --where
// values.

#include <absl/strings/str_split.h>

#include <cstdint>
#include <string>
#include <vector>

#include "io/table/column_filter.hpp"
#include "io/table/hive_partitions.hpp"
#include "platform/error.hpp"

/// The lines are an Arrow format string, a condition, a base path and the paths below it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hubwire;
  const std::vector<std::string> lines = absl::StrSplit(std::string(data, data + size), '\n');
  if (lines.size() < 4) return 0;
  try {
    parse_hive_partitions(lines[2], std::span(lines).subspan(3));
    validate_predicate(parse_row_predicate(lines[1]),
                       parse_cell_type({.format = lines[0].c_str()}));
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
