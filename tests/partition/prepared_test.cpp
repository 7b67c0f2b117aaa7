#include "partition/prepared/prepared.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "graph/storage/stored_views.hpp"
#include "io/graphbuffer/record.hpp"
#include "io/output_file.hpp"
#include "tests/partition/graphs.hpp"

namespace hubwire {
namespace {

class Prepared : public ::testing::Test {
 protected:
  ~Prepared() override { std::filesystem::remove_all(directory_); }

  /// A ring in which an edge's weight and column are its source, and a vertex's column is its id.
  void store_ring(int rank_count) {
    run_on_ranks(rank_count, 1, [&](RankContext& context) {
      TestEdges ring;
      for (std::uint32_t i = 0; i < kVertexCount; ++i) ring.push_back({i, (i + 1) % kVertexCount});
      EdgeShard shard = make_test_shard(ring, context.comm);
      shard.description = {
          .weighted = true, .vertex_schema = schema_.encode(), .edge_schema = schema_.encode()};
      std::vector<std::uint64_t> sources;
      for (EdgeChunk& chunk : shard.chunks) {
        chunk.weights = Array<double>(chunk.size());
        for (std::size_t i = 0; i < chunk.size(); ++i) {
          chunk.weights[i] = sources.emplace_back(chunk.narrow[i].source);
        }
        chunk.fields = StringTable::collect(
            chunk.size(), [&](std::size_t i) { return encode_record(chunk.narrow[i].source); });
      }
      shard.declared = Array<std::uint64_t>::copy_of(sources);
      shard.declared_fields = StringTable::collect(
          sources.size(), [&](std::size_t i) { return encode_record(sources[i]); });
      PlacedFragment placed = place_graph(std::move(shard), {Placement::hash}, context);
      Graph graph(std::move(placed.fragment));
      graph.get_tiles(false, context);
      write_prepared(graph, true, placed.placement, placed.record, directory_, context);
    });
  }

  void expect_ring(const Fragment& fragment, Communicator& comm) const {
    const GlobalId first = fragment.dictionary.distribution.start(comm.rank());
    ASSERT_EQ(fragment.dictionary.fields.size(),
              fragment.dictionary.distribution.size(comm.rank()));
    for (std::size_t i = 0; i < fragment.dictionary.fields.size(); ++i) {
      EXPECT_EQ(fragment.dictionary.fields[i], encode_record(first + i));
    }
    std::uint32_t edge_count = 0;
    for (const EdgeChunk& chunk : fragment.records) {
      for (std::size_t i = 0; i < chunk.size(); ++i) {
        const GlobalId source = fragment.global_ids[chunk.narrow[i].source];
        EXPECT_EQ(fragment.global_ids[chunk.narrow[i].target], (source + 1) % kVertexCount);
        EXPECT_EQ(chunk.weights[i], source);
        EXPECT_EQ(chunk.fields[i], encode_record(source));
        edge_count += chunk.narrow[i].source < fragment.owned_count ? 1 : 0;
      }
    }
    EXPECT_EQ(all_reduce(comm, edge_count), kVertexCount);
  }

  std::string encode_record(std::uint64_t number) const {
    std::string record;
    schema_.append_record(std::array<FieldValue, 1>{number}, record);
    return record;
  }

  static constexpr std::uint32_t kVertexCount = 50;
  const Schema schema_{{{"number", FieldType::uint64}}};
  const std::string directory_ = make_staging_path(::testing::TempDir() + "/graph");
  const ReadOptions read_all_columns_{
      .address = directory_, .weights = WeightUse::keep, .keep_fields = true};
};

TEST_F(Prepared, KeepsWeightsAndColumnsAtAnyRankCount) {
  store_ring(2);
  run_on_ranks(2, 1, [&](RankContext& context) {
    expect_ring(PreparedGraph(read_all_columns_, context.pool).map_part(false, context).fragment(),
                context.comm);
  });
  for (const int rank_count : {1, 3}) {
    run_on_ranks(rank_count, 2, [&](RankContext& context) {
      const PreparedGraph prepared(read_all_columns_, context.pool);
      const auto convert = [&](const ConversionOrder&) { return prepared.read_unplaced(context); };
      expect_ring(place_graph(read_all_columns_, convert, {}, context).fragment, context.comm);
    });
  }
}

TEST_F(Prepared, IgnoresViewsOfAnotherLayoutVersion) {
  store_ring(1);
  ThreadPool pool(1);
  const SectionFile current(get_part_path(directory_, 0));
  OutputFile file(directory_ + "/other");
  SectionWriter writer(file, pool);
  for (const std::string& name : current.list_sections()) {
    std::string bytes = current.read_text(name);
    if (name == "layouts/figures/version") ++bytes[0];
    writer.write_array(name, bytes);
  }
  writer.finish();
  file.commit();
  const SectionFile other(directory_ + "/other");

  const std::string name = get_stored_view_name(kStoredTiles, 0);
  Tiles tiles;
  EXPECT_FALSE(read_stored_statistics(other, pool).counts);
  EXPECT_FALSE(map_stored_view(other, name, tiles, pool));
  ASSERT_TRUE(map_stored_view(current, name, tiles, pool));
  EXPECT_EQ(tiles.arc_count, kVertexCount);
}

TEST(StoredSample, Version1KeepsEdgeAndVertexColumns) {
  const auto directory =
      std::filesystem::path(__FILE__).parent_path() / "../cli/stored/prepared-1-columns";
  run_on_ranks(1, 1, [&](RankContext& context) {
    const PreparedGraph prepared({.address = directory, .keep_fields = true}, context.pool);
    const Graph graph = prepared.map_part(false, context);
    const Fragment& fragment = graph.fragment();
    const Schema edge_schema = Schema::decode(fragment.description.edge_schema);
    EXPECT_EQ(edge_schema.field(fragment.records[0].fields[2], 2),
              FieldValue(std::string_view("café")));
    const Schema vertex_schema = Schema::decode(fragment.description.vertex_schema);
    EXPECT_EQ(vertex_schema.field(fragment.dictionary.fields[4], 0), FieldValue(std::int64_t{58}));
  });
}

}  // namespace
}  // namespace hubwire
