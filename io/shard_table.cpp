#include "io/shard_table.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "io/edge_chunks.hpp"
#include "io/string_table_builder.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

template <class GetCell>
void fill_result_column(ResultColumn& column, bool is_nullable, std::size_t row_count,
                        const GetCell& get_cell) {
  const bool has_strings = column.type == ResultType::string || column.type == ResultType::uuid;
  StringTableBuilder strings;
  if (!has_strings) column.words = Array<std::uint64_t>(row_count, 0);
  if (is_nullable) column.validity = Bitmap(row_count);
  for (std::size_t row = 0; row < row_count; ++row) {
    const FieldValue cell = get_cell(row);
    if (is_nullable && !std::holds_alternative<std::monostate>(cell)) column.validity.set(row);
    std::visit(
        [&]<class Value>(Value value) {
          if constexpr (std::is_same_v<Value, std::string_view>) {
            strings.bytes() += value;
          } else if constexpr (std::is_same_v<Value, double>) {
            column.words[row] = std::bit_cast<std::uint64_t>(value);
          } else if constexpr (std::is_integral_v<Value>) {
            column.words[row] = static_cast<std::uint64_t>(value);
          }
        },
        cell);
    if (has_strings) strings.end_string();
  }
  column.strings = strings.take();
}

template <class Id>
Array<std::uint64_t> copy_endpoints(std::span<const Edge<Id>> edges, bool is_target) {
  Array<std::uint64_t> ids(edges.size());
  std::ranges::transform(edges, ids.begin(), is_target ? &Edge<Id>::target : &Edge<Id>::source);
  return ids;
}

}  // namespace

ShardTable::ShardTable(const EdgeShard& shard, Of row_kind, std::size_t max_block_rows)
    : shard_(shard), id_column_count_(row_kind == Of::vertices ? 1 : 2) {
  const GraphDescription& description = shard.description;
  FieldType id_type = description.ids.is_integral() ? FieldType::uint64 : FieldType::string;
  if (description.ids.type == IdType::int64) id_type = FieldType::int64;
  std::vector<Column> columns;
  if (row_kind == Of::vertices) {
    field_schema_ = Schema::decode(description.vertex_schema);
    columns.push_back({"id", id_type});
    if (description.ids.is_bipartite) columns.push_back({"side", FieldType::string});
    add_blocks(nullptr, shard.declared.size(), max_block_rows);
  } else {
    field_schema_ = Schema::decode(description.edge_schema);
    columns = {{"source", id_type}, {"target", id_type}};
    if (description.weighted) {
      const std::optional<std::size_t> field = field_schema_.find(description.weight_column);
      weight_column_ = columns.size() + field.value_or(0);
      if (!field) columns.push_back({std::string(kWeightColumn), FieldType::float64});
    }
    for (const EdgeChunk& chunk : shard.chunks) add_blocks(&chunk, chunk.size(), max_block_rows);
  }
  columns.insert(columns.end(), field_schema_.columns().begin(), field_schema_.columns().end());
  schema_ = Schema(std::move(columns));
}

const StringTable& ShardTable::get_records(const EdgeChunk* chunk) const {
  return chunk != nullptr ? chunk->fields : shard_.declared_fields;
}

void ShardTable::add_blocks(const EdgeChunk* chunk, std::size_t row_count,
                            std::size_t max_block_rows) {
  constexpr std::uint64_t kMaxRecordBytes = std::uint64_t{4} << 20;
  const StringTable& records = get_records(chunk);
  for (std::size_t begin = 0; begin < row_count; begin = blocks_.back().end) {
    std::size_t end = std::min(row_count, begin + max_block_rows);
    while (!records.empty() && end - begin > 1 &&
           records.start(end) - records.start(begin) > kMaxRecordBytes) {
      end = begin + (end - begin) / 2;
    }
    blocks_.push_back({chunk, begin, end});
  }
}

FieldValue ShardTable::get_id(const Block& block, std::size_t row, std::size_t column) const {
  std::uint64_t word = 0;
  if (block.chunk == nullptr) {
    word = shard_.declared[row];
  } else {
    const Edge<std::uint64_t> edge = get_edge(*block.chunk, row);
    word = column == 0 ? edge.source : edge.target;
  }
  const IdSchema ids = shard_.description.ids;
  if (ids.has_string_keys()) {
    const std::string_view key = shard_.names[word].substr(ids.is_bipartite ? 1 : 0);
    if (!ids.is_integral()) return key;
    word = decode_big_endian(key, ids.type);
  }
  return ids.type == IdType::int64 ? FieldValue(static_cast<std::int64_t>(word)) : FieldValue(word);
}

FieldValue ShardTable::get_cell(const Block& block, std::size_t row, std::size_t column) const {
  if (column < id_column_count_) return get_id(block, row, column);
  const std::size_t first_field = schema_.size() - field_schema_.size();
  if (column >= first_field) {
    const std::string_view record = get_records(block.chunk)[row];
    if (record.empty()) {
      throw InputError(
          "the graph declares vertices that have no values for the columns of --vertices");
    }
    return field_schema_.field(record, column - first_field);
  }
  if (block.chunk != nullptr) return block.chunk->weights[row];
  const auto side = static_cast<Side>(shard_.names[shard_.declared[row]][0]);
  return std::string_view(side == Side::source ? "source" : "target");
}

void ShardTable::for_each_row(std::size_t block_index,
                              absl::FunctionRef<void(std::span<const FieldValue>)> visit) const {
  const Block& block = blocks_[block_index];
  const bool has_uuids = shard_.description.ids.type == IdType::uuid;
  std::vector<FieldValue> cells(schema_.size());
  std::array<std::string, 2> uuid_texts;
  for (std::size_t row = block.begin; row < block.end; ++row) {
    for (std::size_t column = 0; column < cells.size(); ++column)
      cells[column] = get_cell(block, row, column);
    for (std::size_t column = 0; has_uuids && column < id_column_count_; ++column) {
      uuid_texts[column].clear();
      append_uuid(uuid_texts[column], std::get<std::string_view>(cells[column]));
      cells[column] = std::string_view(uuid_texts[column]);
    }
    visit(cells);
  }
}

ResultTable ShardTable::make_empty_table(ResultType id_type) const {
  // Indexed by FieldType.
  constexpr std::array kResultTypes = {ResultType::boolean, ResultType::int64, ResultType::uint64,
                                       ResultType::float64, ResultType::string};
  ResultTable table;
  for (const Column& column : schema_.columns()) {
    const bool is_id = table.columns.size() < id_column_count_;
    table.columns.push_back(
        {column.name, is_id ? id_type : kResultTypes[static_cast<std::size_t>(column.type)]});
  }
  return table;
}

ResultTable ShardTable::make_block_table(std::size_t block_index, ResultType id_type) const {
  const Block& block = blocks_[block_index];
  const std::size_t row_count = block.end - block.begin;
  const bool has_word_edges = block.chunk != nullptr && !shard_.description.ids.has_string_keys();
  ResultTable table = make_empty_table(id_type);
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    ResultColumn& column = table.columns[index];
    if (has_word_edges && index < id_column_count_) {
      column.words =
          block.chunk->narrow.empty()
              ? copy_endpoints(block.chunk->wide.span().subspan(block.begin, row_count), index == 1)
              : copy_endpoints(block.chunk->narrow.span().subspan(block.begin, row_count),
                               index == 1);
    } else {
      fill_result_column(
          column, schema_.columns()[index].nullable, row_count,
          [&](std::size_t row) { return get_cell(block, block.begin + row, index); });
    }
  }
  return table;
}

}  // namespace hubwire
