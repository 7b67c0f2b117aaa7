// Separators, headers and weights of edge tables.

#include "io/table/column_resolver.hpp"
#include "text_fixture.hpp"

namespace hubwire {
namespace {

using ::testing::Contains;

using TextTables = TextReading;

TEST_F(TextTables, EdgeListVariantsGiveTheSameEdges) {
  expect_edges({
      {"", ""},
      {"# nothing here\n\n", ""},
      {"1 2", "1>2"},
      {"1 2\r\n3 4\r\n", "1>2 3>4"},
      {"1 2\r3 4\r", "1>2 3>4"},
      {"\xef\xbb\xbf"
       "1 2\n\n  3 \t 4  \n",
       "1>2 3>4"},
      {"1\t2\n3 4\n5\t6\n", "1>2 3>4 5>6"},
      {"1 2\t5\n3 4\t6\n", "1>2=5 3>4=6"},
      {"% a\n1 2 # b\n#3 4\n# c\n5 6\n", "1>2 5>6"},
      {"1 2 0.5\n3 4 -1e3\n5 6 +7\n7 8 123456789\n", "1>2=0.5 3>4=-1000 5>6=7 7>8=123456789"},
      {"1 2 0,5\n3 4 1,25\n", "1>2=0.5 3>4=1.25"},
      {"1 2 {}\n3 4 {'a': 1, 'weight': 2.5}\n", "1>2=1 3>4=2.5"},
      {"1 2 {}\n3 4 {}\n", "1>2 3>4"},
      {"1 2 friend\n3 4 foe\n", "1>2 3>4"},
      {"18446744073709551615 4294967296\n0 12345678\n",
       "18446744073709551615>4294967296 0>12345678"},
      {"\"a b\" c\nc d\n", "a b>c c>d"},
  });
}

TEST_F(TextTables, SpreadsheetExportsGiveTheirEdges) {
  expect_edges({
      {"source,target\na,b\n", "a>b"},
      {"source,target\n", ""},
      {"Weight,To,note,From\n2,b,x,a\n", "a>b=2"},
      {",source,target\n0,a,b\n1,b,c\n", "a>b b>c"},
      {",u,v\n0,a,b\n1,b,c\n", "a>b b>c"},
      {"src;dst;weight\na,1;b;0,5\nb;c;1,250\n", "a,1>b=0.5 b>c=1.25"},
      {"src;dst;weight\na;b;0.5\nb;c;1.250\n", "a>b=0.5 b>c=1.25"},
      {"src;dst;weight\na;b;2\nb;c;0.5\n", "a>b=2 b>c=0.5"},
      {"1;2;1.250,25\n1;3;2 500\n", "1>2=1250.25 1>3=2500"},
      {"1,2,\"1,250,000.5\"\n", "1>2=1250000.5"},
      {"sep=;\nsrc;dst\n1;2\n", "1>2"},
      {"Friends of 2020,,\n,,\nfrom,to,\na,b,\n,,\nb,c,\n", "a>b b>c"},
      {"Friends\n\nfrom,to\na,b\n", "a>b"},
      {"My own graph\nu v\n1 2\n3 4\n", "1>2 3>4"},
      {"from, to\n a b , c \n", "a b>c"},
      {"from\tto\nNew York\tSan Jose, CA\n", "New York>San Jose, CA"},
      {"from|to\na|b\n", "a>b"},
      {"\"from\",\"to\"\n\"a,\"\"x\"\"\",\"b\nc\"\n5\" disk,\"1\"\n", "a,\"x\">b\nc 5\" disk>1"},
      {"user,friend\n1,2\n", "1>2"},
      {"user,friend,km\na,b,3\n", "a>b=3"},
      {"source,target,label\na,b,x\n", "a>b"},
      {"source,target,cost,time\na,b,1,2\n", "a>b"},
      {"ann,bob\nbob,cy\n", "ann>bob bob>cy"},
      {"a b\nc d\n", "a>b c>d"},
      {"a@x.org,bo@y.org\ncy@z.org,d@x.org\n", "a@x.org>bo@y.org cy@z.org>d@x.org"},
      {"u17,u5\nu3,u4\n", "u17>u5 u3>u4"},
      {"a,b,1\nc,d,2\n", "a>b=1 c>d=2"},
      {"from,to\n#a,#b\n# comment\n%c,d\n", "#a>#b %c>d"},
      {"#u,v\n1,2\n#3,4\n", "1>2"},
      {"# target source\n1 2\n", "2>1"},
      {"source,target\n1,2\nsource,target\n3,4\n", "1>2 3>4"},
  });
}

TEST_F(TextTables, AmbiguousTableIsRejectedWithLineAndRemedy) {
  expect_errors({
      {"1 2\n3\n", "g.txt:2: expected 2 fields but found 1"},
      {"1 2\r\n\r\n3 4 5\r\n", "g.txt:3: expected 2 fields but found 3"},
      {"1 2\r3 4 5\r", "--format adjacency"},
      {"5 7\n1 2 3\n2 3 4\n3 4 5\n", "g.txt:1: the first row is shorter"},
      {"1: 2 3\n2: 3 4\n", "--format adjacency"},
      {"1 -> 2;\n2 -> 3;\n", "each line ends with ';'"},
      {"(0, 1)\t0.5\n(1, 2)\t2.5\n", "'0.5' in column 2 is a fraction"},
      {"a\nb c\nc d\nd b\n", "g.txt:1: expected 2 fields"},
      {"from,to\na,\n", "g.txt:2: an id is empty"},
      {"1\t2\n\t3\n", "g.txt:2: an id is empty"},
      {"from,to\na,b\n\"c,d\n", "g.txt:3: a quoted field has no closing quote"},
      {"from,to\n\"a\"x,b\nc,d\n", "g.txt:2: text follows a closing quote"},
      {"who,whom\nann,bob\n", "g.txt:1: 'who,whom' could be a header or an edge; use --header"},
      {"user1,user2\nuser7,user5\n", "could be a header or an edge"},
      {"1" + std::string(20'000, ','), "the limit of 16384 columns"},
      {"a,b,c,d\n1,2,3,4\n", "g.txt:1: the header does not say which columns"},
      {"x,q,p\n2,1,2\n0.5,2,3\n", "g.txt:3: '0.5' in column 'x' is a fraction"},
      {"from,to\n1,2.0\n2,1.0\n", "g.txt:2: '2.0' in column 'to' is a fraction"},
      {"1\t2\n#N/A\t3\n", "g.txt:2: the id '#N/A' marks a missing value"},
      {"1\t2\n#REF!\t3\n", "could be a comment or a row"},
      {"1;2;3\n1;2;1.25,5\n", "'1.25,5' is not a number"},
      {"source,src,to\n1,2,3\n", "--columns"},
      {"1 2 3\n1 2 x\n", "g.txt:2: the weight 'x' is not a number"},
      {"1\t2\t1,234\n", "could group thousands"},
      {"1;2;0,5\n1;3;1.234\n", "g.txt:2: the mark in the weight '1.234'"},
      {"a b\nb c\n#d e\n", "g.txt:3: '#d e' could be a comment or a row"},
      {"#a b\n#b c\n", "could be a comment or a row"},
      {"from,to\na,caf\xe9\n", "g.txt:2: 'caf\\xe9' is not UTF-8"},
      {std::string_view("1\0 \0"
                        "2\0",
                        6),
       "--encoding"},
      {"{\"a\": 1, \"b\": 2}", "does not read"},
  });
}

TEST_F(TextTables, OptionsOverrideHeaderAndColumns) {
  options.header = true;
  expect_edges({{"who,whom\nann,bob\n", "ann>bob"}, {"0,1\n0,1\n", "0>1"}});
  options.header = false;
  expect_edges({{"from,to\nann,bob\n", "from>to ann>bob"}});
  options.header.reset();
  options.columns = {"D", "a", "3"};
  expect_edges({{"Title\na,b,c,d\n1,2,3,4\n", "4>1=3"}});
  expect_errors({{"a,b,c\n1,2,3\n", "there is no column 'D'; the columns are a, b, c"}});
  options.columns = {"3", "2"};
  expect_edges({{"x 1 2\ny 3 4\n", "2>1 4>3"}});
  options.columns = {};
  options.format = "xlsx";
  expect_errors({{"1 2\n", "unknown --format 'xlsx'"}});
}

TEST_F(TextTables, WeightsAreValidatedOnlyWhenUsed) {
  options.weights = WeightUse::ignore;
  EXPECT_THAT(read_text("1 2 3\n3 4 x\n").description.assumptions, Contains("weights ignored"));
  options.weights = WeightUse::non_negative;
  expect_edges({{"1 2 0\n", "1>2=0"}, {"1 2\n", "1>2"}});
  expect_errors({{"1 2 3\n3 4 -1\n", "g.txt:2: the weight '-1' is negative"},
                 {"1 2 3\n3 4 nan\n", "g.txt:2: the weight 'nan'"},
                 {"from,to,amount\n1,2,$5\n", "g.txt:2: the weight '$5' is not a number"},
                 {"1 2 x\n", "g.txt:1: the weight 'x' is not a number"},
                 {"source,target,cost,time\na,b,1,2\n", "'cost' holds numbers"}});
}

TEST_F(TextTables, HeadersOfCommonToolsAreRecognized) {
  expect_edges({
      {"\"V1\" \"V2\"\n\"1\" 10 20\n\"2\" 20 30\n", "10>20 20>30"},
      {",0,1\n0,10,20\n1,20,30\n", "10>20 20>30"},
      {",a,b\n17,10,20\n4,20,30\n", "10>20 20>30"},
      {"payer,payee\nann,bob\n", "ann>bob"},
      {"node1,node2\nnode2,node3\n", "node1>node2 node2>node3"},
      {"u v\nv w\n", "u>v v>w"},
      {"who,whom,when\nann,bob,2026-03-01\n", "ann>bob"},
      {"#Drug\tGene\nDB1\tP05\nDB2\tP05\n", "DB1>P05 DB2>P05"},
      {"#a\tb\tscore\nx\ty\t0.5\n", "x>y=0.5"},
      {"#Interaction ID\tGene A\tGene B\n103\t64\t23\n117\t84\t88\n", "64>23 84>88"},
      {"# time\twho\twhom\n10\t1\t2\n", "1>2"},
      {"1 2 3 1600000000\n2 3 4 1600000060\n", "1>2=3 2>3=4"},
      {"hero1,hero2\nann,bob\n", "ann>bob"},
      {"| src | dst |\n|---|---|\n| 1 | 2 |\n", "1>2"},
      {"txn_id,payer,payee\n", ""},
      {"#tag,ann\nann,bob\n", "#tag>ann ann>bob"},
      {"# source, target\n0,1\n", "0>1"},
      {"# i j weight\n1 2 3\n", "1>2=3"},
      {"user,friend\n1,2\nuser,friend\n3,4\n", "1>2 3>4"},
      {"1::2::7\n2::3::8\n", "1>2=7 2>3=8"},
      {"a::b c::d\nc::d e::f\n", "a::b>c::d c::d>e::f"},
      {"a -> b 2\nb -> c 3\n", "a>b=2 b>c=3"},
  });
}

TEST_F(TextTables, UnsupportedFormatIsNamed) {
  expect_errors({
      {"digraph G {\n1 -> 2\n}\n", "Graphviz DOT"},
      {"[\n[1, 2],\n[2, 3]\n]\n", "JSON"},
      {"<!DOCTYPE html>\n<p>Not found\n", "an HTML page"},
      {"dl n=3\nformat = edgelist1\n", "UCINET DL"},
      {std::string_view("PAR1\0", 5), "Parquet"},
      {"[1, 2]\n[2, 3]\n", "g.txt:1: '[1, 2]' is a printed tuple"},
  });
}

TEST_F(TextTables, DictionaryAttributeCanBeTheWeight) {
  options.weights = WeightUse::non_negative;
  const std::string_view text = "1 2 {'kind': 'a, b', 'length': np.float64(2.5)}\n";
  expect_errors({{text, "--columns 1,2,length"}});
  options.columns = {"1", "2", "length"};
  expect_edges({{text, "1>2=2.5"}});
  expect_errors({{"1 2 {'km': 2}\n", "no attribute 'length'"},
                 {"1 2 {'length': 2}\n2 3 {}\n", "g.txt:2: the weight is missing"}});
}

TEST_F(TextTables, TypeColumnGivesTheDirectionOfEachRow) {
  const std::string header = "Source,Target,Type\n";
  EXPECT_FALSE(read_text(header + "1,2,Undirected\n").description.directed);
  expect_edges({{header + "1,2,Directed\n2,3,Undirected\n4,4,Undirected\n", "1>2 2>3 3>2 4>4"}});
  std::string text = header;
  for (std::size_t row = 0; row < kResolverSampleRowCount; ++row) text += "1,2,Undirected\n";
  text += "3,4,Directed\n";
  expect_errors({{text, "g.txt:1002: this edge is Directed"}});
  options.directed = true;
  EXPECT_EQ(read_text(text).edges.size(), 2 * kResolverSampleRowCount + 1);
}

TEST_F(TextTables, WhereKeepsRowsThatMatchAllConditions) {
  options.where = {"day>=2026-03-01", "amount < 10"};
  const std::string text =
      "from,to,amount,day\n1,2,9,2026-03-01\n2,3,10,2026-04-01\n3,,1,2026-02-28\n4,5,NA,2026-05-"
      "01\n";
  expect_edges({{text, "1>2=9"}, {"from;to;amount;day\n1;2;9,5;2026-03-02\n", "1>2=9.5"}});
  EXPECT_THAT(read_text(text).description.assumptions, Contains("1 of 4 rows match the filter"));
  expect_errors({{"from,to,amount,day\n1,2,3,3/1/2026\n", "g.txt:2: --where cannot compare"},
                 {"from,to,amount\n1,2,3\n", "there is no column 'day'"}});
  options.where = {"weight>1"};
  options.weights = WeightUse::ignore;
  expect_edges({{"1 2 1\n2 3 2\n", "2>3"},
                {"1 2 {'weight': 1}\n2 3 {'weight': 2}\n", "2>3"},
                {"%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1\n2 3 2\n", "2>3"}});
}

TEST_F(TextTables, EncodingIsDeclaredByOptionOrByteOrderMark) {
  using namespace std::string_view_literals;
  expect_edges({{"\xff\xfe\xe9\0 \0z\0"sv, "é>z"},
                {"\xfe\xff\0\xe9\0 \0z"sv, "é>z"},
                {"\xff\xfe\0\0y\0\0\0 \0\0\0z\0\0\0"sv, "y>z"}});
  expect_errors({{"\xff\xfey\0 \0z\0\n\0z"sv, "g.txt:2: the text is not valid UTF-16LE"}});
  options.encoding = "cp1252";
  expect_edges({{"\x80 z\n", "€>z"}, {"\xef\xbb\xbf€ z\n", "€>z"}});
  expect_errors({{"y z\n\x81 z\n", "g.txt:2: the text is not valid cp1252"}});
  for (const char* name : {"klingon", "ascii//IGNORE"}) {
    options.encoding = name;
    expect_errors({{"1 2\n", "is unknown"}});
  }
}

}  // namespace
}  // namespace hubwire
