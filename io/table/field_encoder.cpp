#include "io/table/field_encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/printable.hpp"
#include "io/string_table_builder.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

FieldType select_field_type(const CellType& type) {
  if (type.kind == CellKind::boolean) return FieldType::boolean;
  if (type.kind == CellKind::unsigned_integer && type.byte_width == 8) return FieldType::uint64;
  if (type.is_integer()) return FieldType::int64;
  return type.is_number() ? FieldType::float64 : FieldType::string;
}

template <class Integer>
Integer get_integer_field(const DecodedColumn& values, std::size_t index, const Column& column) {
  const std::optional<Int128> value = values.get_exact_integer(index);
  if (value && *value >= std::numeric_limits<Integer>::min() &&
      *value <= std::numeric_limits<Integer>::max()) {
    return static_cast<Integer>(*value);
  }
  throw RowError(index, fmt::format("column {} has {}, but its type in the first part is {}",
                                    quote_text(column.name), values.format_value(index),
                                    get_type_name(column.type)));
}

/// A string may point into `text`.
FieldValue get_field_value(const DecodedColumn& values, std::size_t index, const Column& column,
                           std::string& text) {
  if (values.is_null(index)) return {};
  if (column.type == FieldType::boolean) return values.words[index] != 0;
  if (column.type == FieldType::float64) return values.get_real(index);
  if (column.type == FieldType::int64)
    return get_integer_field<std::int64_t>(values, index, column);
  if (column.type == FieldType::uint64)
    return get_integer_field<std::uint64_t>(values, index, column);
  if (values.type.kind != CellKind::string) {
    text.clear();
    values.append_text(index, text);
    return std::string_view(text);
  }
  if (is_utf8(values.strings[index])) return values.strings[index];
  throw RowError(index,
                 fmt::format("the string in column {} is not UTF-8", quote_text(column.name)));
}

}  // namespace

FieldEncoder::FieldEncoder(std::span<const TableField> fields,
                           std::span<const std::size_t> excluded_columns,
                           std::vector<std::string>& assumptions) {
  for (std::size_t column = 0; column < fields.size(); ++column) {
    const auto& [name, type, is_auxiliary] = fields[column];
    const bool is_unnamed_index = is_auxiliary && name.starts_with("__");
    if (is_unnamed_index || std::ranges::count(excluded_columns, column) > 0) continue;
    if (type.kind == CellKind::unsupported || type.is_binary) {
      assumptions.push_back(
          fmt::format("column {} left out, as no record can hold its type", quote_text(name)));
    } else {
      table_columns_.push_back(column);
      record_columns_.push_back({name, select_field_type(type)});
    }
  }
}

Schema FieldEncoder::make_schema(std::span<const std::uint8_t> is_nullable) const {
  std::vector<Column> columns = record_columns_;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    columns[column].nullable = is_nullable[column] != 0;
  }
  return Schema(std::move(columns));
}

EncodedFields FieldEncoder::encode_slice(const RowBatch& batch,
                                         const RowSelection& selection) const {
  EncodedFields encoded;
  if (table_columns_.empty()) return encoded;
  std::vector<DecodedColumn> columns(table_columns_.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    columns[column].decode(batch.columns[table_columns_[column]], selection);
    encoded.is_nullable.push_back(columns[column].null_flags.empty() ? 0 : 1);
  }
  const Schema schema = make_schema(encoded.is_nullable);
  std::vector<FieldValue> row(columns.size());
  std::vector<std::string> texts(columns.size());
  StringTableBuilder records;
  for (std::size_t index = 0; index < selection.size(); ++index) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      row[column] = get_field_value(columns[column], index, record_columns_[column], texts[column]);
    }
    schema.append_record(row, records.bytes());
    records.end_string();
  }
  encoded.records = records.take();
  return encoded;
}

std::string FieldEncoder::unify_schemas(std::span<EncodedFields* const> slices,
                                        RankContext& context) const {
  if (table_columns_.empty()) return "";
  std::vector<std::uint8_t> is_nullable(table_columns_.size());
  const auto merge_flags = [&](std::span<const std::uint8_t> flags) {
    for (std::size_t index = 0; index < flags.size(); ++index)
      is_nullable[index % is_nullable.size()] |= flags[index];
  };
  for (const EncodedFields* slice : slices) merge_flags(slice->is_nullable);
  merge_flags(all_gather<std::uint8_t>(context.comm, is_nullable));
  const Schema schema = make_schema(is_nullable);
  context.pool.parallel_for_tasks(slices.size(), [&](std::size_t slice_index, int) {
    EncodedFields& slice = *slices[slice_index];
    if (slice.is_nullable == is_nullable) return;
    const Schema slice_schema = make_schema(slice.is_nullable);
    std::vector<FieldValue> row(schema.size());
    StringTableBuilder records;
    for (std::size_t index = 0; index < slice.records.size(); ++index) {
      for (std::size_t column = 0; column < row.size(); ++column) {
        row[column] = slice_schema.field(slice.records[index], column);
      }
      schema.append_record(row, records.bytes());
      records.end_string();
    }
    slice.records = records.take();
  });
  return schema.encode();
}

}  // namespace hubwire
