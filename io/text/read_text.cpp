#include "io/text/read_text.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "io/formats/read_document.hpp"
#include "io/text/parse_input.hpp"
#include "platform/error.hpp"

namespace hubwire {

namespace {

/// What detecting the layout throws if weights are required, or "".
std::string find_layout_weight_error(std::string_view head, const std::string& format,
                                     const TextInput& input, ReadOptions options) {
  options.weights = WeightUse::non_negative;
  try {
    detect_graph_layout(head, format, input.get_content_name(), options);
  } catch (const std::runtime_error& error) {
    return input.get_name() + ": " + error.what();
  }
  return "";
}

}  // namespace

EdgeShard read_text_graph(const ReadOptions& options, RankContext& context) {
  TextInput input(options.address, options.encoding, context);
  ParsedInput edges{.name = input.get_name()};
  std::string format;
  std::string weight_error;
  input.inspect_head([&](std::string_view head) {
    format = detect_format(head, input.get_content_name(), options);
    if (is_document_format(format)) return;
    edges.layout = detect_graph_layout(head, format, input.get_content_name(), options);
    if (options.weights == WeightUse::keep && !edges.layout.weight) {
      weight_error = find_layout_weight_error(head, format, input, options);
    }
  });
  if ((format == "metis" || is_document_format(format)) && input.get_part_count() > 1) {
    throw InputError(edges.name + ": a graph in the format " + format + " must be one file");
  }
  if (is_document_format(format)) return read_document_graph(input, format, options, context);

  std::ranges::copy(input.get_assumptions(), std::back_inserter(edges.layout.assumptions));
  validate_declared_vertices(edges, context.comm);
  IdDictionaries dictionaries(context.pool.size(), options.ids);
  edges.blocks = parse_blocks(input, edges.layout, options, dictionaries, context.pool);
  ParsedInput vertices;
  if (!options.vertices_file.empty()) {
    vertices = parse_vertex_list(options, &edges.layout, dictionaries, context);
  }
  EdgeShard shard =
      assemble_shard(std::move(edges), std::move(vertices), dictionaries, options, context);
  shard.description.weight_error = std::move(weight_error);
  return shard;
}

EdgeShard read_text_vertices(const ReadOptions& options, RankContext& context) {
  IdDictionaries dictionaries(context.pool.size(), options.ids);
  ParsedInput vertices = parse_vertex_list(options, nullptr, dictionaries, context);
  std::vector<std::string> assumptions = vertices.layout.assumptions;
  EdgeShard shard = assemble_shard({}, std::move(vertices), dictionaries, options, context);
  shard.description.assumptions = std::move(assumptions);
  return shard;
}

std::vector<std::string> read_vertex_list(const std::string& path, const std::string& encoding) {
  ThreadPool pool(1);
  Communicator comm;
  Progress progress;
  RankContext context{pool, comm, progress};
  EdgeShard shard = read_text_vertices({.vertices_file = path, .encoding = encoding}, context);
  const IdSchema schema = shard.description.ids;
  const VertexIds names = std::move(shard.names);
  std::vector<std::string> ids;
  ids.reserve(shard.declared.size());
  for (const std::uint64_t id : shard.declared) {
    ids.push_back(schema.has_string_keys() ? format_external_id(names, id, schema)
                                           : format_word_key(id, schema.type));
  }
  return ids;
}

}  // namespace hubwire
