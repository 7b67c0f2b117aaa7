#include "graph/views/link_masks.hpp"

#include <gtest/gtest.h>

#include <random>

namespace hubwire {
namespace {

PeerLists join_lists(const std::vector<std::vector<LocalId>>& lists) {
  std::vector<LocalId> vertices;
  std::vector<std::uint64_t> starts{0};
  for (const auto& list : lists) {
    vertices.insert(vertices.end(), list.begin(), list.end());
    starts.push_back(vertices.size());
  }
  return {Array<LocalId>::copy_of(vertices), Array<std::uint64_t>::copy_of(starts)};
}

TEST(LinkMasks, PacksEachPeersBitsInListOrder) {
  ThreadPool pool(2);
  std::mt19937_64 rng(1);
  for (const LocalId vertices : {0, 1, 64, 65, 128, 1000}) {
    Bitmap bits(vertices);
    const std::vector<unsigned> percents_linked = {100, 0, 1, 50, 99};
    std::vector<std::vector<LocalId>> lists(percents_linked.size());
    for (LocalId vertex = 0; vertex < vertices; ++vertex) {
      if (rng() % 3 != 0) bits.set(vertex);
      for (std::size_t peer = 0; peer < lists.size(); ++peer) {
        if (rng() % 100 < percents_linked[peer]) lists[peer].push_back(vertex);
      }
    }
    const LinkMasks masks = build_link_masks(join_lists(lists), pool);
    for (std::size_t peer = 0; peer < lists.size(); ++peer) {
      std::vector<std::uint64_t> expected(Bitmap::count_words(lists[peer].size()));
      for (std::size_t i = 0; i < lists[peer].size(); ++i) {
        if (bits.test(lists[peer][i])) expected[i / 64] |= Bitmap::bit(i);
      }
      EXPECT_EQ(masks.pack(bits, static_cast<int>(peer)), expected) << vertices << " " << peer;
    }
  }
}

}  // namespace
}  // namespace hubwire
