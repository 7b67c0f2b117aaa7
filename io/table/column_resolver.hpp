#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/read_graph.hpp"
#include "platform/error.hpp"

// Selects the endpoint and weight columns of an edge table, by the same rules for text, Parquet
// and Python tables.

namespace hubwire {

/// How many leading rows a TableSample should have.
constexpr std::size_t kResolverSampleRowCount = 1000;

enum class ColumnType : std::uint8_t {
  /// A column of a text file; its values determine the type.
  untyped,
  integer,
  /// Floating-point or decimal.
  real,
  /// Strings, binary values and UUIDs. A dictionary column has the type of its values.
  string,
  /// A date, time or timestamp.
  temporal,
  /// Boolean, nested or opaque.
  other,
};

struct ColumnSample {
  std::string name;
  ColumnType type = ColumnType::untyped;
  /// The leading rows as text, with "" for null. May be left empty if `type` is temporal or other.
  std::vector<std::string> values;
  /// A Hive partition key or a frame's index: never a weight by default, and an endpoint only if
  /// its name says so.
  bool is_auxiliary = false;
};

struct TableSample {
  std::vector<ColumnSample> columns;
  /// If false, the names are ignored.
  bool has_header = true;
  /// The format specifies the first two columns as the endpoints, as SNAP and KONECT do.
  bool has_fixed_endpoints = false;
  /// The caller handles a `direction_column` that has both values. Otherwise that is an error.
  bool supports_mixed_direction = false;
};

struct ResolvedColumns {
  std::size_t source = 0;
  std::size_t target = 1;
  /// Also set under WeightUse::ignore, where the caller does not read it.
  std::optional<std::size_t> weight;
  /// A column of "Directed" and "Undirected", as Gephi writes it.
  std::optional<std::size_t> direction_column;
  /// What that column declares. ReadOptions::directed overrides it.
  std::optional<bool> directed;
  /// For the source and the target: the argument of is_missing_id() (cell_values.hpp).
  std::array<bool, 2> is_numeric_column{};
  std::vector<std::string> assumptions;
};

/// The message names the option that resolves the problem. The caller prefixes the file name.
class ColumnError : public InputError {
 public:
  explicit ColumnError(const std::string& message, std::optional<std::size_t> row_index = {})
      : InputError(message), row_index(row_index) {}

  /// The offending row of the sample, from 0; unset if the error concerns the whole table.
  std::optional<std::size_t> row_index;
};

/// Uses `columns`, `weights`, `ids`, `directed`, `bipartite`, `drop_missing` and `where` of
/// `options`. An empty entry of `columns` is resolved automatically, so {"", "", "km"} sets only
/// the weight and {"a", "b", ""} only the endpoints; {"a", "b"} means no weights. Throws
/// ColumnError.
ResolvedColumns resolve_columns(const TableSample& table, const ReadOptions& options);

/// The id column of a vertex table: one with a name such as id, else the first that is not an
/// index. `has_integer_ids` describes the edges' ids, if they are known.
std::size_t resolve_vertex_column(const TableSample& table,
                                  std::optional<bool> has_integer_ids = {});

/// The index of the column with the name or 1-based number `selector`. A name matches exactly, or
/// else without regard to letter case and punctuation. `names` is empty if there is no header.
std::optional<std::size_t> find_column_index(std::string_view selector,
                                             std::span<const std::string> names,
                                             std::size_t column_count);

/// find_column_index(), or a ColumnError that lists the columns.
std::size_t get_column_index(std::string_view selector, std::span<const std::string> names,
                             std::size_t column_count);

}  // namespace hubwire
