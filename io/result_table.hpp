#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "platform/array.hpp"
#include "platform/bitmap.hpp"
#include "platform/string_table.hpp"

namespace hubwire {

enum class ResultType : std::uint8_t { float64, int64, uint64, string, uuid, boolean };

/// What a column means to summaries and reports.
enum class ResultRole : std::uint8_t {
  /// A number by which rows are ranked.
  value,
  /// Identifies the row: vertex, source, target, side.
  key,
  /// The id that names a group of rows.
  label,
  /// Neither ranked nor grouped: a predecessor, or a step of a walk.
  attribute,
};

/// A typed column, in Arrow's layout except that string offsets lack the leading zero.
struct ResultColumn {
  static constexpr std::uint64_t kInfinite = std::numeric_limits<std::uint64_t>::max();

  std::string name;
  ResultType type = ResultType::float64;
  /// The bits of each number, or 0 or 1 for a boolean. Empty for strings and UUIDs.
  Array<std::uint64_t> words;
  /// Each string, or the 16 bytes of each UUID. Empty for numbers.
  StringTable strings;
  /// A set bit for each row that is not null. Without words, no row is null.
  Bitmap validity;
  /// In this integer column kInfinite means infinity. Text has "inf", and a typed format converts
  /// the column to float64. The same on every rank and in every batch.
  bool can_be_infinite = false;
  ResultRole role = ResultRole::value;

  std::size_t size() const { return words.size() + strings.size(); }
  bool is_null(std::size_t row) const { return !validity.words.empty() && !validity.test(row); }
};

/// One rank's shard of a batch of result rows, with external ids. A result's order is by batch,
/// then by rank, then by row. Every shard has the same column names and types.
struct ResultTable {
  std::vector<ResultColumn> columns;

  std::size_t row_count() const { return columns.front().size(); }
};

}  // namespace hubwire
