#include "graph/keys/key_index.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "io/vertex_ids.hpp"

namespace hubwire {
namespace {

/// `index` must have the distinct `items` in the order `less`, and map each item to its key.
template <class Item, class Keys, class Less>
void expect_valid_index(const std::vector<Item>& items, const KeyIndex<Keys>& index,
                        const Less& less) {
  ASSERT_EQ(index.indices.size(), items.size());
  std::vector<bool> is_used(index.keys.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    ASSERT_TRUE(index.keys[index.indices[i]] == items[i]) << "item " << i;
    is_used[index.indices[i]] = true;
  }
  EXPECT_EQ(std::ranges::count(is_used, false), 0);
  for (std::size_t i = 1; i < index.keys.size(); ++i) {
    ASSERT_TRUE(less(index.keys[i - 1], index.keys[i])) << "key " << i;
  }
}

TEST(IndexKeys, SortsIntegersOfAnyDistribution) {
  std::mt19937_64 rng(1);
  const std::vector<std::function<std::uint64_t()>> distributions = {
      [&] { return rng(); },
      [&] { return rng() >> rng() % 64; },
      [&] { return rng() % 1000 - 500; },
      [&] { return (std::uint64_t{1} << 40) + rng() % 100'000; },
      [&] { return rng() % 2 == 0 ? UINT64_MAX : rng() % 5000 << 44; },
      [] { return std::uint64_t{0}; }};
  ThreadPool pool(4);
  for (const auto& draw_key : distributions) {
    for (const std::size_t count : {0, 1, 17, 70'000}) {
      std::vector<std::uint64_t> items(count);
      std::ranges::generate(items, draw_key);
      expect_valid_index(items, index_keys(items, pool), std::less<std::uint64_t>());
      expect_valid_index(items, index_keys(items, pool, get_order_mask(IdType::int64)),
                         std::less<std::int64_t>());
    }
  }
}

TEST(IndexKeys, MergesBatchesOfLargeInputWithManyDuplicates) {
  std::vector<std::uint64_t> items(2'200'000);
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = (i % 1000 + i / 100'000) << 40;
  ThreadPool pool(4);
  expect_valid_index(items, index_keys(items, pool, get_order_mask(IdType::int64)),
                     std::less<std::int64_t>());
}

TEST(IndexKeys, SortsStringsByUnsignedBytes) {
  std::mt19937_64 rng(2);
  const auto draw_bytes = [&](std::size_t length, unsigned alphabet_size) {
    std::string text(length, 0);
    for (char& byte : text) byte = static_cast<char>(rng() % alphabet_size * (256 / alphabet_size));
    return text;
  };
  const std::vector<std::function<std::string()>> distributions = {
      [&] { return draw_bytes(16, 256); },
      [&] { return draw_bytes(rng() % 20, 2); },
      [&] { return "user_" + std::to_string(rng() % 20'000); },
      [&] { return (rng() % 99 == 0 ? "a" : "https://example.org/wiki/") + draw_bytes(3, 64); },
      [&] { return std::string(rng() % 400, 'x'); },
      [] { return std::string(); }};
  ThreadPool pool(4);
  for (const auto& draw_key : distributions) {
    for (const std::size_t count : {0, 1, 17, 20'000}) {
      std::vector<std::string> items(count);
      std::ranges::generate(items, draw_key);
      const auto table = StringTable::collect(count, [&](std::size_t i) { return items[i]; });
      expect_valid_index(items, index_keys(table, pool), std::less<>());
    }
  }
}

TEST(IndexEndpoints, RewritesNarrowAndWideChunks) {
  constexpr std::uint64_t kLargeId = std::uint64_t{1} << 50;
  std::vector<EdgeChunk> records(3);
  records[0].narrow = Array<Edge<std::uint32_t>>(1, {4'000'000'000, 7});
  records[2].wide = Array<Edge<std::uint64_t>>(1, {kLargeId, 7});
  ThreadPool pool(1);
  const auto index = index_endpoints(records, std::vector<std::uint64_t>{9}, pool);
  EXPECT_TRUE(
      std::ranges::equal(index.keys, std::vector<std::uint64_t>{7, 9, 4'000'000'000, kLargeId}));
  EXPECT_EQ(index.indices[0], 1U);
  EXPECT_TRUE(records[2].wide.empty());
  const auto get_endpoints = [&](std::size_t chunk) {
    return std::pair(records[chunk].narrow[0].source, records[chunk].narrow[0].target);
  };
  EXPECT_EQ(get_endpoints(0), std::pair(2U, 0U));
  EXPECT_EQ(get_endpoints(2), std::pair(3U, 0U));
}

}  // namespace
}  // namespace hubwire
