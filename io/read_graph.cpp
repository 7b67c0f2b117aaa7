#include "io/read_graph.hpp"

#include <filesystem>

#include "io/graphbuffer/graphbuffer.hpp"
#include "io/merge_vertices.hpp"
#include "io/table/file_source.hpp"
#include "io/table/read_table.hpp"
#include "io/text/read_text.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

enum class InputKind : std::uint8_t { text, graphbuffer, table };

// A GraphBuffer that has lost its .meta should be reported as that, and not read as text.
bool has_graphbuffer_layout(const std::string& path) {
  std::error_code absent;
  const auto has_directory = [&](const char* name) {
    return std::filesystem::is_directory(path + name, absent);
  };
  return is_graphbuffer(path) || (has_directory("/vertex") && has_directory("/edge"));
}

InputKind detect_input_kind(const std::string& address, const std::string& format,
                            Communicator& comm) {
  InputKind kind = InputKind::text;
  if (comm.rank() == 0 && !address.empty()) {
    if (format == "graphbuffer" || has_graphbuffer_layout(address)) {
      kind = InputKind::graphbuffer;
    } else if (format == "parquet" || format == "arrow" ||
               (format.empty() && is_table_file_address(address))) {
      kind = InputKind::table;
    }
  }
  return all_max(comm, kind);
}

EdgeShard read_edge_table_files(const ReadOptions& options, RankContext& context) {
  std::vector<RowPredicate> predicates(options.where.size());
  std::ranges::transform(options.where, predicates.begin(), parse_row_predicate);
  const bool are_columns_explicit = !options.columns.empty() &&
                                    std::ranges::count(options.columns, "") == 0 &&
                                    !options.keep_fields;
  const auto source = open_file_source(options.address, predicates, are_columns_explicit, context);
  return read_edge_table(*source, options, context);
}

}  // namespace

EdgeShard read_graph(const ReadOptions& options, RankContext& context) {
  const InputKind kind = detect_input_kind(options.address, options.format, context.comm);
  if (kind == InputKind::graphbuffer) return read_graphbuffer(options, context);
  const bool has_vertex_table =
      detect_input_kind(options.vertices_file, "", context.comm) == InputKind::table;
  ReadOptions edge_options = options;
  if (has_vertex_table) edge_options.vertices_file.clear();
  EdgeShard shard = kind == InputKind::table ? read_edge_table_files(options, context)
                                             : read_text_graph(edge_options, context);
  if (has_vertex_table) {
    const auto source = open_file_source(options.vertices_file, {}, !options.keep_fields, context);
    merge_vertex_shard(read_vertex_table(*source, options, shard.description.ids, context), shard,
                       context);
  } else if (kind == InputKind::table && !options.vertices_file.empty()) {
    ReadOptions vertex_options = options;
    if (shard.description.ids.type == IdType::string) vertex_options.ids = IdKind::name;
    merge_vertex_shard(read_text_vertices(vertex_options, context), shard, context);
  }
  return shard;
}

}  // namespace hubwire
