#include "io/table_writer.hpp"

#include <sys/stat.h>

#include <cmath>
#include <numeric>
#include <random>
#include <sstream>
#include <thread>

#include "fixture.hpp"
#include "io/table/arrow_export.hpp"
#include "io/table/read_table.hpp"
#include "tests/support/result_tables.hpp"

namespace hubwire {
namespace {

class TableWriterTest : public InTempDirectory {
 protected:
  using MakeBatch = std::function<ResultTable(int batch, int rank)>;

  static void write_batches(const std::string& path, int batch_count, int rank_count,
                            const MakeBatch& make_batch) {
    run_with_ranks(rank_count, [&](RankContext& context) {
      TableWriter writer(path, select_table_format("--output", path), context);
      for (int batch = 0; batch < batch_count; ++batch)
        writer.write(make_batch(batch, context.comm.rank()));
      writer.commit();
    });
  }

  static std::string format_table(const std::string& path,
                                  const std::function<ResultTable()>& make_table) {
    write_batches(path, 1, 1, [&](int, int) { return make_table(); });
    return read_file_contents(path);
  }
};

TEST_F(TableWriterTest, RowsAreOrderedByBatchAndRankAndDoublesRoundTrip) {
  constexpr std::uint64_t kRowCount = 10'000;
  const auto get_value = [](std::uint64_t id) {
    return std::ldexp(1.0 / (id + 1), id % 600 - 300.0);
  };
  const auto make_batch = [&](int batch, int rank) {
    std::vector<std::uint64_t> ids(rank == 1 ? 0 : kRowCount);
    std::vector<double> values(ids.size());
    std::iota(ids.begin(), ids.end(), (2 * batch + rank / 2) * kRowCount);
    std::ranges::transform(ids, values.begin(), get_value);
    return make_test_table(make_test_column("vertex", ids), make_test_column("value", values));
  };
  // All ranks write the regular file, and only rank 0 the pipe.
  write_batches("file", 2, 3, make_batch);
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  const std::jthread writer([&] { write_batches("pipe", 2, 3, make_batch); });
  EXPECT_TRUE(read_file_contents("pipe") == read_file_contents("file"));

  std::istringstream text(read_file_contents("file").substr(std::size("vertex\tvalue")));
  std::uint64_t row_count = 0;
  std::uint64_t id = 0;
  for (double value = 0; text >> id >> value; ++row_count) {
    ASSERT_EQ(id, row_count);
    ASSERT_EQ(value, get_value(id));
  }
  EXPECT_EQ(row_count, 4 * kRowCount);
}

TEST_F(TableWriterTest, FormatsExtremeNumbersInfinityAndNull) {
  const auto make_table = [] {
    ResultTable table =
        make_test_table(make_test_column<std::int64_t>("a", {INT64_MIN, 2}),
                        make_test_column<double>("b", {1e5, HUGE_VAL}),
                        make_test_column<std::uint64_t>("c", {0, ResultColumn::kInfinite}),
                        make_test_column<double>("d", {-2.2250738585072014e-308, 0}));
    table.columns[2].can_be_infinite = true;
    table.columns[3].validity = Bitmap(2);
    table.columns[3].validity.set(0);
    return table;
  };
  EXPECT_EQ(format_table("out.csv", make_table),
            "a,b,c,d\n-9223372036854775808,100000,0,-2.2250738585072014e-308\n2,inf,inf,\n");
  EXPECT_EQ(format_table("out.jsonl", make_table),
            "{\"a\":-9223372036854775808,\"b\":100000,\"c\":0,\"d\":-2.2250738585072014e-308}\n"
            "{\"a\":2,\"b\":null,\"c\":null,\"d\":null}\n");
}

TEST_F(TableWriterTest, QuotesSeparatorsAndGuardsFormulas) {
  const auto make_table = [] {
    return make_test_table(make_test_column("vertex", {"=1+1", "a,\"b\"", "c\td", "-5"}),
                           make_test_column("value", {"@x", "x;=y", "x", "-x"}));
  };
  EXPECT_EQ(format_table("out.csv", make_table),
            "vertex,value\n'=1+1,'@x\n\"a,\"\"b\"\"\",\"x;=y\"\n\"c\td\",x\n-5,'-x\n");
  EXPECT_EQ(format_table("out.tsv", make_table),
            "vertex\tvalue\n=1+1\t@x\n\"a,\"\"b\"\"\"\tx;=y\n\"c\td\"\tx\n-5\t-x\n");
}

TEST_F(TableWriterTest, RandomBatchesRoundTripThroughTypedFormats) {
  std::mt19937_64 rng(1);
  std::vector<std::string> expected_edges;
  std::vector<std::vector<std::string>> sources(6);
  std::vector<std::vector<std::string>> targets(sources.size());
  for (std::size_t shard = 0; shard < sources.size(); ++shard) {
    for (std::size_t count = shard == 0 ? 0 : rng() % 300; count > 0; --count) {
      sources[shard].push_back("s" + std::string(rng() % 30, 'x'));
      targets[shard].push_back("t" + std::to_string(rng()));
      expected_edges.push_back(sources[shard].back() + '>' + targets[shard].back());
    }
  }
  for (const char* path : {"out.parquet", "out.arrow", "parts/"}) {
    write_batches(path, 2, 3, [&](int batch, int rank) {
      return make_test_table(make_test_column("source", sources[3 * batch + rank]),
                             make_test_column("target", targets[3 * batch + rank]));
    });
    const std::vector<std::string> edges = read_as_text({.address = path}, 2).edges;
    EXPECT_EQ(sort_strings(edges), sort_strings(expected_edges)) << path;
    EXPECT_TRUE(path == std::string("parts/") || edges == expected_edges) << path;
  }
}

TEST(ArrowExport, StreamOutlivesTableAndConvertsToEdges) {
  ArrowArrayStream stream{};
  export_result_stream(make_test_table(make_test_column<std::int64_t>("source", {-1, 2, 3}),
                                       make_test_column<std::int64_t>("target", {2, 3, 4}),
                                       make_test_column<double>("weight", {0.5, std::nan(""), -1})),
                       &stream);
  run_with_ranks(1, [&](RankContext& context) {
    const EdgeShard shard = read_edge_stream(&stream, {.weights = WeightUse::keep}, context);
    EXPECT_EQ(shard.description.ids.type, IdType::int64);
    ASSERT_EQ(shard.chunks.size(), 1U);
    EXPECT_EQ(static_cast<std::int64_t>(shard.chunks[0].wide[0].source), -1);
    EXPECT_EQ(shard.chunks[0].weights[0], 0.5);
    EXPECT_EQ(
        shard.description.weight_error,
        "the table: row 1, counting from 0: the weight 'nan' in column 'weight' is not a number");
  });
  EXPECT_EQ(stream.release, nullptr);
}

}  // namespace
}  // namespace hubwire
