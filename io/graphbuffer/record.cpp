#include "io/graphbuffer/record.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include <limits>
#include <utility>

#include "io/printable.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<std::string_view, 5> kTypeNames = {"bool", "int64", "uint64", "double",
                                                        "string"};
constexpr std::size_t kOffsetBytes = sizeof(std::int32_t);

template <class T>
T load_at(std::string_view record, std::size_t offset) {
  T value;
  std::memcpy(&value, record.data() + offset, sizeof value);
  return value;
}

template <class T>
void store_at(char* record, std::size_t offset, T value) {
  std::memcpy(record + offset, &value, sizeof value);
}

// Read as unsigned, a negative length or offset is simply too large.
std::size_t load_offset(std::string_view record, std::size_t offset) {
  return load_at<std::uint32_t>(record, offset);
}

bool matches_column_type(const FieldValue& value, const Column& column) {
  return value.index() == 0 ? column.nullable
                            : value.index() == static_cast<std::size_t>(column.type) + 1;
}

// A schema is stored as one record for each of its columns.
const Schema& get_column_schema() {
  static const Schema schema(
      {{"name", FieldType::string}, {"type", FieldType::string}, {"nullable", FieldType::boolean}});
  return schema;
}

}  // namespace

std::string_view get_type_name(FieldType type) {
  return kTypeNames[static_cast<std::size_t>(type)];
}

std::optional<FieldType> parse_type_name(std::string_view name) {
  const auto* found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end()) return std::nullopt;
  return static_cast<FieldType>(found - kTypeNames.begin());
}

Schema::Schema(std::vector<Column> columns)
    : columns_(std::move(columns)), positions_(columns_.size()) {
  absl::flat_hash_map<std::string, int> name_counts;
  std::size_t nullable_count = 0;
  for (std::size_t index = 0; index < size(); ++index) {
    Column& column = columns_[index];
    for (int count = ++name_counts[column.name]; count > 1; count = ++name_counts[column.name]) {
      column.name += fmt::format("_{}", count);
    }
    if (column.nullable) positions_[index].null_bit = nullable_count++;
    if (column.type == FieldType::string) continue;
    positions_[index].offset = nulls_offset_;
    nulls_offset_ += column.type == FieldType::boolean ? 1 : 8;
  }
  strings_offset_ = nulls_offset_ + (nullable_count + 7) / 8;
  min_bytes_ = strings_offset_;
  for (std::size_t index = 0; index < size(); ++index) {
    if (columns_[index].type != FieldType::string) continue;
    positions_[index].offset = min_bytes_;
    min_bytes_ += kOffsetBytes;
  }
}

std::string Schema::encode() const {
  std::string encoded;
  for (const Column& column : columns_) {
    const std::array<FieldValue, 3> values = {std::string_view(column.name),
                                              get_type_name(column.type), column.nullable};
    get_column_schema().append_record(values, encoded);
  }
  return encoded;
}

Schema Schema::decode(std::string_view encoded) {
  const Schema& schema = get_column_schema();
  std::vector<Column> columns;
  while (!encoded.empty()) {
    const std::optional<std::string_view> record = schema.take_record(encoded);
    const auto text = [&](std::size_t column) {
      return std::get<std::string_view>(schema.field(*record, column));
    };
    if (!record || !parse_type_name(text(1))) throw InputError("the list of columns is corrupt");
    columns.push_back({std::string(text(0)), *parse_type_name(text(1)),
                       std::get<bool>(schema.field(*record, 2))});
  }
  return Schema(std::move(columns));
}

std::optional<std::size_t> Schema::find(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  if (found == columns_.end()) return std::nullopt;
  return found - columns_.begin();
}

void Schema::append_record(std::span<const FieldValue> values, std::string& bytes) const {
  assert(values.size() == size());
  std::size_t length = min_bytes_;
  for (std::size_t index = 0; index < size(); ++index) {
    if (!matches_column_type(values[index], columns_[index])) {
      throw InputError(fmt::format("a value in column {} is not of type {}",
                                   quote_text(columns_[index].name),
                                   get_type_name(columns_[index].type)));
    }
    if (const auto* text = std::get_if<std::string_view>(&values[index])) length += text->size();
  }
  if (!std::in_range<std::int32_t>(length)) throw InputError("a record is longer than 2 GiB");
  bytes.resize(bytes.size() + length);
  char* record = bytes.data() + bytes.size() - length;
  store_at(record, 0, static_cast<std::int32_t>(length));

  std::size_t end = min_bytes_;
  for (std::size_t index = 0; index < size(); ++index) {
    const FieldPosition position = positions_[index];
    if (columns_[index].type == FieldType::string) {
      store_at(record, position.offset, static_cast<std::int32_t>(end));
    }
    std::visit(
        [&]<class Value>(Value value) {
          if constexpr (std::is_same_v<Value, std::monostate>) {
            record[nulls_offset_ + position.null_bit / 8] |= 1 << position.null_bit % 8;
          } else if constexpr (std::is_same_v<Value, std::string_view>) {
            end += value.copy(record + end, value.size());
          } else {
            store_at(record, position.offset, value);
          }
        },
        values[index]);
  }
}

std::optional<std::string_view> Schema::take_record(std::string_view& bytes) const {
  if (bytes.size() < min_bytes_) return std::nullopt;
  const std::size_t length = load_offset(bytes, 0);
  if (length < min_bytes_ || length > bytes.size()) return std::nullopt;
  const std::string_view record = bytes.substr(0, length);
  // From the last string to the first, which must start where the offsets end.
  std::size_t end = length;
  for (std::size_t offset = min_bytes_; offset > strings_offset_; offset -= kOffsetBytes) {
    const std::size_t start = load_offset(record, offset - kOffsetBytes);
    if (start > end || !is_utf8(record.substr(start, end - start))) return std::nullopt;
    end = start;
  }
  if (end != min_bytes_) return std::nullopt;
  bytes.remove_prefix(length);
  return record;
}

FieldValue Schema::field(std::string_view record, std::size_t column) const {
  const FieldPosition position = positions_[column];
  if (columns_[column].nullable &&
      (record[nulls_offset_ + position.null_bit / 8] >> position.null_bit % 8 & 1) != 0) {
    return {};
  }
  switch (columns_[column].type) {
    case FieldType::boolean:
      return record[position.offset] != 0;
    case FieldType::int64:
      return load_at<std::int64_t>(record, position.offset);
    case FieldType::uint64:
      return load_at<std::uint64_t>(record, position.offset);
    case FieldType::float64:
      return load_at<double>(record, position.offset);
    case FieldType::string:
      break;
  }
  const std::size_t start = load_offset(record, position.offset);
  const std::size_t next = position.offset + kOffsetBytes;
  return record.substr(start,
                       (next < min_bytes_ ? load_offset(record, next) : record.size()) - start);
}

}  // namespace hubwire
