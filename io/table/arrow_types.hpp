#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/table/arrow_abi.hpp"

namespace hubwire {

enum class CellKind : std::uint8_t {
  /// Every value is null.
  null,
  boolean,
  signed_integer,
  unsigned_integer,
  real,
  decimal,
  /// Text or binary.
  string,
  uuid,
  date,
  timestamp,
  time,
  /// Nested, interval and extension types, which are never decoded.
  unsupported,
};

enum class CellLayout : std::uint8_t { none, bits, fixed_width, offsets32, offsets64, views };

/// The type of an Arrow column, or of its dictionary's values.
struct CellType {
  CellKind kind = CellKind::unsupported;
  CellLayout layout = CellLayout::none;
  /// For CellLayout::fixed_width.
  int byte_width = 0;
  /// A decimal's digits after the point.
  int scale = 0;
  /// The unit of a date, timestamp or time.
  std::int64_t ticks_per_day = 1;
  bool has_time_zone = false;
  bool is_binary = false;
  /// The width of a dictionary column's indices; else zero.
  int index_byte_width = 0;

  bool is_integer() const {
    return kind == CellKind::signed_integer || kind == CellKind::unsigned_integer;
  }
  bool is_number() const {
    return is_integer() || kind == CellKind::real || kind == CellKind::decimal;
  }
  bool is_temporal() const {
    return kind == CellKind::date || kind == CellKind::timestamp || kind == CellKind::time;
  }
};

struct TableField {
  std::string name;
  CellType type;
  /// A Hive partition key or a pandas index.
  bool is_auxiliary = false;
};

CellType parse_cell_type(const ArrowSchema& schema);

/// The columns of a table's schema. Throws InputError, which starts with `table_name`.
std::vector<TableField> parse_table_fields(const ArrowSchema& schema,
                                           const std::string& table_name);

/// Whether two parts of a table may store a column as these types, such as int32 and double.
bool are_types_compatible(const CellType& left, const CellType& right);

/// For messages: "integers", "strings".
const char* describe_type(const CellType& type);

}  // namespace hubwire
