#include "transport/collectives/shuffle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {

void exchange_buffers(Communicator& comm, absl::FunctionRef<Bytes(int)> get_send_buffer,
                      absl::FunctionRef<std::span<std::byte>(int)> get_receive_buffer) {
  if (comm.size() == 1) return;
  std::vector<std::span<std::byte>> unfilled(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (rank != comm.rank()) unfilled[rank] = get_receive_buffer(rank);
  }
  Exchange<std::byte> exchange(comm, [&](int sender, Bytes batch) {
    std::span<std::byte>& buffer = unfilled[sender];
    if (batch.size() > buffer.size()) {
      throw RunError(fmt::format("rank {} sent {} bytes, but only {} more were expected", sender,
                                 batch.size(), buffer.size()));
    }
    std::memcpy(buffer.data(), batch.data(), batch.size());
    buffer = buffer.subspan(batch.size());
  });
  // Each rank starts at a different peer, which spreads the load over the receive rings.
  for (int step = 1; step < comm.size(); ++step) {
    const int peer = (comm.rank() + step) % comm.size();
    exchange.send(peer, get_send_buffer(peer));
  }
  exchange.finish();
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (unfilled[rank].empty()) continue;
    throw RunError(
        fmt::format("rank {} sent {} bytes fewer than expected", rank, unfilled[rank].size()));
  }
}

namespace shuffle_internal {
namespace {

/// Sets every run's offset, and returns the byte count for each rank.
std::vector<std::uint64_t> assign_run_offsets(std::vector<Chunk>& chunks, int rank_count,
                                              ThreadPool& pool) {
  constexpr std::size_t kRanksPerTask = 16;
  std::vector<std::uint64_t> byte_counts(rank_count);
  pool.parallel_for_ranges(rank_count, kRanksPerTask, [&](std::size_t begin, std::size_t end, int) {
    for (Chunk& chunk : chunks) {
      auto run = std::ranges::lower_bound(chunk.runs, static_cast<int>(begin), {}, &Run::rank);
      for (; run != chunk.runs.end() && std::cmp_less(run->rank, end); ++run) {
        run->offset = byte_counts[run->rank];
        byte_counts[run->rank] += run->end - run->begin;
      }
    }
  });
  return byte_counts;
}

struct ReceivePlan {
  std::vector<std::uint64_t> sender_offsets;
  /// Whether any rank has an item for another.
  bool has_remote_items = false;
};

ReceivePlan exchange_item_counts(const std::vector<std::uint64_t>& send_counts,
                                 Communicator& comm) {
  ReceivePlan plan{.sender_offsets = std::vector<std::uint64_t>(comm.size() + 1)};
  Exchange<std::uint64_t> exchange(comm, [&](int sender, std::span<const std::uint64_t> counts) {
    plan.sender_offsets[sender + 1] = counts.front();
  });
  int remote_destination_count = 0;
  for (int step = 1; step <= comm.size(); ++step) {
    const int peer = (comm.rank() + step) % comm.size();
    if (send_counts[peer] == 0) continue;
    exchange.send(peer, {&send_counts[peer], 1});
    if (peer != comm.rank()) ++remote_destination_count;
  }
  plan.has_remote_items = exchange.finish(remote_destination_count > 0, std::logical_or<>());
  std::inclusive_scan(plan.sender_offsets.begin(), plan.sender_offsets.end(),
                      plan.sender_offsets.begin());
  return plan;
}

}  // namespace

void ChunkWriter::add_run(int rank) {
  constexpr std::size_t kMinRunBytes = 128;
  constexpr std::size_t kMaxRunBytes = std::size_t{16} << 10;
  constexpr std::size_t kMinBlockBytes = 1024;
  constexpr std::size_t kMaxBlockBytes = std::size_t{128} << 10;
  if (static_cast<std::size_t>(rank) >= cursors_.size()) {
    throw std::out_of_range(fmt::format("an item was emitted for rank {}, but rank_count is {}",
                                        rank, cursors_.size()));
  }
  Cursor& cursor = cursors_[rank];
  const std::size_t last_run_bytes =
      cursor.end == nullptr ? 0 : cursor.end - chunk_.runs[cursor.run_index].begin;
  if (free_bytes_.size() < item_bytes_) {
    const std::size_t block_bytes = chunk_.blocks.empty()
                                        ? kMinBlockBytes
                                        : std::min(kMaxBlockBytes, 2 * chunk_.blocks.back().size());
    free_bytes_ = chunk_.blocks.emplace_back(std::max(block_bytes, item_bytes_)).span();
  }
  const std::size_t max_bytes =
      std::min(std::clamp(2 * last_run_bytes, kMinRunBytes, kMaxRunBytes), free_bytes_.size());
  const std::size_t run_bytes = std::max<std::size_t>(1, max_bytes / item_bytes_) * item_bytes_;
  cursor = {free_bytes_.data(), free_bytes_.data() + run_bytes, chunk_.runs.size()};
  chunk_.runs.push_back({rank, cursor.next, cursor.end});
  free_bytes_ = free_bytes_.subspan(run_bytes);
}

Chunk ChunkWriter::finish() {
  for (const Cursor& cursor : cursors_) {
    if (cursor.end != nullptr) chunk_.runs[cursor.run_index].end = cursor.next;
  }
  std::ranges::stable_sort(chunk_.runs, {}, &Run::rank);
  return std::move(chunk_);
}

std::vector<std::uint64_t> shuffle_chunks(
    RankContext& context, std::size_t count, std::size_t grain, std::size_t item_bytes,
    absl::FunctionRef<Chunk(std::size_t, std::size_t, int)> produce,
    absl::FunctionRef<std::byte*(std::size_t)> allocate) {
  Communicator& comm = context.comm;
  const int rank_count = comm.size();
  if (grain == 0) throw std::invalid_argument("the grain of a shuffle is 0");
  std::vector<Chunk> chunks((count + grain - 1) / grain);
  context.pool.parallel_for_ranges(count, grain,
                                   [&](std::size_t begin, std::size_t end, int thread_index) {
                                     chunks[begin / grain] = produce(begin, end, thread_index);
                                   });
  std::vector<std::uint64_t> send_counts = assign_run_offsets(chunks, rank_count, context.pool);
  for (std::uint64_t& send_count : send_counts) send_count /= item_bytes;
  ReceivePlan plan = exchange_item_counts(send_counts, comm);

  const std::vector<std::uint64_t>& offsets = plan.sender_offsets;
  const std::span result(allocate(offsets.back()), offsets.back() * item_bytes);
  const auto get_receive_buffer = [&](int rank) {
    return result.subspan(offsets[rank] * item_bytes,
                          (offsets[rank + 1] - offsets[rank]) * item_bytes);
  };
  // Items for this rank are packed straight into the result.
  Array<std::byte> remote_items(
      (std::reduce(send_counts.begin(), send_counts.end()) - send_counts[comm.rank()]) *
      item_bytes);
  std::vector<std::span<std::byte>> send_buffers(rank_count);
  std::span<std::byte> unassigned = remote_items.span();
  for (int rank = 0; rank < rank_count; ++rank) {
    if (rank == comm.rank()) {
      send_buffers[rank] = get_receive_buffer(rank);
    } else {
      send_buffers[rank] = unassigned.first(send_counts[rank] * item_bytes);
      unassigned = unassigned.subspan(send_buffers[rank].size());
    }
  }
  context.pool.parallel_for_tasks(chunks.size(), [&](std::size_t index, int) {
    const Chunk chunk = std::move(chunks[index]);
    for (const Run& run : chunk.runs)
      std::copy(run.begin, run.end, send_buffers[run.rank].data() + run.offset);
  });
  if (plan.has_remote_items) {
    exchange_buffers(
        comm, [&](int rank) { return Bytes(send_buffers[rank]); }, get_receive_buffer);
  }
  return std::move(plan.sender_offsets);
}

}  // namespace shuffle_internal
}  // namespace hubwire
