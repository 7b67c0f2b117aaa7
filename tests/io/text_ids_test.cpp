// Id types, missing ids and bipartite graphs in text.

#include <tuple>

#include "text_fixture.hpp"

namespace hubwire {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

using TextIds = TextReading;

constexpr std::string_view kFirstUuid = "123e4567-e89b-12d3-a456-426614174000";
constexpr std::string_view kSecondUuid = "ffffffff-0000-4000-8000-00000000000a";

TEST_F(TextIds, TypeIsTheMostSpecificThatPreservesEveryId) {
  const std::vector<std::tuple<std::string, std::string, IdType>> cases = {
      {"0", "18446744073709551615", IdType::integer},
      {"9223372036854775807", "-9223372036854775808", IdType::int64},
      {"-1", "-9223372036854775808", IdType::int64},
      {"-1", "9223372036854775807", IdType::int64},
      {"-1", "9223372036854775808", IdType::string},
      {"9223372036854775808", "-1", IdType::string},
      {"-1", "-9223372036854775809", IdType::string},
      {"-1", "-0", IdType::string},
      {"-1", "-07", IdType::string},
      {"7", "007", IdType::string},
      {"7", "+1", IdType::string},
      {"7", "18446744073709551616", IdType::string},
      {"7", "é", IdType::string},
      {std::string(kFirstUuid), std::string(kSecondUuid), IdType::uuid},
      {std::string(kFirstUuid), "123E4567-E89B-12D3-A456-426614174000", IdType::string},
      {std::string(kFirstUuid), "-7", IdType::string},
      {"7", std::string(kFirstUuid), IdType::string},
  };
  options.header = false;
  for (const auto& [first, second, type] : cases) {
    SCOPED_TRACE(fmt::format("{} and {}", first, second));
    // In one block, in two blocks, and on two ranks.
    const std::string first_row = fmt::format("{0} {0}\n", first);
    const std::string second_row = fmt::format("{0} {0}\n", second);
    write_file("parts/1", first_row + first_row);
    write_file("parts/2", second_row + second_row);
    write_file("joined", fmt::format("{0}{0}{1}{1}", first_row, second_row));
    for (const auto& [path, rank_count] : {std::pair("joined", 1), {"parts", 1}, {"parts", 2}}) {
      options.address = path;
      const DecodedGraph graph = read_decoded(options, rank_count);
      EXPECT_EQ(graph.description.ids.type, type) << path;
      EXPECT_THAT(graph.edges,
                  ElementsAre(fmt::format("{0}>{0}", first), fmt::format("{0}>{0}", first),
                              fmt::format("{0}>{0}", second), fmt::format("{0}>{0}", second)));
    }
  }
}

TEST_F(TextIds, IdsOptionOverridesTheType) {
  options.ids = IdKind::name;
  EXPECT_EQ(read_text("0 -1\n").description.ids.type, IdType::string);
  expect_edges({{"1 NULL\n1e+05 \\N\n", "1>NULL 1e+05>\\N"}});
  options.ids = IdKind::integer;
  expect_edges({{"1.0 -2.000000000000000000e+00\n", "1>-2"}});
  expect_errors({{"1 2\n3 x\n", "g.txt:2: 'x' is not an integer id"},
                 {"1 2.5\n", "'2.5' is not an integer id"},
                 {"1 007\n", "'007' is not an integer id"}});
}

TEST_F(TextIds, ScientificNotationIsAnIntegerOnlyIfExact) {
  expect_edges(
      {{"99999 1e+05\n1.1e+07 5\n", "99999>100000 11000000>5"}, {"a 1e+05\nb a\n", "a>1e+05 b>a"}});
  expect_errors({{"from,to\n1,2\n1.23457E+11,2\n", "g.txt:3: the id '1.23457E+11' was rounded"}});
}

TEST_F(TextIds, MissingIdIsAnErrorUnlessDropped) {
  const std::string text = "from,to\n1,2\n3,NA\n,4\nNaN,5\n6,7\n";
  expect_errors({{text, "g.txt:3: the id 'NA' marks a missing value"},
                 {"from,to\na,\\N\n", "--drop-missing"},
                 {"from,to\n" + std::string(kFirstUuid) + ",NULL\n", "g.txt:2: the id 'NULL'"}});
  expect_edges(
      {{"from,to\nUS,NA\nNA,DE\n", "US>NA NA>DE"}, {"from,to\n1,NA\n2,US\n", "1>NA 2>US"}});
  options.drop_missing = true;
  expect_edges({{text, "1>2 6>7"},
                {"1 2\n3 4\n5\n", "1>2 3>4"},
                {"from,to\nUS,NA\nDE,\nFR,US\n", "US>NA FR>US"}});
  const DecodedGraph graph = read_text(text);
  EXPECT_EQ(graph.description.ids.type, IdType::integer);
  EXPECT_THAT(graph.description.assumptions, Contains("3 rows with a missing id dropped"));
}

TEST_F(TextIds, BipartiteKeysCarryTheirSide) {
  options.bipartite = true;
  const std::string uuid(kFirstUuid);
  expect_edges({{"1 1\n-2 1\n", "s1>t1 s-2>t1"},
                {"a a\nb a\n", "sa>ta sb>ta"},
                {uuid + " " + uuid + "\n", "s" + uuid + ">t" + uuid},
                {"% bip unweighted\n1 1\n", "s1>t1"}});
  options.vertices_file = write_file("v.csv", "id,side\n1,target\nx,source\n");
  DecodedGraph graph = read_text("1 1\n");
  EXPECT_THAT(graph.edges, ElementsAre("s1>t1"));
  EXPECT_THAT(graph.vertices, ElementsAre("t1", "sx"));
  options.vertices_file.clear();
  const std::string matrix = "%%MatrixMarket matrix coordinate pattern general\n1 2 1\n";
  graph = read_text(matrix + "1 2\n");
  EXPECT_THAT(graph.edges, ElementsAre("s1>t2"));
  EXPECT_THAT(graph.vertices, ElementsAre("s1", "t1", "t2"));
  expect_errors({{matrix + "2 1\n", "'2' is not one of the declared vertices, 1 to 1"}});
}

}  // namespace
}  // namespace hubwire
