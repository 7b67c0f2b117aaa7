#include "transport/fabric/rings.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <numeric>
#include <random>

namespace hubwire {
namespace {

/// The weakest guarantees that a provider may give: it rejects writes, completes them late and in
/// any order, and reads their source only then.
class ReorderingEndpoint final : public RmaEndpoint {
 public:
  ReorderingEndpoint(std::deque<ReorderingEndpoint>& network, std::size_t buffer_bytes,
                     std::mt19937& rng)
      : network_(network), receive_buffer_(buffer_bytes), send_buffer_(buffer_bytes), rng_(rng) {}

  Bytes get_receive_buffer() const override { return receive_buffer_; }
  std::span<std::byte> get_send_buffer() override { return send_buffer_; }
  std::optional<std::size_t> get_min_zero_copy_bytes() const override { return 0; }
  bool is_flushed() const override { return writes_.empty(); }

  bool try_write(int peer, Bytes source, Bytes zero_copy_source, std::size_t offset,
                 std::uint32_t tag) override {
    if (rng_() % 4 == 0) return false;
    writes_.push_back({peer, source, zero_copy_source, offset, tag});
    return true;
  }

  std::span<const std::uint32_t> poll() override {
    while (!writes_.empty() && rng_() % 3 != 0) {
      std::swap(writes_[rng_() % writes_.size()], writes_.back());
      const Write& write = writes_.back();
      network_[write.peer].deliver(write.zero_copy_source, write.offset + write.source.size(),
                                   std::nullopt);
      network_[write.peer].deliver(write.source, write.offset, write.tag);
      writes_.pop_back();
    }
    polled_tags_ = std::exchange(arrived_tags_, {});
    return polled_tags_;
  }

  void deliver(Bytes bytes, std::size_t offset, std::optional<std::uint32_t> tag) {
    std::ranges::copy(bytes, receive_buffer_.data() + offset);
    if (tag) arrived_tags_.push_back(*tag);
  }

 private:
  struct Write {
    int peer;
    Bytes source;
    Bytes zero_copy_source;
    std::size_t offset;
    std::uint32_t tag;
  };

  std::deque<ReorderingEndpoint>& network_;
  std::vector<std::byte> receive_buffer_;
  std::vector<std::byte> send_buffer_;
  std::mt19937& rng_;
  std::vector<Write> writes_;
  std::vector<std::uint32_t> arrived_tags_;
  std::vector<std::uint32_t> polled_tags_;
};

struct RingNetwork {
  RingNetwork(int rank_count, std::size_t budget_bytes, unsigned seed) : rng(seed) {
    for (int rank = 0; rank < rank_count; ++rank) {
      rings.emplace_back(
          endpoints.emplace_back(endpoints, Rings::get_buffer_bytes(rank_count, budget_bytes), rng),
          rank, rank_count);
    }
  }

  std::mt19937 rng;
  std::deque<ReorderingEndpoint> endpoints;
  std::deque<Rings> rings;
};

/// Every rank streams the same numbers to every other, in chunks of up to `max_item_count`. Credit
/// is never requested, so this also shows that a sender is never blocked for good.
void stream_numbers(RingNetwork& network, std::size_t count, std::size_t max_item_count) {
  std::vector<std::uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Bytes stream = std::as_bytes(std::span(numbers));
  const std::size_t rank_count = network.rings.size();
  std::vector<std::size_t> sent(rank_count * rank_count);
  std::vector<std::size_t> received(rank_count * rank_count);
  std::size_t remaining_bytes = rank_count * (rank_count - 1) * stream.size();
  for (int idle_steps = 0; remaining_bytes > 0; ++idle_steps) {
    ASSERT_LT(idle_steps, 10'000) << "the rings are deadlocked";
    const std::size_t rank = network.rng() % rank_count;
    const int peer = static_cast<int>((rank + 1 + network.rng() % (rank_count - 1)) % rank_count);
    Rings& rings = network.rings[rank];
    std::size_t& sent_bytes = sent[rank * rank_count + peer];
    const Bytes chunk = stream.subspan(
        sent_bytes, std::min(stream.size() - sent_bytes, 4 * (1 + network.rng() % max_item_count)));
    const bool is_zero_copy = !chunk.empty() && network.rng() % 4 == 0;
    sent_bytes +=
        is_zero_copy ? rings.send_zero_copy(peer, chunk, 4) : rings.append(peer, chunk, 4);
    if (sent_bytes == stream.size() || network.rng() % 2 == 0) rings.flush_batch(peer);
    if (network.rng() % 4 != 0) continue;
    rings.poll([&](const Batch& batch) {
      std::size_t& received_bytes = received[batch.sender * rank_count + rank];
      ASSERT_EQ(std::memcmp(batch.data.data(), &stream[received_bytes], batch.data.size()), 0);
      received_bytes += batch.data.size();
      remaining_bytes -= batch.data.size();
      idle_steps = 0;
    });
  }
}

TEST(Rings, PreserveOrderOverAReorderingEndpoint) {
  for (unsigned seed = 0; seed < 14; ++seed) {
    SCOPED_TRACE(seed);
    RingNetwork network(2 + static_cast<int>(seed % 3), std::size_t{1024} << (seed % 7), seed);
    stream_numbers(network, 6000, seed % 2 == 0 ? 4 : 2000);
  }
}

TEST(Rings, ContinueAfterTheCreditWrapsAround) {
  RingNetwork network(2, 16 << 10, 1);
  int delivered = 0;
  for (int polls = 0; delivered < 140'000; ++polls) {
    ASSERT_LT(polls, 1'000'000) << "the rings are deadlocked";
    while (network.rings[0].try_send_trailer(1, {})) {
    }
    for (Rings& rings : network.rings) rings.poll([&](const Batch&) { ++delivered; });
  }
}

TEST(Rings, BufferSizeDoesNotDependOnRankCount) {
  for (const int rank_count : {2, 3, 64, 1000}) {
    EXPECT_THAT(Rings::get_buffer_bytes(rank_count, 4 << 20),
                ::testing::AllOf(::testing::Gt(3 << 20), ::testing::Le((4 << 20) + 64)));
  }
}

TEST(Rings, IncomingWritesFitInAHardwareCompletionQueue) {
  EXPECT_EQ(Rings::get_max_incoming_writes(64), 2 * 64 * 63);
  for (const int rank_count : {256, 1000, 8000}) {
    EXPECT_LE(Rings::get_max_incoming_writes(rank_count) + 512, 32767);
  }
}

/// Delivers a header (sequence, credit, epoch, round, data bytes, trailer bytes) once for each tag.
std::string get_receive_error(std::array<std::uint32_t, 6> header,
                              const std::vector<std::uint32_t>& tags = {64}) {
  RingNetwork network(2, 4096, 0);
  network.rings[0].set_phase({1, 1});
  for (const auto tag : tags)
    network.endpoints[0].deliver(std::as_bytes(std::span(header)), 64, tag);
  try {
    network.rings[0].poll([](const Batch&) {});
  } catch (const RunError& error) {
    return error.what();
  }
  return "none";
}

TEST(Rings, RejectInvalidHeadersAndTags) {
  using ::testing::HasSubstr;
  const std::array<std::uint32_t, 6> valid{0, 0, 1, 1, 8, 0};
  EXPECT_EQ(get_receive_error(valid), "none");
  EXPECT_THAT(get_receive_error(valid, {64, 64}), HasSubstr("twice"));
  EXPECT_THAT(get_receive_error(valid, {72}), HasSubstr("invalid ring offset"));
  EXPECT_THAT(get_receive_error(valid, {1 << 20}), HasSubstr("invalid ring offset"));
  EXPECT_THAT(get_receive_error(valid, {0xffff0001}), HasSubstr("rank_count is 2"));
  EXPECT_THAT(get_receive_error({64, 0, 1, 1, 8, 0}), HasSubstr("outside the window"));
  EXPECT_THAT(get_receive_error({0, 1, 1, 1, 8, 0}), HasSubstr("0 are in flight"));
  EXPECT_THAT(get_receive_error({0, 0, 1, 0, 8, 0}), HasSubstr("round 0, which has ended"));
  EXPECT_THAT(get_receive_error({0, 0, 1, 1, 0xffffffff, 0}), HasSubstr("invalid size"));
  EXPECT_THAT(get_receive_error({0, 0, 1, 1, 8, 129}), HasSubstr("invalid size"));
}

}  // namespace
}  // namespace hubwire
