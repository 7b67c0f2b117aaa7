#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>

#include "io/even_ranges.hpp"
#include "io/graphbuffer/graphbuffer.hpp"
#include "io/graphbuffer/meta.hpp"
#include "io/input_file.hpp"
#include "io/merge_vertices.hpp"
#include "io/printable.hpp"
#include "io/string_table_builder.hpp"
#include "io/table/column_filter.hpp"
#include "io/table/column_resolver.hpp"
#include "io/table/id_encoder.hpp"
#include "io/table/zip_edges.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

/// One thread's task.
struct BlockLocation {
  std::string path;
  std::uint64_t offset = 0;
  RecordBlock block;
};

/// The columns to decode from a table's records.
struct RecordProjection {
  const Schema& schema;
  std::vector<std::size_t> ids;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> side;
  std::vector<std::pair<std::size_t, RowPredicate>> predicates;
  std::vector<std::size_t> kept_columns;
  Schema kept_schema;
};

/// One thread's buffers. After decoding a block, `ids` has the shard's ids in its `words`.
struct alignas(64) DecodedRecords {
  std::string bytes;
  std::vector<std::string_view> records;
  std::array<DecodedColumn, 2> ids;
  DecodedColumn operands;
  std::vector<std::uint8_t> is_rejected;
  std::vector<Uuid> uuids;
  std::vector<Side> sides;
};

std::vector<BlockLocation> list_own_blocks(const RecordTable& table, const std::string& directory,
                                           Communicator& comm) {
  std::vector<std::uint64_t> block_counts;
  block_counts.reserve(table.parts.size());
  for (const RecordPart& part : table.parts) block_counts.push_back(part.blocks.size());
  std::vector<BlockLocation> locations;
  for (const PartRange& range : get_part_ranges(block_counts, comm)) {
    const RecordPart& part = table.parts[range.part];
    const std::string path = directory + '/' + part.file;
    std::uint64_t offset = 0;
    for (std::size_t index = 0; index < part.blocks.size(); ++index) {
      if (index >= range.begin && index < range.end)
        locations.push_back({path, offset, part.blocks[index]});
      offset += part.blocks[index].byte_count;
    }
    if (const std::uint64_t size = InputFile(path).size(); size != offset) {
      throw InputError(
          fmt::format("{} is corrupt: it has {} bytes, expected {}", path, size, offset));
    }
  }
  return locations;
}

void keep_remaining_columns(RecordProjection& projection) {
  std::vector<Column> columns;
  for (std::size_t index = 0; index < projection.schema.size(); ++index) {
    const Column& column = projection.schema.columns()[index];
    if (std::ranges::count(projection.ids, index) > 0 || index == projection.side ||
        (index == projection.weight && column.name == kWeightColumn)) {
      continue;
    }
    projection.kept_columns.push_back(index);
    columns.push_back(column);
  }
  projection.kept_schema = Schema(std::move(columns));
}

CellType get_cell_type(FieldType type) {
  // Indexed by FieldType.
  constexpr std::array kKinds = {CellKind::boolean, CellKind::signed_integer,
                                 CellKind::unsigned_integer, CellKind::real, CellKind::string};
  return {.kind = kKinds[static_cast<std::size_t>(type)], .byte_width = 8};
}

void decode_record_column(const Schema& schema, std::span<const std::string_view> records,
                          std::size_t column, DecodedColumn& values) {
  values.type = get_cell_type(schema.columns()[column].type);
  values.size = records.size();
  values.null_flags.clear();
  values.words.assign(records.size(), 0);
  values.strings.assign(values.type.kind == CellKind::string ? records.size() : 0, {});
  for (std::size_t index = 0; index < records.size(); ++index) {
    std::visit(
        [&]<class Value>(Value value) {
          if constexpr (std::is_same_v<Value, std::monostate>) {
            values.set_null(index);
          } else if constexpr (std::is_same_v<Value, std::string_view>) {
            values.strings[index] = value;
          } else if constexpr (std::is_same_v<Value, bool>) {
            values.words[index] = value ? 1 : 0;
          } else {
            values.words[index] = std::bit_cast<std::uint64_t>(value);
          }
        },
        schema.field(records[index], column));
  }
}

class GraphBufferReader {
 public:
  GraphBufferReader(const ReadOptions& options, RankContext& context)
      : options_(options),
        context_(context),
        meta_(GraphBufferMeta::from_json(
            broadcast(context.comm,
                      context.comm.rank() == 0 ? read_meta_file(options.address) : ""),
            options.address)),
        scratch_(context.pool.size()) {
    if (!meta_.ids.is_integral() && options.ids == IdKind::integer) {
      throw InputError(options.address + " has names for ids, not integers");
    }
    if (!options.vertices_file.empty()) {
      throw InputError("--vertices does not apply to a GraphBuffer, which has its own");
    }
    options_.bipartite = options.bipartite || meta_.ids.is_bipartite;
    TableField id_field{"id", get_cell_type(meta_.vertex.schema.columns()[0].type)};
    if (meta_.ids.type == IdType::uuid) id_field.type.kind = CellKind::uuid;
    id_encoder_.emplace(std::span(&id_field, 1), options_, context.pool.size());
  }

  EdgeShard read_shard() {
    GraphDescription& description = shard_.description;
    description.directed = options_.directed.value_or(meta_.directed);
    description.assumptions = {"GraphBuffer"};
    read_edges();
    read_vertices();
    id_encoder_->finish_shard(shard_, options_.address, context_);
    if (description.ids.type == IdType::uint64) description.ids.type = meta_.ids.type;
    if (options_.bipartite) description.assumptions.emplace_back("bipartite");
    description.assumptions.emplace_back(description.directed ? "directed" : "undirected");
    return std::move(shard_);
  }

 private:
  RecordProjection select_edge_columns() const {
    const Schema& schema = meta_.edge.schema;
    RecordProjection projection{.schema = schema, .ids = {0, 1}};
    std::vector<std::string> names(schema.size());
    std::ranges::transform(schema.columns(), names.begin(), &Column::name);
    const std::vector<std::string>& selectors = options_.columns;
    if (selectors.size() == 1 || selectors.size() > 3) {
      throw InputError("--columns takes SOURCE,TARGET or SOURCE,TARGET,WEIGHT");
    }
    if (selectors.size() != 2 && !meta_.weight.empty())
      projection.weight = schema.find(meta_.weight);
    for (std::size_t role = 0; role < selectors.size(); ++role) {
      if (selectors[role].empty()) continue;
      const std::size_t column = get_column_index(selectors[role], names, names.size());
      (role < 2 ? projection.ids[role] : projection.weight.emplace()) = column;
    }
    if (projection.ids[0] + projection.ids[1] != 1 || projection.weight.value_or(2) < 2) {
      throw InputError(
          "--columns: in a GraphBuffer, an edge's endpoints are the first two columns");
    }
    if (meta_.ids.is_bipartite && projection.ids[0] != 0) {
      throw InputError("--columns cannot swap the endpoints of a bipartite GraphBuffer");
    }
    for (const std::string& condition : options_.where) {
      RowPredicate predicate = parse_row_predicate(condition);
      const std::size_t column = get_column_index(predicate.column, names, names.size());
      validate_predicate(predicate, get_cell_type(schema.columns()[column].type));
      projection.predicates.emplace_back(column, std::move(predicate));
    }
    return projection;
  }

  void read_edges() {
    GraphDescription& description = shard_.description;
    RecordProjection projection = select_edge_columns();
    if (projection.weight && options_.weights == WeightUse::ignore) {
      description.assumptions.emplace_back("weights ignored");
      projection.weight.reset();
    } else if (projection.weight) {
      description.weighted = true;
      description.weight_column = meta_.edge.schema.columns()[*projection.weight].name;
      description.assumptions.push_back("weights in column " +
                                        quote_text(description.weight_column));
    }
    if (options_.keep_fields) keep_remaining_columns(projection);
    description.edge_schema = projection.kept_schema.encode();

    const auto blocks = list_own_blocks(meta_.edge, options_.address + "/edge", context_.comm);
    context_.progress.begin("reading", blocks.size());
    shard_.chunks.resize(blocks.size());
    context_.pool.parallel_for_tasks(blocks.size(), [&](std::size_t index, int thread_index) {
      DecodedRecords& decoded = scratch_[thread_index];
      decode_block(blocks[index], projection, decoded);
      EdgeChunk& chunk = shard_.chunks[index];
      chunk = zip_edge_chunk(decoded.ids[0].words, decoded.ids[1].words);
      if (projection.weight)
        chunk.weights = decode_weights(blocks[index].path, projection, decoded);
      chunk.fields = encode_kept_fields(projection, decoded.records);
      context_.progress.advance(1);
    });
    std::erase_if(shard_.chunks, [](const EdgeChunk& chunk) { return chunk.size() == 0; });
  }

  void read_vertices() {
    RecordProjection projection{.schema = meta_.vertex.schema, .ids = {0}};
    if (options_.bipartite) projection.side = meta_.vertex.schema.find("side");
    if (options_.keep_fields) keep_remaining_columns(projection);
    shard_.description.vertex_schema = projection.kept_schema.encode();
    const auto blocks = list_own_blocks(meta_.vertex, options_.address + "/vertex", context_.comm);
    std::vector<Array<std::uint64_t>> ids(blocks.size());
    std::vector<StringTable> fields(blocks.size());
    context_.pool.parallel_for_tasks(blocks.size(), [&](std::size_t index, int thread_index) {
      DecodedRecords& decoded = scratch_[thread_index];
      decode_block(blocks[index], projection, decoded);
      ids[index] = Array<std::uint64_t>::copy_of(decoded.ids[0].words);
      fields[index] = encode_kept_fields(projection, decoded.records);
    });
    shard_.declared = concatenate_words(ids, context_.pool);
    shard_.declared_fields = concatenate_string_tables(fields, context_.pool);
  }

  static void read_records(const BlockLocation& location, const Schema& schema,
                           DecodedRecords& decoded) {
    const auto make_error = [&](std::string_view cause) {
      return InputError(fmt::format("{} is corrupt: the block at byte {} {}", location.path,
                                    location.offset, cause));
    };
    const RecordBlock& block = location.block;
    decoded.bytes.resize(block.byte_count);
    InputFile(location.path).read_at(location.offset, decoded.bytes);
    if (RecordBlock::from_bytes(block.record_count, decoded.bytes).crc32 != block.crc32) {
      throw make_error("fails its checksum");
    }
    std::string_view remainder = decoded.bytes;
    decoded.records.resize(block.record_count);
    for (std::string_view& record : decoded.records) {
      const std::optional<std::string_view> next = schema.take_record(remainder);
      if (!next) throw make_error("has a malformed record");
      record = *next;
    }
    if (!remainder.empty()) throw make_error("has more records than .meta declares");
  }

  static void parse_uuid_column(DecodedColumn& ids, std::vector<Uuid>& storage) {
    storage.resize(ids.size);
    for (std::size_t index = 0; index < ids.size; ++index) {
      const std::optional<Uuid> uuid = parse_uuid(ids.strings[index]);
      if (!uuid)
        throw RowError(index, "the id " + quote_text(ids.strings[index]) + " is not a UUID");
      storage[index] = *uuid;
      ids.strings[index] = {storage[index].data(), sizeof(Uuid)};
    }
    ids.type.kind = CellKind::uuid;
  }

  void decode_block(const BlockLocation& location, const RecordProjection& projection,
                    DecodedRecords& decoded) {
    const Schema& schema = projection.schema;
    std::vector<std::string_view>& records = decoded.records;
    read_records(location, schema, decoded);
    try {
      for (const auto& [column, predicate] : projection.predicates) {
        decode_record_column(schema, records, column, decoded.operands);
        evaluate_predicate(predicate, decoded.operands, decoded.is_rejected);
        std::size_t kept_count = 0;
        for (std::size_t index = 0; index < records.size(); ++index) {
          if (decoded.is_rejected[index] == 0) records[kept_count++] = records[index];
        }
        records.resize(kept_count);
      }
      for (std::size_t role = 0; role < projection.ids.size(); ++role) {
        const std::size_t column = projection.ids[role];
        decoded.sides.assign(1, static_cast<Side>(role));
        if (projection.side) {
          decode_record_column(schema, records, *projection.side, decoded.operands);
          parse_sides(decoded.operands, decoded.sides);
        }
        decode_record_column(schema, records, column, decoded.ids[role]);
        if (meta_.ids.type == IdType::uuid) parse_uuid_column(decoded.ids[role], decoded.uuids);
        id_encoder_->encode_ids(decoded.ids[role], schema.columns()[column].name, decoded.sides);
      }
    } catch (const RowError& error) {
      throw InputError(location.path + ": " + error.what());
    }
  }

  Array<double> decode_weights(const std::string& path, const RecordProjection& projection,
                               DecodedRecords& decoded) const {
    DecodedColumn& values = decoded.operands;
    decode_record_column(projection.schema, decoded.records, *projection.weight, values);
    Array<double> weights(values.size);
    for (std::size_t index = 0; index < values.size; ++index) {
      if (values.is_null(index) || values.type.kind == CellKind::string) {
        throw InputError(path + ": a weight is null or not a number");
      }
      weights[index] = values.get_real(index);
      if (options_.weights == WeightUse::non_negative && !(weights[index] >= 0)) {
        throw InputError(
            fmt::format("{}: the weight {} is negative or not a number", path, weights[index]));
      }
    }
    return weights;
  }

  static StringTable encode_kept_fields(const RecordProjection& projection,
                                        std::span<const std::string_view> records) {
    if (projection.kept_columns.empty()) return {};
    StringTableBuilder fields;
    std::vector<FieldValue> values(projection.kept_columns.size());
    for (const std::string_view record : records) {
      std::ranges::transform(projection.kept_columns, values.begin(), [&](std::size_t column) {
        return projection.schema.field(record, column);
      });
      projection.kept_schema.append_record(values, fields.bytes());
      fields.end_string();
    }
    return fields.take();
  }

  ReadOptions options_;
  RankContext& context_;
  GraphBufferMeta meta_;
  /// Indexed by thread.
  std::vector<DecodedRecords> scratch_;
  std::optional<IdEncoder> id_encoder_;
  EdgeShard shard_;
};

}  // namespace

bool is_graphbuffer(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path + "/.meta", absent) &&
         std::filesystem::is_directory(path + "/edge", absent);
}

EdgeShard read_graphbuffer(const ReadOptions& options, RankContext& context) {
  return GraphBufferReader(options, context).read_shard();
}

}  // namespace hubwire
