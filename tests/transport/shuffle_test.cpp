#include "transport/collectives/shuffle.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// Larger than a transport unit, and not a multiple of 8 bytes.
using ShuffledItem = std::array<std::uint32_t, 19>;

/// Calls `emit(rank, item)` for the 0 to 2 items that `sender` has at `index`.
template <class Emit>
void emit_test_items(std::uint32_t sender, std::uint32_t index, int rank_count, const Emit& emit) {
  const std::uint32_t hash = (index * 2654435761U + sender * 40503U) >> 8;
  for (std::uint32_t copy = 0; copy < hash % 3; ++copy) {
    ShuffledItem item{sender, index, copy};
    item.back() = hash;
    emit(static_cast<int>((hash / 3 + copy) % rank_count), item);
  }
}

void expect_deterministic_shuffle(RankContext& context, std::size_t grain) {
  const int rank_count = context.comm.size();
  const auto get_count = [](int rank) { return rank == 1 ? 0U : 3000U + rank; };
  const auto result = shuffle_items_with_offsets<ShuffledItem>(
      context, get_count(context.comm.rank()), grain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<ShuffledItem>& writer) {
        for (std::size_t index = begin; index < end; ++index) {
          emit_test_items(context.comm.rank(), index, rank_count,
                          [&](int rank, const ShuffledItem& item) { writer.emit(rank, item); });
        }
      });
  std::vector<ShuffledItem> expected;
  for (int sender = 0; sender < rank_count; ++sender) {
    EXPECT_EQ(result.sender_offsets[sender], expected.size());
    for (std::uint32_t index = 0; index < get_count(sender); ++index) {
      emit_test_items(sender, index, rank_count, [&](int rank, const ShuffledItem& item) {
        if (rank == context.comm.rank()) expected.push_back(item);
      });
    }
  }
  EXPECT_TRUE(std::ranges::equal(result.items, expected));
}

TEST(ShuffleItems, OrdersItemsBySenderThenChunkThenEmission) {
  for (const int rank_count : {1, 3}) {
    run_job_in_threads({.ranks = rank_count, .threads = 3, .provider = "tcp"},
                       [](RankContext& context) {
                         for (const std::size_t grain : {7, 5000})
                           expect_deterministic_shuffle(context, grain);
                       });
  }
}

TEST(ShuffleItems, ReturnsLocalItemsWhenNoRankSends) {
  run_job_in_threads({.ranks = 2, .threads = 1, .provider = "tcp"}, [](RankContext& context) {
    const Array<char> items =
        shuffle_items<char>(context, context.comm.rank(), 1,
                            [&](std::size_t, std::size_t, ShuffleWriter<char>& writer) {
                              writer.emit(context.comm.rank(), 'x');
                            });
    EXPECT_TRUE(std::ranges::equal(items, std::vector<char>(context.comm.rank(), 'x')));
  });
}

TEST(ShuffleItems, RejectsRankOutsideTheJob) {
  run_job_in_threads({.ranks = 1, .threads = 1}, [](RankContext& context) {
    const auto produce = [](std::size_t, std::size_t, ShuffleWriter<int>& writer) {
      writer.emit(1, 0);
    };
    EXPECT_THROW(shuffle_items<int>(context, 1, 1, produce), std::out_of_range);
  });
}

}  // namespace
}  // namespace hubwire
