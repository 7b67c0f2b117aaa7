#include <fmt/format.h>

#include <optional>
#include <set>

#include "io/block_writer.hpp"
#include "io/graphbuffer/graphbuffer.hpp"
#include "io/graphbuffer/meta.hpp"
#include "io/output_file.hpp"
#include "io/shard_table.hpp"
#include "io/staged_directory.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kMaxBlockRecords = 65536;

std::string format_part_name(int rank) { return fmt::format("part-{:05}", rank); }

// Writes this rank's rows to `file`, and returns the table of all ranks' parts on rank 0.
RecordTable write_part(const ShardTable& rows, OutputFile& file, RankContext& context) {
  std::vector<RecordBlock> blocks(rows.get_block_count());
  const auto encode = [&](std::size_t block, std::string& bytes) {
    bytes.clear();
    std::uint64_t record_count = 0;
    rows.for_each_row(block, [&](std::span<const FieldValue> row) {
      rows.get_schema().append_record(row, bytes);
      ++record_count;
    });
    if (bytes.size() > GraphBufferMeta::kMaxBlockBytes) {
      throw InputError("the ids of one GraphBuffer block exceed 2 GiB");
    }
    blocks[block] = RecordBlock::from_bytes(record_count, bytes);
  };
  Communicator single_rank_comm;
  RankContext rank_context{context.pool, single_rank_comm, context.progress};
  BlockWriter(&file, rank_context).write_blocks(blocks.size(), encode);

  RecordTable table{.schema = rows.get_schema()};
  const auto to_rank_0 = [&](int peer) {
    return std::span<const RecordBlock>(blocks).first(peer == 0 ? blocks.size() : 0);
  };
  for (std::vector<RecordBlock>& part : all_to_all<RecordBlock>(context.comm, to_rank_0)) {
    table.parts.push_back(
        {format_part_name(static_cast<int>(table.parts.size())), std::move(part)});
  }
  return table;
}

/// The relative paths of the parts that .meta lists; nothing if it is corrupt.
std::optional<std::set<std::string>> list_part_paths(const std::string& directory) {
  try {
    const GraphBufferMeta meta = GraphBufferMeta::from_json(read_meta_file(directory), directory);
    std::set<std::string> paths;
    for (const RecordPart& part : meta.vertex.parts) paths.insert("vertex/" + part.file);
    for (const RecordPart& part : meta.edge.parts) paths.insert("edge/" + part.file);
    return paths;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

void validate_graphbuffer_destination(const std::string& directory) {
  const bool is_replaceable = is_graphbuffer(directory);
  const auto part_paths = is_replaceable ? list_part_paths(directory) : std::nullopt;
  validate_directory_destination(directory, "a GraphBuffer", [&](const std::string& entry) {
    if (!is_replaceable || entry == ".meta" || entry == "vertex/" || entry == "edge/")
      return is_replaceable;
    const std::size_t slash = entry.find('/');
    return part_paths
               ? part_paths->contains(entry)
               : slash != std::string::npos && is_part_file_name(entry.substr(slash + 1), "");
  });
}

void write_graphbuffer(const EdgeShard& shard, const std::string& directory, RankContext& context) {
  Communicator& comm = context.comm;
  if (comm.rank() == 0) validate_graphbuffer_destination(directory);
  StagedDirectory staged(directory, comm, {"vertex", "edge"});
  OutputFile& vertex_file = staged.create_file("vertex/" + format_part_name(comm.rank()));
  OutputFile& edge_file = staged.create_file("edge/" + format_part_name(comm.rank()));
  const ShardTable vertices(shard, ShardTable::Of::vertices, kMaxBlockRecords);
  const ShardTable edges(shard, ShardTable::Of::edges, kMaxBlockRecords);
  GraphBufferMeta meta{.directed = shard.description.directed,
                       .ids = shard.description.ids,
                       .vertex = write_part(vertices, vertex_file, context),
                       .edge = write_part(edges, edge_file, context)};
  if (edges.get_weight_column())
    meta.weight = edges.get_schema().columns()[*edges.get_weight_column()].name;
  if (comm.rank() == 0) staged.create_file(".meta").write(meta.to_json());
  staged.commit();
}

}  // namespace hubwire
