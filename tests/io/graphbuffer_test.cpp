#include "io/graphbuffer/graphbuffer.hpp"

#include <array>

#include "fixture.hpp"
#include "io/graphbuffer/meta.hpp"
#include "io/write_shard.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

using namespace std::string_literals;
using namespace std::string_view_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kFriends =
    "note,source,since,target,weight,close,zip,big,share\n"
    "\"a, b\",ann,-3,bob,0.5,TRUE,007,18446744073709551615,1\n"
    ",bob,NA,cy,2,false,12,1,0.25\n";
constexpr std::array kFriendEdges = {"ann>bob=0.5|a, b|-3|yes|007|18446744073709551615|1",
                                     "bob>cy=2|null|null|no|12|1|0.25"};

class GraphBuffer : public InTempDirectory {
 protected:
  static ReadOptions make_lossless_options(const std::string& address) {
    return {.address = address, .weights = WeightUse::keep, .keep_fields = true};
  }

  static void convert_graph(const ReadOptions& options, const std::string& directory,
                            int rank_count = 1) {
    run_with_ranks(rank_count, [&](RankContext& context) {
      write_graphbuffer(read_graph(options, context), directory, context);
    });
  }

  static void replace_in_file(const std::string& path, std::string_view old_text,
                              std::string_view text) {
    std::string contents = read_file_contents(path);
    write_file(path, contents.replace(contents.find(old_text), old_text.size(), text));
  }
};

TEST(Record, LayoutIsLengthFixedFieldsOffsetsStrings) {
  const Schema schema({{"a", FieldType::string},
                       {"b", FieldType::int64},
                       {"c", FieldType::string},
                       {"d", FieldType::boolean},
                       {"e", FieldType::float64}});
  const std::array<FieldValue, 5> values = {"hé"sv, std::int64_t{-2}, "x"sv, true, 1.0};
  std::string record;
  schema.append_record(values, record);
  EXPECT_EQ(record,
            "\x21\0\0\0"
            "\xfe\xff\xff\xff\xff\xff\xff\xff"
            "\1"
            "\0\0\0\0\0\0\xf0\x3f"
            "\x1d\0\0\0"
            "\x20\0\0\0"
            "héx"s);
  for (std::size_t column = 0; column < values.size(); ++column) {
    EXPECT_EQ(schema.field(record, column), values[column]);
  }
  EXPECT_EQ(Schema::decode(schema.encode()).columns(), schema.columns());
}

TEST(Record, NullBitsFollowFixedFields) {
  const Schema schema(
      {{"a", FieldType::boolean, true}, {"b", FieldType::boolean}, {"c", FieldType::string, true}});
  std::string record;
  schema.append_record(std::array<FieldValue, 3>{true, false, {}}, record);
  EXPECT_EQ(record,
            "\x0b\0\0\0"
            "\1\0"
            "\2"
            "\x0b\0\0\0"s);
  EXPECT_EQ(schema.field(record, 2), FieldValue());
  EXPECT_THROW(schema.append_record(std::array<FieldValue, 3>{}, record), InputError);
  EXPECT_THROW(schema.append_record(std::array<FieldValue, 3>{1.0, true, {}}, record), InputError);
}

TEST(Record, MalformedRecordIsRejected) {
  const Schema schema({{"a", FieldType::string}});
  const auto is_valid = [&](std::string_view bytes) {
    return schema.take_record(bytes).has_value();
  };
  EXPECT_TRUE(is_valid("\x09\0\0\0\x08\0\0\0x"sv));
  for (const std::string_view bytes :
       {"\x09\0\0"sv, "\x0a\0\0\0\x08\0\0\0x"sv, "\xff\xff\xff\xff\x08\0\0\0x"sv,
        "\x09\0\0\0\x0a\0\0\0x"sv, "\x09\0\0\0\x04\0\0\0x"sv, "\x09\0\0\0\x08\0\0\0\xff"sv}) {
    EXPECT_FALSE(is_valid(bytes));
  }
}

TEST_F(GraphBuffer, TextColumnTypesAreInferredOverAllRanks) {
  const GraphText graph = read_as_text(make_lossless_options(write_file("g.csv", kFriends)), 3);
  EXPECT_THAT(graph.edges, ::testing::ElementsAreArray(kFriendEdges));
  EXPECT_THAT(
      Schema::decode(graph.description.edge_schema).columns(),
      ElementsAre(Column{"note", FieldType::string, true}, Column{"since", FieldType::int64, true},
                  Column{"close", FieldType::boolean}, Column{"zip", FieldType::string},
                  Column{"big", FieldType::uint64}, Column{"share", FieldType::float64}));
}

TEST_F(GraphBuffer, ListedAndDeclaredVerticesAreDeduplicated) {
  ReadOptions options = make_lossless_options(write_file("g.gr", "p tw 4 1\n1 2\n"));
  options.vertices_file = write_file("v.csv", "id,age\n4,40\n1,10\n");
  EXPECT_THAT(sort_strings(read_as_text(options, 3).vertices),
              ElementsAre("1|10", "2|null", "3|null", "4|40"));
}

TEST_F(GraphBuffer, RoundTripsAtAnyRankCount) {
  ReadOptions options = make_lossless_options(write_file("g.csv", kFriends));
  options.vertices_file = write_file("v.csv", "id,age\nann,31\ndee,\n");
  options.directed = false;
  for (const int writer_count : {1, 3}) {
    convert_graph(options, "g.gb/", writer_count);
    const GraphText graph = read_as_text(make_lossless_options("g.gb"), 4 - writer_count);
    EXPECT_THAT(graph.edges, ::testing::ElementsAreArray(kFriendEdges));
    EXPECT_THAT(graph.vertices, ElementsAre("ann|31", "dee|null"));
    EXPECT_FALSE(graph.description.directed);
  }
  EXPECT_THAT(list_file_names("."), ElementsAre("g.csv", "g.gb", "v.csv"));
  EXPECT_THAT(read_as_text({.address = "g.gb"}).edges, ElementsAre("ann>bob", "bob>cy"));
  EXPECT_THAT(
      read_as_text(
          {.address = "g.gb", .columns = {"target", "source", "share"}, .weights = WeightUse::keep})
          .edges,
      ElementsAre("bob>ann=1", "cy>bob=0.25"));
}

TEST_F(GraphBuffer, RanksDivideBlocksOfOnePart) {
  std::string text;
  for (int edge = 0; edge < 70'000; ++edge) text += std::to_string(edge) + " 1\n";
  convert_graph(make_lossless_options(write_file("g.txt", text)), "g.gb");
  const GraphText graph = read_as_text({.address = "g.gb"}, 2);
  EXPECT_EQ(graph.edges, read_as_text({.address = "g.txt"}).edges);
  EXPECT_THAT(graph.edges_by_rank, ::testing::Each(::testing::Gt(0)));
}

// This sample must open in every later release.
TEST_F(GraphBuffer, Version1IsWrittenAndReadByteForByte) {
  const std::string meta =
      R"({"directed":true,"edge":{"columns":[{"name":"source","nullable":false,"type":"uint64"},)"
      R"({"name":"target","nullable":false,"type":"uint64"},)"
      R"({"name":"weight","nullable":false,"type":"double"}],)"
      R"("parts":[{"blocks":[[1,28,2127176752]],"file":"part-00000"}]},"format":"GraphBuffer",)"
      R"("version":1,"vertex":{"columns":[{"name":"id","nullable":false,"type":"uint64"}],)"
      R"("parts":[{"blocks":[[1,12,1947894519]],"file":"part-00000"}]},"weight":"weight"})"
      "\n";
  write_file("v1.gb/.meta", meta);
  write_file("v1.gb/edge/part-00000",
             "\x1c\0\0\0\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\0\0\0\0\0\0\xe0\x3f"sv);
  write_file("v1.gb/vertex/part-00000", "\x0c\0\0\0\7\0\0\0\0\0\0\0"sv);
  const GraphText graph = read_as_text(make_lossless_options("v1.gb"));
  EXPECT_THAT(graph.edges, ElementsAre("1>2=0.5"));
  EXPECT_THAT(graph.vertices, ElementsAre("7"));
  convert_graph(make_lossless_options("v1.gb"), "new.gb");
  for (const char* file : {"/.meta", "/edge/part-00000", "/vertex/part-00000"}) {
    EXPECT_EQ(read_file_contents("new.gb"s + file), read_file_contents("v1.gb"s + file));
  }
}

// This sample must open in every later release.
TEST_F(GraphBuffer, Version2IsWrittenAndReadByteForByte) {
  write_file(
      "v2.gb/.meta",
      R"({"bipartite":true,"directed":true,"edge":{"columns":[)"
      R"({"name":"source","nullable":false,"type":"int64"},)"
      R"({"name":"target","nullable":false,"type":"int64"}],)"
      R"("parts":[{"blocks":[[1,20,1928746686]],"file":"part-00000"}]},"format":"GraphBuffer",)"
      R"("id_type":"int64","version":2,"vertex":{"columns":[)"
      R"({"name":"id","nullable":false,"type":"int64"},)"
      R"({"name":"side","nullable":false,"type":"string"}],)"
      R"("parts":[{"blocks":[[1,22,1107469554]],"file":"part-00000"}]},"weight":null})"
      "\n");
  write_file("v2.gb/edge/part-00000", "\x14\0\0\0"s + std::string(16, '\xff'));
  write_file("v2.gb/vertex/part-00000", "\x16\0\0\0\7\0\0\0\0\0\0\0\x10\0\0\0target"sv);
  const GraphText graph = read_as_text(make_lossless_options("v2.gb"));
  EXPECT_THAT(graph.edges, ElementsAre("-1>-1"));
  EXPECT_THAT(graph.vertices, ElementsAre("7|target"));
  convert_graph(make_lossless_options("v2.gb"), "new.gb");
  for (const char* file : {"/.meta", "/edge/part-00000", "/vertex/part-00000"}) {
    EXPECT_EQ(read_file_contents("new.gb"s + file), read_file_contents("v2.gb"s + file));
  }
}

TEST_F(GraphBuffer, WhereFiltersRecordsByTypedFields) {
  convert_graph(make_lossless_options(write_file("g.csv", kFriends)), "g.gb");
  EXPECT_THAT(read_as_text({.address = "g.gb", .where = {"since<0"}}).edges,
              ElementsAre("ann>bob"));
  EXPECT_THAT(read_as_text({.address = "g.gb", .where = {"close=false", "zip=12"}}).edges,
              ElementsAre("bob>cy"));
}

TEST_F(GraphBuffer, CorruptionAndNewerVersionAreReported) {
  const auto get_error_after_edit = [&](const char* file, std::string_view old_text,
                                        std::string_view text) {
    convert_graph(make_lossless_options(write_file("g.csv", kFriends)), "g.gb");
    replace_in_file("g.gb/"s + file, old_text, text);
    return get_read_error({.address = "g.gb"});
  };
  EXPECT_THAT(get_error_after_edit("edge/part-00000", "ann", "anx"),
              HasSubstr("fails its checksum"));
  EXPECT_THAT(get_error_after_edit("edge/part-00000", "ann", ""),
              HasSubstr("part-00000 is corrupt: it has"));
  EXPECT_THAT(get_error_after_edit(".meta", "\"version\":1", "\"version\":3"),
              HasSubstr("newer release"));
  EXPECT_THAT(get_error_after_edit(".meta", "[[2,", "[[1,"), HasSubstr("more records than"));
  EXPECT_THAT(get_error_after_edit(".meta", "[[2,", "[[99,"), HasSubstr("impossible size"));
  EXPECT_THAT(get_error_after_edit(".meta", "part-", "../"),
              HasSubstr("bad or repeated file name"));
  EXPECT_THAT(get_error_after_edit(".meta", "{", ""), HasSubstr(".meta is corrupt"));
  std::filesystem::remove("g.gb/.meta");
  EXPECT_THAT(get_read_error({.address = "g.gb"}), HasSubstr("cannot read g.gb/.meta"));
}

TEST_F(GraphBuffer, ReplacesOnlyGraphBuffers) {
  convert_graph(make_lossless_options(write_file("g.txt", "1 2\n")), "g.gb");
  write_file("g.gb/notes", "user data");
  for (const char* path : {"g.gb", "g.txt", "absent/g.gb"}) {
    EXPECT_THROW(convert_graph(make_lossless_options("g.txt"), path), InputError) << path;
  }
  EXPECT_EQ(read_file_contents("g.gb/notes"), "user data");
  EXPECT_THAT(list_file_names("."), ElementsAre("g.gb", "g.txt"));
}

TEST_F(GraphBuffer, TextFormatsRoundTrip) {
  for (const std::string_view text :
       {kFriends, "1 2 0.1\n3 4 5\n"sv, "from,to\n#a,b c\n\"x\"\"y\",\"p,q\"\n"sv}) {
    const ReadOptions options = make_lossless_options(write_file("g.csv", text));
    for (const FileFormat format : {FileFormat::edge_list, FileFormat::tsv, FileFormat::csv}) {
      run_with_ranks(1, [&](RankContext& context) {
        TableWriter writer("copy", format, context);
        write_edge_table(read_graph(options, context), writer, context);
        writer.commit();
      });
      EXPECT_EQ(read_as_text(make_lossless_options("copy")).edges, read_as_text(options).edges)
          << read_file_contents("copy");
    }
  }
}

}  // namespace
}  // namespace hubwire
