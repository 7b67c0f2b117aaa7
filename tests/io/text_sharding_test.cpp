// Inputs of several blocks, read by several threads and ranks.

#include <sys/stat.h>

#include <random>
#include <thread>

#include "fixture.hpp"
#include "io/input/decompression.hpp"
#include "io/text/block_reader.hpp"

namespace hubwire {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;

struct RandomRows {
  std::string text;
  std::vector<std::string> edges;
};

// Ids of every length, with comments and some CRLFs. A row takes about 100 bytes.
RandomRows make_random_rows(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 rng(seed);
  RandomRows rows;
  for (std::size_t row = 0; row < count; ++row) {
    const std::string source = std::to_string(rng() >> rng() % 64);
    const std::string target = std::to_string(rng() >> rng() % 64);
    rows.text.append(source).append(" ").append(target).append(rng() % 3 == 0 ? "\r\n" : "\n");
    rows.text.append("# ").append(rng() % 150, '.').append("\n");
    rows.edges.push_back(source);
    rows.edges.back().append(">").append(target);
  }
  return rows;
}

class TextSharding : public InTempDirectory {
 protected:
  static std::string compress(const std::string& tool, const std::string& text) {
    write_file("plain", text);
    EXPECT_EQ(std::system((tool + " -1 <plain >compressed").c_str()), 0) << tool;
    return read_file_contents("compressed");
  }

  const RandomRows rows = make_random_rows(10'000, 1);
};

TEST_F(TextSharding, RangeHasTheLinesThatStartInIt) {
  const std::string text = "a\r\nbb\n\n\r\rccc\r\nd";
  const InputFile file(write_file("g", text));
  for (std::uint64_t step = 1; step <= text.size(); ++step) {
    std::string joined;
    for (std::uint64_t begin = 0; begin < text.size(); begin += step) {
      TextBuffer buffer;
      TextBlock block;
      read_range(file, begin, std::min(text.size(), begin + step), {}, buffer, block);
      EXPECT_FALSE(joined.ends_with('\r') && block.text.starts_with('\n'));
      joined += block.text;
    }
    EXPECT_EQ(joined, text) << step;
  }
}

TEST_F(TextSharding, PlainAndCompressedFilesAreDistributedToAllRanks) {
  write_file("g.txt", rows.text);
  write_file("g.gz", compress("gzip", rows.text));
  for (const char* name : {"g.txt", "g.gz"}) {
    EXPECT_EQ(read_as_text({.address = name}).edges, rows.edges);
    const GraphText graph = read_as_text({.address = name}, 3);
    EXPECT_EQ(sort_strings(graph.edges), sort_strings(rows.edges));
    EXPECT_THAT(graph.edges_by_rank, Each(Gt(rows.edges.size() / 5)));
  }
}

TEST_F(TextSharding, PipeIsDistributedToAllRanks) {
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  const std::jthread writer([&] { write_file("pipe", rows.text); });
  const GraphText graph = read_as_text({.address = "pipe"}, 2);
  EXPECT_EQ(sort_strings(graph.edges), sort_strings(rows.edges));
  EXPECT_THAT(graph.edges_by_rank, Each(Gt(0)));
}

TEST_F(TextSharding, EachCodecReadsConcatenatedMembersAndDetectsCorruption) {
  for (const char* tool : {"gzip", "bzip2", "xz", "zstd"}) {
    SCOPED_TRACE(tool);
    std::string bytes = compress(tool, "1 2\n3 ") + compress(tool, "4\n");
    EXPECT_THAT(read_as_text({.address = write_file("g", bytes)}).edges, ElementsAre("1>2", "3>4"));
    EXPECT_THAT(get_read_error({.address = write_file("g", bytes.substr(0, bytes.size() - 3))}),
                HasSubstr("truncated"));
    EXPECT_THAT(
        get_read_error({.address = write_file("g", bytes + "some text that is not compressed")}),
        HasSubstr("corrupt"));
  }
}

TEST_F(TextSharding, GzipMemberMayStartAtAnyOffsetOfTheInputBuffer) {
  // The optional header fields, as bgzip and gzip write them: extra data and a file name.
  std::string member = compress("gzip", "3 4\n");
  member[3] = 4 | 8;
  member.insert(10, std::string("\2\0xyname\0", 9));
  constexpr std::size_t kBufferBytes = 128 << 10;
  for (std::size_t shift = 0; shift <= member.size(); ++shift) {
    std::string bytes = member + std::string(kBufferBytes - shift - member.size(), '\0');
    bytes.append(member).append(member);
    const std::unique_ptr<ByteSource> source =
        add_decompression(prepend_bytes(bytes, nullptr), "g");
    std::string text(100, '\0');
    text.resize(source->read(text));
    EXPECT_EQ(text, "3 4\n3 4\n3 4\n") << shift;
  }
  member[member.size() - 6] ^= 1;
  EXPECT_THAT(get_read_error({.address = write_file("g", member)}), HasSubstr("corrupt"));
}

TEST_F(TextSharding, MultibyteCharactersSurviveTranscodingInChunks) {
  std::string text;
  std::vector<std::string> expected;
  for (int row = 0; row < 20'000; ++row) {
    const std::string name = "\U0001f600" + std::to_string(row);
    text.append(name).append(" \U0001f6000\n");
    expected.push_back(name + ">\U0001f6000");
  }
  write_file("utf8", text);
  ASSERT_EQ(std::system("iconv -f UTF-8 -t UTF-16 utf8 >utf16"), 0);
  EXPECT_EQ(sort_strings(read_as_text({.address = "utf16"}, 2).edges), sort_strings(expected));
}

TEST_F(TextSharding, FirstInvalidLineIsReported) {
  const std::string text = rows.text + "5\n" + rows.text + "6\n";
  write_file("g.txt", text);
  write_file("g.gz", compress("gzip", text));
  for (const int rank_count : {1, 3}) {
    EXPECT_THAT(get_read_error({.address = "g.txt"}, rank_count),
                HasSubstr("g.txt:20001: expected 2"));
    EXPECT_THAT(get_read_error({.address = "g.gz"}, rank_count),
                HasSubstr("g.gz:20001: expected 2"));
  }
}

TEST_F(TextSharding, NameInTheLastPartMakesAllIdsStrings) {
  write_file("parts/0", "");
  write_file("parts/1", rows.text);
  write_file("parts/2.gz", compress("gzip", "1 2\n3 x"));
  write_file("parts/_SUCCESS", "done");
  write_file("parts/.1.crc", "crc");
  std::vector<std::string> expected = rows.edges;
  expected.insert(expected.end(), {"1>2", "3>x"});
  for (const int rank_count : {1, 3}) {
    const GraphText graph =
        read_as_text({.address = rank_count == 1 ? "parts" : "parts/[0-9]*"}, rank_count);
    EXPECT_TRUE(graph.description.ids.has_string_keys());
    EXPECT_EQ(sort_strings(graph.edges), sort_strings(expected));
  }
}

TEST_F(TextSharding, PartsMayRepeatTheHeaderButNotChangeIt) {
  write_file("p/0.csv", "u,v\n");
  write_file("p/1.csv", "u,v\n1,2\n");
  write_file("p/2.csv", "U,V\r\n3,4\r\n");
  write_file("p/3.csv", "5,6\n");
  EXPECT_THAT(read_as_text({.address = "p"}).edges, ElementsAre("1>2", "3>4", "5>6"));
  write_file("p/4.csv", "v,u\n7,8\n");
  EXPECT_THAT(get_read_error({.address = "p"}), HasSubstr("4.csv:1: this part's header differs"));
  EXPECT_THAT(get_read_error({.address = "p/*.tsv"}), HasSubstr("found no files"));
  EXPECT_THAT(get_read_error({.address = "q"}), HasSubstr("cannot read q: No such file"));
}

TEST_F(TextSharding, LinesInsideQuotesAreNotRows) {
  std::string text = "source,target,note\n";
  std::vector<std::string> expected;
  for (int row = 0; row < 300; ++row) {
    text += std::to_string(row) + ",1,\"";
    for (int line = 0; line < 500; ++line) text += "x,y,z\n";
    text += "\"\n";
    expected.push_back(std::to_string(row) + ">1");
  }
  for (const int rank_count : {1, 3}) {
    const GraphText graph = read_as_text({.address = write_file("g.csv", text)}, rank_count);
    EXPECT_FALSE(graph.description.ids.has_string_keys());
    EXPECT_EQ(sort_strings(graph.edges), sort_strings(expected));
  }
  const GraphText listed =
      read_as_text({.address = write_file("e", "a b\nb c\n"), .vertices_file = "g.csv"});
  EXPECT_THAT(listed.edges, ElementsAre("a>b", "b>c"));
  EXPECT_EQ(listed.vertices.size(), expected.size());
}

TEST_F(TextSharding, MetisLinesKeepTheirNumbersAcrossBlocks) {
  constexpr int kVertexCount = 8000;
  std::string text = "% a cycle\n8000 8000\n";
  std::vector<std::string> expected = {"1>8000"};
  for (int vertex = 1; vertex <= kVertexCount; ++vertex) {
    text += std::to_string(vertex % kVertexCount + 1) + " ";
    text += std::to_string(vertex == 1 ? kVertexCount : vertex - 1) + "\n%" + std::string(80, '-') +
            "\n";
    if (vertex > 1) expected.push_back(std::to_string(vertex - 1) + ">" + std::to_string(vertex));
  }
  const GraphText graph = read_as_text({.address = write_file("g.graph", text)}, 3);
  EXPECT_EQ(sort_strings(graph.edges), sort_strings(expected));
  EXPECT_EQ(graph.vertices.size(), kVertexCount);
}

TEST_F(TextSharding, LinePastTheLimitIsRejected) {
  const std::string text = "1 2\n3 4\n5 " + std::string(kMaxRowBytes + 1, 'x');
  EXPECT_THAT(get_read_error({.address = write_file("g", text)}),
              HasSubstr("g:3: the line is longer than"));
  EXPECT_THAT(get_read_error({.address = write_file("g", compress("zstd", text))}),
              HasSubstr("g:3: the line is longer than"));
}

}  // namespace
}  // namespace hubwire
