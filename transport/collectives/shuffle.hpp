#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "platform/array.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// Collective. Sends `get_send_buffer(rank)` to each other rank, and fills
/// `get_receive_buffer(rank)` with what that rank sent, which must have exactly its size. Neither
/// is called for this rank.
void exchange_buffers(Communicator& comm, absl::FunctionRef<Bytes(int rank)> get_send_buffer,
                      absl::FunctionRef<std::span<std::byte>(int rank)> get_receive_buffer);

namespace shuffle_internal {

/// Consecutive items of one chunk for one rank.
struct Run {
  int rank;
  std::byte* begin;
  std::byte* end;
  /// The bytes for `rank` in all earlier runs of all chunks.
  std::uint64_t offset = 0;
};

struct Chunk {
  /// Sorted by rank, and in emission order for each.
  std::vector<Run> runs;
  /// The memory of the runs.
  std::vector<Array<std::byte>> blocks;
};

/// Collects the items of one chunk. A rank's runs are allocated on demand and double in size, so
/// memory is proportional to the items, and growing copies nothing.
class ChunkWriter {
 public:
  ChunkWriter(std::size_t item_bytes, int rank_count, int thread_index)
      : cursors_(rank_count), item_bytes_(item_bytes), thread_index_(thread_index) {}

  /// The index of the calling thread, for the producer's per-thread scratch buffers.
  int get_thread_index() const { return thread_index_; }
  Chunk finish();

 protected:
  struct Cursor {
    std::byte* next = nullptr;
    std::byte* end = nullptr;
    std::size_t run_index = 0;
  };

  /// Throws std::out_of_range if `rank` is not in the job.
  void add_run(int rank);

  std::vector<Cursor> cursors_;

 private:
  std::size_t item_bytes_;
  int thread_index_;
  Chunk chunk_;
  std::span<std::byte> free_bytes_;
};

/// The untyped body of shuffle_items(). Calls `allocate(item_count)` once, for the result's memory,
/// and returns the sender offsets.
std::vector<std::uint64_t> shuffle_chunks(
    RankContext& context, std::size_t count, std::size_t grain, std::size_t item_bytes,
    absl::FunctionRef<Chunk(std::size_t begin, std::size_t end, int thread_index)> produce,
    absl::FunctionRef<std::byte*(std::size_t item_count)> allocate);

}  // namespace shuffle_internal

/// Takes the items that one call of shuffle_items()'s producer emits.
template <class T>
class ShuffleWriter : public shuffle_internal::ChunkWriter {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  ShuffleWriter(int rank_count, int thread_index)
      : ChunkWriter(sizeof(T), rank_count, thread_index) {}

  void emit(int rank, const T& item) {
    if (static_cast<std::size_t>(rank) >= cursors_.size() ||
        cursors_[rank].next == cursors_[rank].end) [[unlikely]] {
      add_run(rank);
    }
    std::byte*& next = cursors_[rank].next;
    std::memcpy(std::exchange(next, next + sizeof(T)), &item, sizeof(T));
  }
};

template <class T>
struct ShuffleResult {
  Array<T> items;
  /// Rank r sent items [sender_offsets[r], sender_offsets[r + 1]).
  std::vector<std::uint64_t> sender_offsets;
};

/// shuffle_items(), for a caller that needs each item's sender.
template <class T, class Produce>
ShuffleResult<T> shuffle_items_with_offsets(RankContext& context, std::size_t count,
                                            std::size_t grain, const Produce& produce) {
  ShuffleResult<T> result;
  result.sender_offsets = shuffle_internal::shuffle_chunks(
      context, count, grain, sizeof(T),
      [&](std::size_t begin, std::size_t end, int thread_index) {
        ShuffleWriter<T> writer(context.comm.size(), thread_index);
        produce(begin, end, writer);
        return writer.finish();
      },
      [&](std::size_t item_count) {
        result.items = Array<T>(item_count);
        return reinterpret_cast<std::byte*>(result.items.data());
      });
  return result;
}

/// Collective. Calls `produce(begin, end, ShuffleWriter<T>&)` in parallel, once for each chunk of
/// `grain` indices of [0, count), and returns the items that all ranks emitted for this one.
///
/// The result is ordered by sender, then by chunk, then by emission, whatever the thread count.
template <class T, class Produce>
Array<T> shuffle_items(RankContext& context, std::size_t count, std::size_t grain,
                       const Produce& produce) {
  return shuffle_items_with_offsets<T>(context, count, grain, produce).items;
}

}  // namespace hubwire
