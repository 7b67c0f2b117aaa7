#include "python/native/records.hpp"

#include <nanobind/stl/string_view.h>

#include <cstring>

#include "io/graphbuffer/graphbuffer.hpp"
#include "io/graphbuffer/meta.hpp"
#include "io/string_table_builder.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

std::size_t get_field_width(FieldType type) { return type == FieldType::boolean ? 1 : 8; }

template <class T>
nb::tuple make_column_tuple(std::string_view name, FieldType type, const Array<T>& bytes,
                            const Array<std::uint64_t>& ends = {},
                            const Array<char>* nulls = nullptr) {
  return nb::make_tuple(
      name, get_type_name(type), share_with_numpy<std::uint8_t>(bytes),
      type == FieldType::string ? share_with_numpy<std::uint64_t>(ends) : nb::none(),
      nulls != nullptr ? share_with_numpy<std::uint8_t>(*nulls) : nb::none());
}

nb::tuple decode_column(const Schema& schema, std::size_t index,
                        std::span<const std::string_view> records) {
  const Column& column = schema.columns()[index];
  const bool has_strings = column.type == FieldType::string;
  const std::size_t width = get_field_width(column.type);
  Array<char> numbers(has_strings ? 0 : records.size() * width, 0);
  Array<char> nulls(records.size(), 0);
  StringTableBuilder texts;
  for (std::size_t row = 0; row < records.size(); ++row) {
    std::visit(
        [&]<class Value>(Value value) {
          if constexpr (std::is_same_v<Value, std::monostate>) {
            nulls[row] = 1;
          } else if constexpr (std::is_same_v<Value, std::string_view>) {
            texts.bytes() += value;
          } else {
            std::memcpy(&numbers[row * width], &value, sizeof value);
          }
        },
        records[row].empty() ? FieldValue() : schema.field(records[row], index));
    if (has_strings) texts.end_string();
  }
  const StringTable table = texts.take();
  return make_column_tuple(column.name, column.type, has_strings ? table.bytes : numbers,
                           table.ends, std::ranges::count(nulls, 1) > 0 ? &nulls : nullptr);
}

FieldType parse_field_type(const std::string& name) {
  const std::optional<FieldType> type = parse_type_name(name);
  if (!type) throw InputError("unknown column type " + name);
  return *type;
}

std::string_view view_as_text(const BorrowedArray<std::uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

nb::bytes make_python_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

using ColumnEntry = std::tuple<std::string, std::string, bool>;

void bind_schema(nb::module_& module) {
  nb::class_<Schema>(module, "Schema")
      .def("__init__",
           [](Schema* self, const nb::bytes& encoded) {
             new (self) Schema(Schema::decode({encoded.c_str(), encoded.size()}));
           })
      .def("encode", [](const Schema& self) { return make_python_bytes(self.encode()); })
      .def_prop_ro("columns",
                   [](const Schema& self) {
                     std::vector<ColumnEntry> entries;
                     for (const auto& [name, type, nullable] : self.columns()) {
                       entries.emplace_back(name, get_type_name(type), nullable);
                     }
                     return entries;
                   })
      .def(
          "decode_records",
          [](const Schema& self, const BorrowedArray<std::uint8_t>& records,
             const std::optional<BorrowedArray<std::uint64_t>>& ends) {
            if (!ends) return decode_records(self, view_as_text(records));
            return decode_records(self, view_as_text(records),
                                  std::span(ends->data(), ends->size()));
          },
          nb::arg("records"), nb::arg("ends") = nb::none());
  module.def("encode_records", [](const std::vector<ColumnParts>& columns, std::size_t row_count) {
    const TableView table(columns, row_count);
    const StringTable records = table.encode(0, row_count);
    return nb::make_tuple(table.schema(),
                          make_python_bytes({records.bytes.data(), records.bytes.size()}));
  });
}

using BlockEntry = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;
using PartEntry = std::tuple<std::string, std::vector<BlockEntry>>;

std::vector<PartEntry> list_parts(const RecordTable& table) {
  std::vector<PartEntry> parts;
  for (const RecordPart& part : table.parts) {
    auto& blocks = std::get<1>(parts.emplace_back(part.file, std::vector<BlockEntry>()));
    for (const auto [records, bytes, crc32] : part.blocks)
      blocks.emplace_back(records, bytes, crc32);
  }
  return parts;
}

void set_parts(RecordTable& table, const std::vector<PartEntry>& parts) {
  table.parts.clear();
  for (const auto& [file, blocks] : parts) {
    RecordPart& part = table.parts.emplace_back(RecordPart{file});
    for (const auto& [records, bytes, crc32] : blocks)
      part.blocks.push_back({records, bytes, crc32});
  }
}

void bind_meta(nb::module_& module) {
  nb::class_<RecordTable>(module, "RecordTable")
      .def_rw("schema", &RecordTable::schema)
      .def_prop_rw("parts", list_parts, set_parts);
  nb::class_<GraphBufferMeta>(module, "GraphBufferMeta")
      .def_static("from_json", GraphBufferMeta::from_json)
      .def("to_json", &GraphBufferMeta::to_json)
      .def_ro("directed", &GraphBufferMeta::directed)
      .def_ro("weight", &GraphBufferMeta::weight)
      .def_rw("vertex", &GraphBufferMeta::vertex)
      .def_rw("edge", &GraphBufferMeta::edge);
  module.def("describe_block", [](std::uint64_t records, const nb::bytes& bytes) {
    const RecordBlock block = RecordBlock::from_bytes(records, {bytes.c_str(), bytes.size()});
    return BlockEntry(block.record_count, block.byte_count, block.crc32);
  });
}

}  // namespace

ColumnView::ColumnView(const ColumnParts& parts) {
  const auto& [name, type, bytes, ends, nulls] = parts;
  column_ = {name, parse_field_type(type), nulls.has_value()};
  bytes_ = bytes.data();
  size_ = ends ? ends->size() : bytes.size() / get_field_width(column_.type);
  if (ends) ends_ = ends->data();
  if (nulls) nulls_ = nulls->data();
  const bool are_ends_valid =
      !ends || size_ == 0 ||
      (std::is_sorted(ends_, ends_ + size_) && ends_[size_ - 1] <= bytes.size());
  if (ends.has_value() != (column_.type == FieldType::string) || !are_ends_valid ||
      (nulls && nulls->size() != size_)) {
    throw InputError("the buffers of column " + name + " have inconsistent sizes");
  }
}

FieldValue ColumnView::operator[](std::size_t row) const {
  if (nulls_ != nullptr && nulls_[row] != 0) return {};
  switch (column_.type) {
    case FieldType::boolean:
      return bytes_[row] != 0;
    case FieldType::int64:
      return get_numbers<std::int64_t>()[row];
    case FieldType::uint64:
      return get_numbers<std::uint64_t>()[row];
    case FieldType::float64:
      return get_numbers<double>()[row];
    case FieldType::string:
      break;
  }
  return get_string(row);
}

TableView::TableView(std::span<const ColumnParts> columns, std::size_t row_count) {
  std::vector<Column> fields;
  for (const ColumnParts& parts : columns) {
    fields.push_back(columns_.emplace_back(parts).column());
    if (columns_.back().size() != row_count) throw InputError("a table's columns differ in length");
  }
  schema_ = Schema(std::move(fields));
}

StringTable TableView::encode(std::size_t begin, std::size_t end) const {
  if (columns_.empty()) return {};
  StringTableBuilder records;
  std::vector<FieldValue> values(columns_.size());
  for (std::size_t row = begin; row < end; ++row) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = columns_[i][row];
    schema_.append_record(values, records.bytes());
    records.end_string();
  }
  return records.take();
}

nb::list decode_records(const Schema& schema, std::string_view bytes,
                        std::optional<std::span<const std::uint64_t>> ends) {
  std::vector<std::string_view> records;
  for (std::string_view rest = bytes; ends ? records.size() < ends->size() : !rest.empty();) {
    const bool is_empty = ends && (*ends)[records.size()] == bytes.size() - rest.size();
    const std::optional<std::string_view> record = is_empty ? "" : schema.take_record(rest);
    if (!record) throw InputError("a GraphBuffer record is malformed");
    records.push_back(*record);
  }
  nb::list columns;
  for (std::size_t index = 0; index < schema.size(); ++index) {
    columns.append(decode_column(schema, index, records));
  }
  return columns;
}

void bind_records(nb::module_& module) {
  bind_schema(module);
  bind_meta(module);
}

}  // namespace hubwire
