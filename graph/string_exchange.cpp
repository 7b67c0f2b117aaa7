#include "graph/string_exchange.hpp"

#include <algorithm>

#include "graph/halo_exchange.hpp"
#include "platform/error.hpp"
#include "platform/parallel_algorithms.hpp"
#include "platform/progress.hpp"

namespace hubwire {

StringTable exchange_string_ranges(RankContext& context, const StringTable& strings,
                                   std::span<const std::uint64_t> send_offsets) {
  Communicator& comm = context.comm;
  if (comm.size() == 1) return {strings.ends.share(), strings.bytes.share()};
  const Array<std::uint64_t> offsets = exchange_offsets(comm, send_offsets);
  const Array<std::uint32_t> lengths = exchange_ranges(
      context, send_offsets,
      [&](std::size_t i) {
        return checked_cast<std::uint32_t>(strings[i].size(), "bytes in a field");
      },
      offsets.span());
  StringTable received{.ends = tabulate_array(context.pool, lengths.size(), [&](std::size_t i) {
                         return std::uint64_t{lengths[i]};
                       })};
  received.bytes = Array<char>(scan_counts(context.pool, received.ends.span()));
  context.pool.parallel_for(lengths.size(), [&](std::size_t i) { received.ends[i] += lengths[i]; });

  const auto get_bytes = [](auto& table, std::span<const std::uint64_t> range_offsets, int rank) {
    const std::uint64_t begin = table.start(range_offsets[rank]);
    return table.bytes.span().subspan(begin, table.start(range_offsets[rank + 1]) - begin);
  };
  copy_items(context.pool, get_bytes(strings, send_offsets, comm.rank()),
             get_bytes(received, offsets.span(), comm.rank()).data());
  exchange_buffers(
      comm, [&](int rank) { return std::as_bytes(get_bytes(strings, send_offsets, rank)); },
      [&](int rank) { return std::as_writable_bytes(get_bytes(received, offsets.span(), rank)); });
  return received;
}

StringTable shuffle_strings(RankContext& context, std::size_t count,
                            absl::FunctionRef<int(std::size_t)> get_rank,
                            absl::FunctionRef<std::string_view(std::size_t)> get_string) {
  const auto indices = tabulate_array(context.pool, count, [](std::uint64_t i) { return i; });
  const BucketedItems<std::uint64_t> grouped =
      bucket_items(context.pool, indices.span(), context.comm.size(), get_rank);
  const StringTable packed = tabulate_strings(
      context.pool, count, [&](std::size_t i) { return get_string(grouped.items[i]); });
  return exchange_string_ranges(context, packed, grouped.offsets);
}

StringTable exchange_strings(Communicator& comm,
                             absl::FunctionRef<std::vector<std::string_view>(int)> get_strings) {
  std::vector<std::string_view> strings;
  std::vector<std::uint64_t> offsets{0};
  for (int peer = 0; peer < comm.size(); ++peer) {
    const std::vector<std::string_view> for_peer = get_strings(peer);
    strings.insert(strings.end(), for_peer.begin(), for_peer.end());
    offsets.push_back(strings.size());
  }
  ThreadPool serial_pool(1);
  Progress progress;
  RankContext context{serial_pool, comm, progress};
  return exchange_string_ranges(
      context, StringTable::collect(strings.size(), [&](std::size_t i) { return strings[i]; }),
      offsets);
}

}  // namespace hubwire
