// Every id type is numbered in its own order, and survives a prepared graph.

#include <gtest/gtest.h>

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "io/edge_chunks.hpp"
#include "partition/prepared/prepared.hpp"
#include "tests/partition/graphs.hpp"

namespace hubwire {
namespace {

struct IdTypeCase {
  IdSchema schema;
  /// In ascending order. In a bipartite graph, all are on the source side.
  std::vector<std::string> ids;
  int format_version;
};

/// A path through the ids, whose edges are assigned round-robin.
EdgeShard make_path_shard(const IdTypeCase& test, const Communicator& comm) {
  EdgeShard shard{.description = {.ids = test.schema}};
  std::vector<std::uint64_t> endpoints;
  std::vector<std::string> names;
  for (std::size_t edge = comm.rank(); edge + 1 < test.ids.size(); edge += comm.size()) {
    for (const std::size_t vertex : {edge + 1, edge}) {
      const VertexKey key = parse_external_id(test.ids[vertex], test.schema, Side::source).value();
      if (test.schema.has_string_keys()) names.push_back(std::get<std::string>(key));
      endpoints.push_back(names.empty() ? std::get<std::uint64_t>(key) : names.size() - 1);
    }
  }
  shard.chunks.push_back(make_edge_chunk(endpoints, {}));
  shard.names = StringTable::collect(names.size(), [&](std::size_t i) { return names[i]; });
  return shard;
}

void expect_path(const Fragment& fragment, const IdTypeCase& test, RankContext& context) {
  EXPECT_EQ(fragment.description.ids, test.schema);
  std::vector<GlobalId> vertices(test.ids.size());
  std::iota(vertices.begin(), vertices.end(), 0);
  EXPECT_EQ(fragment.dictionary.find(test.ids, test.schema, Side::source, context), vertices);
  const VertexIds keys = fragment.dictionary.gather_keys(vertices, context);
  for (const GlobalId vertex : vertices) {
    EXPECT_EQ(format_external_id(keys, vertex, test.schema), test.ids[vertex]);
  }
  EXPECT_EQ(fragment.total_record_count, test.ids.size() - 1);
  for (const EdgeChunk& chunk : fragment.records) {
    for (const auto [source, target] : chunk.narrow) {
      EXPECT_EQ(fragment.global_ids[source], fragment.global_ids[target] + 1);
    }
  }
}

int read_format_version(const std::string& path) {
  std::ifstream file(path);
  return file.seekg(8).get();
}

TEST(IdTypes, KeepOrderAndTypeThroughPreparedGraph) {
  const std::vector<IdTypeCase> tests = {
      {{IdType::integer}, {"0", "9", "10", "18446744073709551615"}, 1},
      {{IdType::string}, {"10", "9", "a", "é"}, 1},
      {{IdType::int64}, {"-9223372036854775808", "-10", "-9", "0", "5", "9223372036854775807"}, 2},
      {{IdType::int64}, {"-2", "-1", "0", "1"}, 2},
      {{IdType::int64, true}, {"-300", "-1", "2", "256"}, 2},
      {{IdType::uuid},
       {"00000000-0000-0000-0000-000000000000", "00000000-0000-0000-0000-0000000000ff",
        "7fffffff-0000-4000-8000-000000000001", "80000000-0000-4000-8000-000000000001"},
       2}};
  const ReadOptions read{.address = ::testing::TempDir() + "/id-types-" + std::to_string(getpid())};
  for (const int rank_count : {1, 3}) {
    run_on_ranks(rank_count, 1, [&](RankContext& context) {
      for (const IdTypeCase& test : tests) {
        PlacedFragment placed = place_graph(make_path_shard(test, context.comm), {}, context);
        Graph graph(std::move(placed.fragment));
        expect_path(graph.fragment(), test, context);
        write_prepared(graph, false, placed.placement, placed.record, read.address, context);
        EXPECT_EQ(read_format_version(read.address + kManifestFile), test.format_version);
        const PreparedGraph prepared(read, context.pool);
        expect_path(prepared.map_part(false, context).fragment(), test, context);
        const auto convert = [&](const ConversionOrder&) {
          return prepared.read_unplaced(context);
        };
        expect_path(place_graph(read, convert, {Placement::hash}, context).fragment, test, context);
      }
    });
  }
  std::filesystem::remove_all(read.address);
}

}  // namespace
}  // namespace hubwire
