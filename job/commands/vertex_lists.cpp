#include "job/commands/vertex_lists.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/string_exchange.hpp"
#include "io/edge_chunks.hpp"
#include "io/printable.hpp"
#include "io/read_graph.hpp"
#include "io/table/file_source.hpp"
#include "io/table/read_table.hpp"

namespace hubwire {
namespace {

std::vector<std::string> gather_texts(const std::vector<std::string>& texts, Communicator& comm) {
  const StringTable all = exchange_strings(
      comm, [&](int) { return std::vector<std::string_view>(texts.begin(), texts.end()); });
  std::vector<std::string> gathered(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) gathered[i] = all[i];
  return gathered;
}

/// Tries `sides` in order, if the graph is bipartite.
std::vector<GlobalId> find_vertices(const std::vector<std::string>& external_ids,
                                    std::string_view role, std::initializer_list<Side> sides,
                                    const Fragment& fragment, RankContext& context) {
  std::vector<GlobalId> vertices(external_ids.size(), kNoVertex);
  for (const Side side : sides) {
    if (std::ranges::count(vertices, kNoVertex) == 0) break;
    const std::vector<GlobalId> found =
        fragment.dictionary.find(external_ids, fragment.description.ids, side, context);
    for (std::size_t i = 0; i < vertices.size(); ++i) {
      if (vertices[i] == kNoVertex) vertices[i] = found[i];
    }
  }
  if (const auto missing = std::ranges::find(vertices, kNoVertex); missing != vertices.end()) {
    throw InputError(fmt::format("{} {} is not in the graph", role,
                                 quote_text(external_ids[missing - vertices.begin()])));
  }
  return vertices;
}

VertexSet make_vertex_set(std::vector<GlobalId> vertices, const Fragment& fragment,
                          ThreadPool& pool) {
  std::ranges::sort(vertices);
  vertices.erase(std::unique(vertices.begin(), vertices.end()), vertices.end());
  return {fragment.find_owned(vertices, pool), vertices.size(), vertices};
}

}  // namespace

std::vector<std::string> read_listed_vertices(const std::string& path, std::string_view option_name,
                                              const ReadOptions& graph_options,
                                              RankContext& context) {
  // Only rank 0 reads, since the file may be a pipe.
  std::vector<std::string> listed;
  if (context.comm.rank() == 0) {
    listed = is_table_file_address(path) ? read_table_vertex_list(path)
                                         : read_vertex_list(path, graph_options.encoding);
  }
  listed = gather_texts(listed, context.comm);
  if (listed.empty()) throw InputError(fmt::format("{} {} lists no vertex", option_name, path));
  return listed;
}

std::vector<std::string> read_listed_pairs(const std::string& path,
                                           const ReadOptions& graph_options, RankContext& context) {
  EdgeShard shard = read_graph({.address = path,
                                .directed = true,
                                .bipartite = graph_options.bipartite,
                                .encoding = graph_options.encoding},
                               context);
  const IdSchema schema = shard.description.ids;
  const VertexIds names = std::move(shard.names);
  std::vector<std::string> endpoints;
  for (const EdgeChunk& chunk : shard.chunks) {
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      for (const std::uint64_t id : {get_edge(chunk, i).source, get_edge(chunk, i).target}) {
        endpoints.push_back(schema.has_string_keys() ? format_external_id(names, id, schema)
                                                     : format_word_key(id, schema.type));
      }
    }
  }
  endpoints = gather_texts(endpoints, context.comm);
  if (endpoints.empty()) throw InputError(fmt::format("--pairs {} lists no pair", path));
  return endpoints;
}

Sources resolve_vertex_lists(const Parameters& parameters, const Fragment& fragment,
                             RankContext& context) {
  Sources sources{make_vertex_set(find_vertices(parameters.sources, "source", {Side::source},
                                                fragment, context),
                                  fragment, context.pool),
                  make_vertex_set(find_vertices(parameters.targets, "target",
                                                {Side::target, Side::source}, fragment, context),
                                  fragment, context.pool)};
  // Only vertices of one side have common neighbors.
  const std::vector<GlobalId> endpoints =
      find_vertices(parameters.pairs, "--pairs vertex", {Side::source}, fragment, context);
  std::vector<std::pair<GlobalId, GlobalId>> pairs;
  for (std::size_t i = 0; i + 1 < endpoints.size(); i += 2) {
    pairs.emplace_back(endpoints[i], endpoints[i + 1]);
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  for (const auto& [source, target] : pairs) sources.pairs.push_back({source, target});
  return sources;
}

}  // namespace hubwire
