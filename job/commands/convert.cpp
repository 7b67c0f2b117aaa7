#include "job/commands/convert.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>

#include "io/graphbuffer/graphbuffer.hpp"
#include "io/write_shard.hpp"
#include "job/input_size.hpp"
#include "job/path_conflicts.hpp"
#include "job/progress_bar.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

/// The input's assumptions and the record count, as phrases for the summary line.
std::vector<std::string> describe_converted_shard(const EdgeShard& shard, Communicator& comm) {
  std::uint64_t record_count = 0;
  for (const EdgeChunk& chunk : shard.chunks) record_count += chunk.size();
  std::vector<std::string> phrases = shard.description.assumptions;
  phrases.push_back(fmt::format("{} edge records written", all_reduce(comm, record_count)));
  return phrases;
}

std::vector<std::string> convert_to_table(const ConvertOptions& options, FileFormat format,
                                          RankContext& context) {
  TableWriter edges(options.output, format, context);
  std::optional<TableWriter> vertices;
  if (!options.vertices_output.empty()) {
    vertices.emplace(options.vertices_output,
                     select_table_format("--output-vertices", options.vertices_output), context);
  }
  const EdgeShard shard = read_graph(options.read, context);
  write_edge_table(shard, edges, context);
  edges.finish();
  if (vertices) {
    write_vertex_table(shard, *vertices, context);
    vertices->commit();
  }
  edges.commit();

  std::vector<std::string> phrases = describe_converted_shard(shard, context.comm);
  phrases.push_back(edges.describe_formula_guards());
  if (vertices) phrases.push_back(vertices->describe_formula_guards());
  std::erase(phrases, "");
  if (!shard.description.directed && format != FileFormat::edge_list) {
    phrases.emplace_back("read the copy with --undirected");
  }
  if (shard.description.ids.is_bipartite) phrases.emplace_back("read the copy with --bipartite");
  if (all_max(context.comm, !shard.declared.empty()) && !vertices) {
    phrases.emplace_back("vertices without edges need --output-vertices");
  }
  return phrases;
}

std::vector<std::string> convert_to_graphbuffer(const ConvertOptions& options,
                                                RankContext& context) {
  if (!options.vertices_output.empty()) {
    throw InputError("--output-vertices is for edge lists; a GraphBuffer holds its vertices");
  }
  if (context.comm.rank() == 0) validate_graphbuffer_destination(options.output);
  const EdgeShard shard = read_graph(options.read, context);
  write_graphbuffer(shard, options.output, context);
  return describe_converted_shard(shard, context.comm);
}

}  // namespace

void convert_graph(ConvertOptions options) {
  options.read.weights = WeightUse::keep;
  options.read.keep_fields = true;
  const FileFormat format =
      select_output_format("OUT", options.output,
                           {FileFormat::edge_list, FileFormat::tsv, FileFormat::csv,
                            FileFormat::jsonl, FileFormat::parquet, FileFormat::arrow,
                            FileFormat::parquet_directory, FileFormat::graphbuffer});
  run_job(adapt_launch_to_input(options.launch, {options.read}), [&](RankContext& context) {
    if (context.comm.rank() == 0) {
      validate_output_paths(
          {{"GRAPH", options.read.address}, {"--vertices", options.read.vertices_file}},
          {{"OUT", options.output}, {"--output-vertices", options.vertices_output}});
    }
    const bool is_verbose = context.comm.rank() == 0 && !options.quiet;
    ProgressBar progress_bar(context.progress, is_verbose && options.output != "-");
    const std::vector<std::string> phrases = format == FileFormat::graphbuffer
                                                 ? convert_to_graphbuffer(options, context)
                                                 : convert_to_table(options, format, context);
    progress_bar.stop();
    if (is_verbose) fmt::print(stderr, "hubwire: {}\n", fmt::join(phrases, "; "));
  });
}

}  // namespace hubwire
