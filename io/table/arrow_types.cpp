#include "io/table/arrow_types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>

#include "io/printable.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// Metadata is an int32 count, then that many keys and values, each after its int32 length.
std::string_view find_arrow_metadata(const ArrowSchema& schema, std::string_view key) {
  const char* next = schema.metadata;
  if (next == nullptr) return {};
  const auto read_length = [&] {
    std::int32_t length = 0;
    std::memcpy(&length, next, sizeof length);
    next += sizeof length;
    return static_cast<std::size_t>(length);
  };
  const auto read_string = [&] {
    const std::size_t length = read_length();
    return std::string_view(std::exchange(next, next + length), length);
  };
  for (std::size_t count = read_length(); count > 0; --count) {
    const std::string_view entry_key = read_string();
    const std::string_view value = read_string();
    if (entry_key == key) return value;
  }
  return {};
}

CellType parse_temporal_format(std::string_view format) {
  constexpr std::int64_t kSecondsPerDay = 86400;
  constexpr std::array<std::int64_t, 4> kTicksPerSecond = {1, 1'000, 1'000'000, 1'000'000'000};
  if (format == "tdD") return {CellKind::date, CellLayout::fixed_width, 4};
  const std::size_t unit = std::string_view("smun").find(format[2]);
  if (unit == std::string_view::npos) return {};
  CellType type{.layout = CellLayout::fixed_width,
                .byte_width = format[1] == 't' && unit < 2 ? 4 : 8,
                .ticks_per_day = kSecondsPerDay * kTicksPerSecond[unit],
                .has_time_zone = format.size() > 4};
  if (format[1] == 'd') type.kind = CellKind::date;
  if (format[1] == 's') type.kind = CellKind::timestamp;
  if (format[1] == 't') type.kind = CellKind::time;
  return type;
}

CellType parse_arrow_format(const char* format_string) {
  const std::string_view format = format_string;
  if (format == "n") return {CellKind::null};
  if (format == "b") return {CellKind::boolean, CellLayout::bits};
  if (format == "f") return {CellKind::real, CellLayout::fixed_width, 4};
  if (format == "g") return {CellKind::real, CellLayout::fixed_width, 8};
  if (const std::size_t index = std::string_view("cCsSiIlL").find(format);
      format.size() == 1 && index != std::string_view::npos) {
    return {index % 2 == 0 ? CellKind::signed_integer : CellKind::unsigned_integer,
            CellLayout::fixed_width, 1 << (index / 2)};
  }
  CellType text{.kind = CellKind::string, .is_binary = format.find_first_of("zZw") != format.npos};
  if (format == "u" || format == "z") text.layout = CellLayout::offsets32;
  if (format == "U" || format == "Z") text.layout = CellLayout::offsets64;
  if (format == "vu" || format == "vz") text.layout = CellLayout::views;
  if (format == "w:16") return {CellKind::uuid, CellLayout::fixed_width, 16};
  if (std::sscanf(format_string, "w:%d", &text.byte_width) == 1) {
    text.layout = CellLayout::fixed_width;
  }
  if (text.layout != CellLayout::none) return text;

  constexpr int kMaxScale = 38;
  int scale = 0;
  int bit_width = 128;
  if (std::sscanf(format_string, "d:%*d,%d,%d", &scale, &bit_width) >= 1 && bit_width <= 128 &&
      scale >= 0 && scale <= kMaxScale) {
    return {CellKind::decimal, CellLayout::fixed_width, bit_width / 8, scale};
  }
  return format.size() >= 3 && format[0] == 't' ? parse_temporal_format(format) : CellType();
}

std::set<std::string> find_pandas_index_columns(const ArrowSchema& schema) {
  const auto metadata = nlohmann::json::parse(find_arrow_metadata(schema, "pandas"), nullptr,
                                              /*allow_exceptions=*/false);
  std::set<std::string> names;
  if (!metadata.contains("index_columns")) return names;
  for (const auto& column : metadata["index_columns"]) {
    if (column.is_string()) names.insert(column.get<std::string>());
  }
  return names;
}

}  // namespace

CellType parse_cell_type(const ArrowSchema& schema) {
  const std::string_view extension = find_arrow_metadata(schema, "ARROW:extension:name");
  if (!extension.empty() && extension != "arrow.uuid" && extension != "arrow.json") return {};
  const CellType type = parse_arrow_format(schema.format);
  if (schema.dictionary == nullptr) return type;
  CellType values = parse_cell_type(*schema.dictionary);
  if (values.index_byte_width != 0 || !type.is_integer()) return {};
  values.index_byte_width = type.byte_width;
  return values;
}

std::vector<TableField> parse_table_fields(const ArrowSchema& schema,
                                           const std::string& table_name) {
  if (std::string_view(schema.format) != "+s") {
    throw InputError(table_name + ": expected a table, but got a single column");
  }
  const std::set<std::string> index_columns = find_pandas_index_columns(schema);
  std::set<std::string> names;
  std::vector<TableField> fields;
  for (std::int64_t index = 0; index < schema.n_children; ++index) {
    const ArrowSchema& child = *schema.children[index];
    const std::string name = child.name != nullptr ? child.name : "";
    if (!names.insert(name).second) {
      throw InputError(
          fmt::format("{}: two columns have the same name, {}", table_name, quote_text(name)));
    }
    fields.push_back({name, parse_cell_type(child),
                      index_columns.contains(name) || name.starts_with("__index_level_")});
  }
  return fields;
}

bool are_types_compatible(const CellType& left, const CellType& right) {
  if (left.kind == CellKind::unsupported || right.kind == CellKind::unsupported) return false;
  return left.kind == right.kind || left.kind == CellKind::null || right.kind == CellKind::null ||
         (left.is_number() && right.is_number());
}

const char* describe_type(const CellType& type) {
  constexpr auto kDescriptions = std::to_array<const char*>(
      {"only nulls", "booleans", "integers", "integers", "floating-point numbers", "decimals",
       "strings", "UUIDs", "dates", "timestamps", "times", "values of an unsupported type"});
  return kDescriptions.at(static_cast<std::size_t>(type.kind));
}

}  // namespace hubwire
