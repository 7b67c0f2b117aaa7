// A seeded sample of what tests/fuzz explores.

#include <array>
#include <random>

#include "platform/error.hpp"
#include "text_fixture.hpp"

namespace hubwire {
namespace {

using TextMutation = TextReading;

TEST_F(TextMutation, MutatedInputGivesAGraphOrAnInputError) {
  constexpr std::array<std::string_view, 13> kSeeds = {
      "Title\n\n\"from\";to;weight\n\"a\"\"b\";c;1,5\n#c;d;2\n",
      "#a\tb\tscore\n-1\t1e+05\t1\nNA\t2\t\n",
      ",Source,Target,Type\n0,1,2,Undirected\n1,2,3,Directed\n",
      "1 2 {'km': 2}\n2 3 {}\n",
      "1::2::5\n2::3::4\n",
      "% sym dynamic\n1 2 1 10\n2 1 -1 20\n",
      "%%MatrixMarket matrix coordinate real symmetric\n% 3 3 1\n2 1 .5\n",
      "3 3 1\n2 1\n",
      "c a\np min 3 1\nn 1 s\na 1 2 0 7 1\n",
      "graph [ node [ id 0 label \"&#233;\" g [ x 1 ] ] edge [ source 0 target 0 value 1 ] ]",
      "*Vertices 2 1\n1 \"a\"\n2 b\n*Arcs\n1 2 3\n*Edgeslist\n2 1\n*Matrix\n1\n",
      "<graphml><graph><node id='a'><data key='x'>1</data></node></graph></graphml>",
      "a pp b c\nd\n"};
  constexpr std::array kFormats = {"", "", "", "", "", "sif", "adjacency", "metis", "mtx", "pajek"};
  constexpr std::string_view kAlphabet = "\n\r\t ,;:|\"'#%-.*[]{}01a\xff";
  std::mt19937 rng(1);
  int accepted_count = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text(kSeeds[rng() % kSeeds.size()]);
    for (std::size_t count = rng() % 4; count > 0; --count) {
      const std::size_t offset = rng() % (text.size() + 1);
      const std::size_t removed_count = rng() % 16 == 0 ? text.size() : rng() % 3;
      const std::size_t inserted_count = rng() % 2;
      text.replace(offset, removed_count, inserted_count, kAlphabet[rng() % kAlphabet.size()]);
    }
    options = {.format = kFormats[rng() % kFormats.size()],
               .ids = static_cast<IdKind>(rng() % 3),
               .weights = static_cast<WeightUse>(rng() % 3),
               .keep_fields = rng() % 2 == 0,
               .bipartite = rng() % 4 == 0,
               .drop_missing = rng() % 2 == 0};
    if (rng() % 4 == 0) options.header = rng() % 2 == 0;
    if (rng() % 8 == 0) options.columns = {"2", "1", "3"};
    if (rng() % 8 == 0) options.where = {"weight>1"};
    if (rng() % 4 == 0) options.vertices_file = write_file("v", text.substr(text.size() / 2));
    SCOPED_TRACE(text);
    try {
      read_text(text);
      ++accepted_count;
    } catch (const InputError& error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
  EXPECT_GT(accepted_count, 100);
}

}  // namespace
}  // namespace hubwire
