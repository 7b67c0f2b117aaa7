#include "graph/halo_exchange.hpp"

#include <fmt/format.h>

#include <numeric>

#include "platform/error.hpp"

namespace hubwire {

void throw_unowned_vertex(LocalId vertex, LocalId owned_count) {
  throw RunError(
      fmt::format("a peer sent local id {}, but owned_count is {}", vertex, owned_count));
}

Array<std::uint64_t> exchange_offsets(Communicator& comm,
                                      std::span<const std::uint64_t> send_offsets) {
  Array<std::uint64_t> offsets(send_offsets.size(), 0);
  Exchange<std::uint64_t> exchange(comm, [&](int sender, std::span<const std::uint64_t> counts) {
    offsets[sender + 1] = counts.front();
  });
  for (int step = 1; step <= comm.size(); ++step) {
    const int peer = (comm.rank() + step) % comm.size();
    const std::uint64_t count = send_offsets[peer + 1] - send_offsets[peer];
    if (count > 0) exchange.send(peer, {&count, 1});
  }
  exchange.finish();
  std::inclusive_scan(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

}  // namespace hubwire
