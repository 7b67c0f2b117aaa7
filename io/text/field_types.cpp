#include "io/text/field_types.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <array>
#include <utility>

#include "io/printable.hpp"
#include "io/string_table_builder.hpp"
#include "io/table/cell_values.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

// A bit for each FieldType that some cell of a column excludes, and the bits below.
using TypeFlags = std::uint8_t;
constexpr TypeFlags kHasEmpty = 1U << 5;
constexpr TypeFlags kHasMissingMarker = 1U << 6;
constexpr TypeFlags kHasValue = 1U << 7;

constexpr std::array kTypesByPreference = {FieldType::boolean, FieldType::int64, FieldType::uint64,
                                           FieldType::float64};

TypeFlags get_exclusion_bit(FieldType type) { return 1U << static_cast<unsigned>(type); }

// "NaN" is a value of a floating-point column.
bool is_null_number(std::string_view cell) {
  return is_missing_marker(cell) && !equals_ignoring_case(cell, "nan");
}

template <class Number>
FieldValue make_field_value(std::optional<Number> number) {
  return number ? FieldValue(*number) : FieldValue();
}

// Null if the cell is not of that type.
FieldValue parse_cell(FieldType type, std::string_view cell, char separator) {
  if (cell.empty()) return {};
  if (type == FieldType::string) return cell;
  if (type == FieldType::boolean) {
    const bool is_true = equals_ignoring_case(cell, "true");
    return is_true || equals_ignoring_case(cell, "false") ? is_true : FieldValue();
  }
  // A code such as 007 or +4930 would be altered as a number, as would a very long one.
  if (cell[0] == '+' || (cell.size() > 1 && cell[0] == '0' && absl::ascii_isdigit(cell[1]))) {
    return {};
  }
  if (type == FieldType::int64) return make_field_value(parse_exact_number<std::int64_t>(cell));
  if (type == FieldType::uint64) return make_field_value(parse_exact_number<std::uint64_t>(cell));
  constexpr std::size_t kExactDigits = 15;
  if (cell.size() > kExactDigits && cell.find_first_not_of("-0123456789") == cell.npos) return {};
  if (separator != ';') return make_field_value(parse_exact_number<double>(cell));
  return make_field_value(parse_real(cell, DecimalMark::comma));
}

void update_type_flags(std::string_view cell, char separator, TypeFlags& flags) {
  if (cell.empty() || is_null_number(cell)) {
    flags |= cell.empty() ? kHasEmpty : kHasMissingMarker;
    return;
  }
  flags |= kHasValue;
  for (const FieldType type : kTypesByPreference) {
    if ((flags & get_exclusion_bit(type)) == 0 && parse_cell(type, cell, separator).index() == 0) {
      flags |= get_exclusion_bit(type);
    }
  }
}

Column make_column(std::string name, TypeFlags flags) {
  for (const FieldType type : kTypesByPreference) {
    if ((flags & (get_exclusion_bit(type) | kHasValue)) == kHasValue) {
      return {std::move(name), type, (flags & (kHasEmpty | kHasMissingMarker)) != 0};
    }
  }
  return {std::move(name), FieldType::string, (flags & kHasEmpty) != 0};
}

std::vector<TypeFlags> collect_type_flags(const TextLayout& layout,
                                          const std::vector<ParsedBlock>& blocks,
                                          RankContext& context) {
  const std::size_t width = layout.kept_columns.size();
  std::vector<TypeFlags> block_flags(blocks.size() * width);
  context.pool.parallel_for_tasks(blocks.size(), [&](std::size_t index, int) {
    std::vector<TypeFlags> flags(width);
    const StringTable& cells = blocks[index].cells;
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      update_type_flags(cells[cell], layout.separator, flags[cell % width]);
    }
    std::ranges::copy(flags, block_flags.data() + index * width);
  });
  const auto merge_rows = [&](const std::vector<TypeFlags>& rows) {
    std::vector<TypeFlags> total(width);
    for (std::size_t index = 0; index < rows.size(); ++index) total[index % width] |= rows[index];
    return total;
  };
  return merge_rows(all_gather<TypeFlags>(context.comm, merge_rows(block_flags)));
}

}  // namespace

Schema encode_records(const TextLayout& layout, bool is_nullable, std::vector<ParsedBlock>& blocks,
                      RankContext& context) {
  const std::size_t width = layout.kept_columns.size();
  if (width == 0) return {};
  const std::vector<TypeFlags> flags = collect_type_flags(layout, blocks, context);
  std::vector<Column> columns;
  for (std::size_t index = 0; index < width; ++index) {
    const std::size_t column = layout.kept_columns[index];
    std::string name = column < layout.header.size() ? layout.header[column] : "";
    if (!is_utf8(name)) name = printable(name);
    if (name.empty()) name = fmt::format("column{}", column + 1);
    columns.push_back(make_column(std::move(name), flags[index]));
    columns.back().nullable |= is_nullable;
  }
  Schema schema(std::move(columns));
  context.pool.parallel_for_tasks(blocks.size(), [&](std::size_t index, int) {
    const StringTable cells = std::exchange(blocks[index].cells, {});
    StringTableBuilder records;
    std::vector<FieldValue> row(width);
    for (std::size_t first = 0; first < cells.size(); first += width) {
      for (std::size_t column = 0; column < width; ++column) {
        row[column] =
            parse_cell(schema.columns()[column].type, cells[first + column], layout.separator);
      }
      schema.append_record(row, records.bytes());
      records.end_string();
    }
    blocks[index].records = records.take();
  });
  return schema;
}

}  // namespace hubwire
