#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "platform/array.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

struct ListHeader {
  /// Identifies the list to its receiver.
  std::uint32_t key;
  std::uint32_t length;
};

struct ListMessage {
  int rank;
  ListHeader header;
};

/// Bit-packed lists of integers, in the order of their senders.
struct ReceivedLists {
  Array<ListHeader> headers;
  /// Rank r sent lists [sender_offsets[r], sender_offsets[r + 1]).
  Array<std::uint64_t> sender_offsets;
  Array<std::uint64_t> byte_offsets;
  Array<std::byte> bytes;
  int item_bits = 0;

  std::size_t size() const { return headers.size(); }
  int find_sender(std::size_t list) const;
  /// Replaces the contents of `items`.
  void unpack(std::size_t list, std::vector<std::uint64_t>& items) const;
};

/// Sends a list of integers of `item_bits` bits, at most 56, for each of `messages`, whose rank
/// must not be this one. `fill_list(message_index, items)` is called in parallel. Collective.
ReceivedLists shuffle_lists(
    RankContext& context, std::span<const ListMessage> messages, int item_bits,
    absl::FunctionRef<void(std::size_t message_index, std::span<std::uint64_t> items)> fill_list);

}  // namespace hubwire
