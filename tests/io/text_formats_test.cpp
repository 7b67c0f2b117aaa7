// The line-based formats other than plain tables.

#include "text_fixture.hpp"

namespace hubwire {
namespace {

using ::testing::ElementsAre;

using TextFormats = TextReading;

TEST_F(TextFormats, SnapAndKonectDeclareDirectionAndCount) {
  EXPECT_FALSE(read_text("# Undirected graph: g\n1 2\n").description.directed);
  EXPECT_TRUE(read_text("# Directed graph (each unordered pair once)\n1 2\n").description.directed);
  EXPECT_FALSE(read_text("% sym unweighted\n1 2\n").description.directed);
  expect_edges({{"% asym positive\n% 1 2 2\n1 2 5 1247658439\n", "1>2=5"},
                {"# Nodes: 2 Edges: 1\n# FromNodeId ToNodeId Sign\n1 2 -1\n2 1 1\n", "1>2 2>1"}});
  expect_errors({{"# Nodes: 3 Edges: 2\n1 2\n", "declares 2 edges but holds 1"},
                 {"% sym unweighted\n% 2 3 3\n1 2\n", "declares 2 edges but holds 1"},
                 {"% bip unweighted\n1 1\n", "--bipartite"}});
  options.format = "edgelist";
  expect_edges({{"# Nodes: 3 Edges: 2\n1 2\n", "1>2"}});
}

TEST_F(TextFormats, MatrixMarketDeclaresSymmetryAndSize) {
  const std::string banner = "%%MatrixMarket matrix coordinate ";
  const std::string symmetric = banner + "real symmetric\n% note\n4 4 2\n2 1 .5\n3 3 1\n";
  const DecodedGraph graph = read_text(symmetric);
  EXPECT_FALSE(graph.description.directed);
  EXPECT_THAT(graph.edges, ElementsAre("2>1=0.5", "3>3=1"));
  EXPECT_THAT(graph.vertices, ElementsAre("1", "2", "3", "4"));
  expect_edges({{banner + "integer skew-symmetric\n2 2 1\n2 1 3\n", "2>1=3 1>2=-3"}});
  expect_errors({{banner + "pattern general\n2 2 2\n1 2\n", "declares 2 edges but holds 1"},
                 {banner + "pattern general\n2 2 1\n1 2\n2 1\n", "declares 1 edges but holds 2"},
                 {banner + "pattern general\n2 2 1\n0 1\n", "g.txt:3: '0' is not one of"},
                 {banner + "pattern general\n2 2 1\n1 3\n", "g.txt:3: '3' is not one of"},
                 {banner + "pattern general\n0 0 1\n1 1\n", "'1' is not one of"},
                 {banner + "pattern general\n2 3 0\n", "not square"},
                 {banner + "pattern general\n999999999999 999999999999 0\n", "the limit"},
                 {"%%MatrixMarket matrix array real general\n1 1\n1\n", "coordinate"}});
  options.directed = true;
  expect_edges({{symmetric, "2>1=0.5 3>3=1 1>2=0.5"}});
}

TEST_F(TextFormats, MetisGivesOneRecordForAnEdge) {
  options.format = "metis";
  expect_edges({{"% a\n4 2\n3\n\n% b\n1 4\n3\n", "1>3 3>4"},
                {"3 1 011 2\n7 7 2 5\n8 8 1 5\n9 9\n", "1>2=5"},
                {"3 1\r\n2\r\n1", "1>2"}});
  EXPECT_THAT(read_text("3 1\n2\n1\n\n").vertices, ElementsAre("1", "2", "3"));
  expect_errors({{"3 2\n2\n1 3\n", "truncated"},
                 {"3 1\n2\n3\n\n", "at both endpoints"},
                 {"2 1 1\n2 5\n1 6\n", "at both endpoints"},
                 {"2 1 1\n2\n1 6\n", "g.txt:2: the line lacks a weight"},
                 {"2 1\n2\n1\n1\n", "g.txt:4: there are more lines"}});
  options.directed = true;
  expect_edges({{"2 1\n2\n1\n", "1>2 2>1"}});
  // Each entry becomes two records, which is the most that any text gives.
  expect_errors({{"9 8\n2 3 4 5 6 7 8 9\n", "truncated"}});
}

TEST_F(TextFormats, DimacsAndPaceDeclareDirectionAndCount) {
  expect_edges({{"c a\np sp 3 2\nc b\na 1 2 7\na  2 3 8\n", "1>2=7 2>3=8"},
                {"p edge 2 1\ne 1 2\n", "1>2"},
                {"p tw 3 1\nc a\n1 3\n", "1>3"}});
  EXPECT_TRUE(read_text("p sp 2 1\na 1 2 7\n").description.directed);
  EXPECT_FALSE(read_text("p tw 2 1\n1 2\n").description.directed);
  expect_errors({{"p sp 3 2\na 1 2 7\n", "declares 2 edges but holds 1"},
                 {"p sp 3 2\na 1 2 7\nx 1 2 7\n", "g.txt:3: expected an edge"}});
}

TEST_F(TextFormats, AdjacencyLineGivesAnEdgeForEachNeighbor) {
  options.format = "adjacency";
  expect_edges({{"1 2 3\n# c\n2: 3\n", "1>2 1>3 2>3"}, {"a,b,c\nb,c,\n", "a>b a>c b>c"}});
  expect_errors({{"a b #c\n", "g.txt:1: '#' could start a comment or a name"}});
  EXPECT_THAT(read_text("1 2\n3\n").vertices, ElementsAre("3"));
  EXPECT_THAT(read_text("1 2\n3\nx\n").vertices, ElementsAre("3", "x"));
}

TEST_F(TextFormats, VertexListGivesItsIdColumn) {
  using Ids = std::vector<std::string>;
  EXPECT_EQ(read_vertex_list(write_file("v", "1\n007\n\n3")), (Ids{"1", "007", "3"}));
  EXPECT_EQ(read_vertex_list(write_file("v", "1 x\n2 y\n")), (Ids{"1", "2"}));
  EXPECT_EQ(read_vertex_list(write_file("v", "Ann Lee\r\nBo\r\n")), (Ids{"Ann Lee", "Bo"}));
  EXPECT_EQ(read_vertex_list(write_file("v", "id\n5\n")), (Ids{"5"}));
  EXPECT_EQ(read_vertex_list(write_file("v", "who;age\nann;3\n")), (Ids{"ann"}));
  EXPECT_EQ(read_vertex_list(write_file("v", ",who\n0,ann\n")), (Ids{"ann"}));
  options.vertices_file = write_file("v", "9\nann\n");
  const DecodedGraph graph = read_text("1 2\n");
  EXPECT_TRUE(graph.description.ids.has_string_keys());
  EXPECT_THAT(graph.edges, ElementsAre("1>2"));
  EXPECT_THAT(graph.vertices, ElementsAre("9", "ann"));
}

TEST_F(TextFormats, MatrixMarketVariantsOfNetworkRepositoryAreRead) {
  const std::string banner = "%MatrixMarket matrix coordinate ";
  expect_edges({{banner + "real general\n% 3 3 2\n1 2 5\n2 3 6\n", "1>2=5 2>3=6"},
                {banner + "pattern general\n% 2 3 3\n1 2\n2 3\n", "1>2 2>3"},
                {"3 3 1\n1 2 0.5\n", "1>2=0.5", "g.mtx"},
                {"1 2\n2 3\n", "1>2 2>3", "g.mtx"}});
  expect_errors({{"1 2 5\n2 3 6\n", "--format edgelist", "g.mtx"}});
}

TEST_F(TextFormats, SifLineGivesAnEdgeForEachTarget) {
  expect_edges(
      {{"a pp b c\nd\n", "a>b a>c", "g.sif"}, {"a x\tbinds to\tb y\n", "a x>b y", "g.sif"}});
  EXPECT_THAT(read_text("a pp b\nd\n", "g.sif").vertices, ElementsAre("d"));
  expect_errors({{"a pp b\nc d\n", "g.sif:2: expected 'SOURCE INTERACTION", "g.sif"}});
  options.where = {"interaction=pd"};
  expect_edges({{"a pp b\nb pd c d\n", "b>c b>d", "g.sif"}});
}

TEST_F(TextFormats, VertexListPrefersTheColumnThatMatchesTheEdges) {
  options.vertices_file = write_file("v.csv", "name,id\nann,7\n");
  EXPECT_THAT(read_text("1 2\n").vertices, ElementsAre("7"));
  EXPECT_THAT(read_text("a b\n").vertices, ElementsAre("ann"));
}

}  // namespace
}  // namespace hubwire
