#include "io/write_shard.hpp"

#include <algorithm>

#include "io/merge_vertices.hpp"
#include "io/shard_table.hpp"
#include "io/table/column_names.hpp"
#include "io/text_formatter.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

ResultType select_shard_id_type(const EdgeShard& shard, const TableWriter& writer,
                                RankContext& context) {
  const IdType type = shard.description.ids.type;
  if (type == IdType::string) return ResultType::string;
  if (type == IdType::uuid) return ResultType::uuid;
  if (type == IdType::int64) return ResultType::int64;
  const bool is_signed = type == IdType::integer && !is_text_format(writer.get_format()) &&
                         !all_max(context.comm, has_id_with_high_bit(shard, context.pool));
  return is_signed ? ResultType::int64 : ResultType::uint64;
}

void write_shard_rows(const ShardTable& rows, ResultType id_type, TableWriter& writer) {
  writer.write_blocks(rows.get_block_count(),
                      [&](std::size_t block) { return rows.make_block_table(block, id_type); });
}

}  // namespace

void write_edge_table(const EdgeShard& shard, TableWriter& writer, RankContext& context) {
  const GraphDescription& description = shard.description;
  const bool is_edge_list = writer.get_format() == FileFormat::edge_list;
  const ShardTable rows(shard, ShardTable::Of::edges, writer.get_block_row_count());
  const ResultType id_type = select_shard_id_type(shard, writer, context);
  ResultTable schema = rows.make_empty_table(id_type);
  // A reader finds the weights by a standard name, or as the only other column.
  const auto has_weight_name = [](const ResultColumn& column) {
    return ColumnName(column.name).name_class == NameClass::weight;
  };
  if (rows.get_weight_column() && (schema.columns.size() > 3 || is_edge_list) &&
      std::ranges::none_of(schema.columns, has_weight_name)) {
    schema.columns[*rows.get_weight_column()].name = kWeightColumn;
  }
  std::optional<std::string> comments;
  if (is_edge_list) {
    comments = description.directed ? "" : "# Undirected graph\n";
    if (!description.ids.is_integral() || !description.edge_schema.empty()) {
      *comments += "# " + format_header_line(schema, FileFormat::edge_list);
    }
  }
  writer.write_header(schema, comments);
  write_shard_rows(rows, id_type, writer);
}

void write_vertex_table(const EdgeShard& shard, TableWriter& writer, RankContext& context) {
  const ShardTable rows(shard, ShardTable::Of::vertices, writer.get_block_row_count());
  const ResultType id_type = select_shard_id_type(shard, writer, context);
  writer.write_header(rows.make_empty_table(id_type));
  write_shard_rows(rows, id_type, writer);
}

}  // namespace hubwire
