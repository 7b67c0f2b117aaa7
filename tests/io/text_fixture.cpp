#include "text_fixture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "io/edge_chunks.hpp"
#include "platform/error.hpp"

namespace hubwire {

DecodedGraph read_decoded(const ReadOptions& options, int rank_count) {
  std::vector<EdgeShard> shards(rank_count);
  run_with_ranks(rank_count, [&](RankContext& context) {
    shards[context.comm.rank()] = read_graph(options, context);
  });
  DecodedGraph graph{.description = shards[0].description};
  const IdSchema schema = graph.description.ids;
  for (EdgeShard& shard : shards) {
    EXPECT_EQ(shard.description.ids, schema);
    EXPECT_EQ(shard.description.directed, graph.description.directed);
    EXPECT_EQ(shard.description.assumptions, graph.description.assumptions);
    const VertexIds names = std::move(shard.names);
    const auto format_id = [&](std::uint64_t id) {
      if (!schema.has_string_keys()) return format_word_key(id, schema.type);
      const char* side = std::get<StringTable>(names)[id][0] == 0 ? "s" : "t";
      return (schema.is_bipartite ? side : "") + format_external_id(names, id, schema);
    };
    for (const std::uint64_t id : shard.declared) graph.vertices.push_back(format_id(id));
    for (const EdgeChunk& chunk : shard.chunks) {
      for (std::size_t index = 0; index < chunk.size(); ++index) {
        const Edge<std::uint64_t> edge = get_edge(chunk, index);
        graph.edges.push_back(format_id(edge.source) + ">" + format_id(edge.target));
        if (graph.description.weighted)
          graph.edges.back() += fmt::format("={}", chunk.weights[index]);
      }
    }
  }
  return graph;
}

DecodedGraph TextReading::read_text(std::string_view text, const char* file_name) {
  options.address = write_file(file_name, text);
  return read_decoded(options);
}

void TextReading::expect_edges(std::initializer_list<TextCase> cases) {
  for (const TextCase& test : cases) {
    try {
      const DecodedGraph graph = read_text(test.text, test.file_name);
      EXPECT_EQ(fmt::to_string(fmt::join(graph.edges, " ")), test.expected) << test.text;
    } catch (const InputError& error) {
      ADD_FAILURE() << error.what() << "\n" << test.text;
    }
  }
}

void TextReading::expect_errors(std::initializer_list<TextCase> cases) {
  for (const TextCase& test : cases) {
    options.address = write_file(test.file_name, test.text);
    EXPECT_THAT(get_read_error(options), ::testing::HasSubstr(test.expected))
        << test.text.substr(0, 200);
  }
}

}  // namespace hubwire
