#include "core/operators/shuffle_lists.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "graph/halo_exchange.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Writes only the bytes that hold `items`, since other threads write the adjacent ones.
void pack_list_items(std::span<const std::uint64_t> items, int item_bits, std::byte* output) {
  std::uint64_t word = 0;
  int bit_count = 0;
  for (const std::uint64_t item : items) {
    assert(item >> item_bits == 0);
    word |= item << bit_count;
    bit_count += item_bits;
    if (bit_count < 64) continue;
    std::memcpy(output, &word, sizeof word);
    output += sizeof word;
    bit_count -= 64;
    word = item >> (item_bits - bit_count);
  }
  if (bit_count > 0) std::memcpy(output, &word, (bit_count + 7) / 8);
}

}  // namespace

int ReceivedLists::find_sender(std::size_t list) const {
  return static_cast<int>(std::ranges::upper_bound(sender_offsets, list) - sender_offsets.begin() -
                          1);
}

void ReceivedLists::unpack(std::size_t list, std::vector<std::uint64_t>& items) const {
  const std::byte* const first = bytes.data() + byte_offsets[list];
  const std::uint64_t step = item_bits;
  const std::uint64_t mask = (std::uint64_t{1} << step) - 1;
  items.resize(headers[list].length);
  std::uint64_t bit = 0;
  for (std::uint64_t& item : items) {
    std::uint64_t word = 0;
    std::memcpy(&word, first + bit / 8, sizeof word);
    item = word >> bit % 8 & mask;
    bit += step;
  }
}

ReceivedLists shuffle_lists(
    RankContext& context, std::span<const ListMessage> messages, int item_bits,
    absl::FunctionRef<void(std::size_t, std::span<std::uint64_t>)> fill_list) {
  assert(item_bits <= 56);
  ThreadPool& pool = context.pool;
  const auto count_bytes = [=](ListHeader header) {
    return (std::uint64_t{header.length} * item_bits + 7) / 8;
  };
  const auto indices = tabulate_array(pool, messages.size(), [](std::uint64_t i) { return i; });
  const auto order = bucket_items<std::uint64_t>(pool, indices.span(), context.comm.size(),
                                                 [&](std::size_t i) { return messages[i].rank; });
  assert(order.offsets[context.comm.rank()] == order.offsets[context.comm.rank() + 1]);
  const auto get_header = [&](std::size_t i) { return messages[order.items[i]].header; };
  const Array<std::uint64_t> offsets = tabulate_offsets(
      pool, messages.size(), [&](std::size_t i) { return count_bytes(get_header(i)); });
  Array<std::byte> packed(offsets[messages.size()]);
  RowRanges(offsets.span()).for_each(pool, [&](std::size_t begin, std::size_t end, auto...) {
    std::vector<std::uint64_t> items;
    for (std::size_t i = begin; i < end; ++i) {
      items.resize(get_header(i).length);
      fill_list(order.items[i], items);
      pack_list_items(items, item_bits, packed.data() + offsets[i]);
    }
  });

  ReceivedLists received{.sender_offsets = exchange_offsets(context.comm, order.offsets),
                         .item_bits = item_bits};
  received.headers =
      exchange_ranges(context, order.offsets, get_header, received.sender_offsets.span());
  received.byte_offsets = tabulate_offsets(
      pool, received.size(), [&](std::size_t i) { return count_bytes(received.headers[i]); });
  // The padding lets unpack() load a whole word for the last item.
  received.bytes = Array<std::byte>(received.byte_offsets[received.size()] + sizeof(std::uint64_t));
  std::ranges::fill(received.bytes.span().last(sizeof(std::uint64_t)), std::byte{0});
  exchange_buffers(
      context.comm,
      [&](int rank) {
        return Bytes(packed.data() + offsets[order.offsets[rank]],
                     packed.data() + offsets[order.offsets[rank + 1]]);
      },
      [&](int rank) {
        std::byte* const bytes = received.bytes.data();
        return std::span(bytes + received.byte_offsets[received.sender_offsets[rank]],
                         bytes + received.byte_offsets[received.sender_offsets[rank + 1]]);
      });
  return received;
}

}  // namespace hubwire
