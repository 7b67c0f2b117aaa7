// GraphML, GEXF, GML and Pajek.

#include "text_fixture.hpp"

namespace hubwire {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using DocumentFormats = TextReading;

std::string make_graphml(const std::string& keys, const std::string& body,
                         const std::string& direction = "directed") {
  return "<?xml version='1.0'?>\n<graphml>" + keys + "<graph edgedefault='" + direction + "'>\n" +
         body + "</graph></graphml>";
}

TEST_F(DocumentFormats, GraphmlGivesNodesWeightsAndDirection) {
  const std::string keys = "<key id='d0' for='edge' attr.name='weight'><default>7</default></key>";
  const std::string text =
      make_graphml(keys,
                   "<node id='z'/><node id='a&amp;b'><graph><node id='c'/></graph></node>"
                   "<edge source='a&amp;b' target='c'><data key='d0'> 1.500 </data></edge>"
                   "<edge source='c' target='d' directed='false'/>");
  for (const int rank_count : {1, 3}) {
    options.address = write_file("g", text);
    const DecodedGraph graph = read_decoded(options, rank_count);
    EXPECT_THAT(graph.edges, ElementsAre("a&b>c=1.5", "c>d=7", "d>c=7"));
    EXPECT_THAT(graph.vertices, ElementsAre("z", "a&b", "c"));
    EXPECT_TRUE(graph.description.directed);
  }
  const DecodedGraph graph =
      read_text(make_graphml("", "<edge source='1' target='2'/>", "undirected"));
  EXPECT_FALSE(graph.description.directed);
  EXPECT_EQ(graph.description.ids.type, IdType::integer);
  options.where = {"weight<2"};
  expect_edges({{text, "a&b>c=1.5"}});
}

TEST_F(DocumentFormats, AttributesBecomeFields) {
  const std::string keys =
      "<key id='n' for='node' attr.name='age'/><key id='k' for='edge' attr.name='km'/>"
      "<key id='l' for='edge' attr.name='lanes'/>";
  options.address =
      write_file("g", make_graphml(keys,
                                   "<node id='a'><data key='n'>3</data></node><node id='b'/>"
                                   "<edge source='a' target='b'><data key='k'>2.5</data>"
                                   "<data key='l'>2</data></edge>"));
  options.keep_fields = true;
  const GraphText graph = read_as_text(options);
  EXPECT_THAT(graph.vertices, ElementsAre("a|3", "b|null"));
  EXPECT_THAT(graph.edges, ElementsAre("a>b|2.5|2"));
  options.weights = WeightUse::non_negative;
  EXPECT_THAT(get_read_error(options), HasSubstr("g: no column is called weight, but 'km'"));
  options.columns = {"source", "target", "km"};
  EXPECT_THAT(read_decoded(options).edges, ElementsAre("a>b=2.5"));
}

TEST_F(DocumentFormats, InvalidXmlIsRejectedWithItsLine) {
  std::string entities = "<!ENTITY e0 'xxxxxxxxxx'>";
  for (int level = 1; level < 10; ++level) {
    entities += "<!ENTITY e" + std::to_string(level) + " '";
    for (int copy = 0; copy < 10; ++copy) entities += "&e" + std::to_string(level - 1) + ";";
    entities += "'>";
  }
  expect_errors({
      {make_graphml("", "<edge source='a'/>"), "g.txt:3: <edge> has no attribute 'target'"},
      {make_graphml("", "<hyperedge/>"), "hyperedges"},
      {make_graphml("", "</graph><graph>"), "second graph"},
      {"<graphml><graph>\n<node id='a'/>", "g.txt:2: invalid XML"},
      {"<?xml version='1.0'?><svg/>", "root element is 'svg'"},
      {"<?xml version='1.0'?><!DOCTYPE g [" + entities + "]><graphml>&e9;</graphml>",
       "amplification"},
  });
  options.weights = WeightUse::non_negative;
  expect_errors({{make_graphml("<key id='weight' for='edge'/>", "\n<edge source='a' target='b'/>"),
                  "g.txt:4: the weight is missing"}});
}

TEST_F(DocumentFormats, GexfUsesIdsAndDefaultsToWeightOne) {
  const DecodedGraph graph = read_text(
      "<gexf xmlns:viz='v'><meta><creator>x</creator></meta><graph><nodes>"
      "<node id='0' label='Ann'><viz:size value='3'/></node><node id='9'/></nodes><edges>"
      "<edge id='0' source='0' target='1'/><edge source='1' target='2' weight='2.5'/>"
      "</edges></graph></gexf>");
  EXPECT_THAT(graph.edges, ElementsAre("0>1=1", "1>2=2.5"));
  EXPECT_THAT(graph.vertices, ElementsAre("0", "9"));
  EXPECT_FALSE(graph.description.directed);
  expect_edges(
      {{"<gexf><graph defaultedgetype='directed'><attributes class='edge'>"
        "<attribute id='0' title='km'/></attributes><edges><edge source='a' target='b'>"
        "<attvalues><attvalue for='0' value='4'/></attvalues></edge></edges></graph></gexf>",
        "a>b=4"}});
}

TEST_F(DocumentFormats, GmlUsesLabelsIfTheyAreUnique) {
  const auto make_gml = [](const std::string& second_label) {
    return "Creator \"x [y]\"\n# note\ngraph\n[\n directed 1\n node [ id 0 label \"Zo&#235; &amp; "
           "&x;\" "
           "graphics [ x 1 ] ]\n node [ id 1 label \"" +
           second_label + "\" ]\n edge [ source 0 target 1 value 2.5 ]\n]\n";
  };
  expect_edges({{make_gml("b"), "Zoë & &x;>b=2.5"}, {make_gml("Zoë & &x;"), "0>1=2.5"}});
  EXPECT_TRUE(read_text(make_gml("b")).description.directed);
  EXPECT_FALSE(read_text("graph [ node [ id 1 ] ]").description.directed);
  expect_errors({
      {"graph [\nnode [ id 1 ]", "g.txt:2: the file ends inside a list"},
      {"graph [\nedge [ source 1 ] ]", "g.txt:2: the list has no key 'target'"},
      {"graph [ node [ id 1 label \"a\" ]\nedge [ source 1 target 2 ] ]",
       "g.txt:2: no node has the id '2'"},
      {"graph [ label \"a ]", "no closing quote"},
  });
}

TEST_F(DocumentFormats, PajekSectionsGiveEdges) {
  expect_edges({
      {"*Vertices 2\r\n1 \"a b\" 0.1 0.2\r\n2 c\r\n*Arcs\r\n1 2 3 c Blue\r\n2 1 c Red\r\n",
       "a b>c=3 c>a b=1"},
      {"% note\n*vertices 3\n*arcs :1 \"likes\"\n1 2\n*edges\n2 3\n", "1>2 2>3 3>2"},
      {"*Vertices 3\n*Edgeslist\n1 2 3\n*Partition p\n*Vertices 3\n1\n1\n2\n", "1>2 1>3"},
      {"*Vertices 2\n*Matrix\n0 2\n0 0\n", "1>2=2"},
      {"*Vertices 3 1\n*Matrix\n0 4\n", "1>3=4"},
  });
  EXPECT_THAT(read_text("*Vertices 3\n1 a\n*Edges\n").vertices, ElementsAre("1", "2", "3"));
  expect_errors({{"*Vertices 2\n*Arcs\n1 3\n", "g.txt:3: '3' is not one of the declared vertices"},
                 {"*Vertices 2\n*Matrix\n0 1\n", "1 of its 2 rows"},
                 {"*Vertices 999999999999\n", "the limit"}});
}

}  // namespace
}  // namespace hubwire
