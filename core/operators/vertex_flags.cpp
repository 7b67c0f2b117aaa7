#include "core/operators/vertex_flags.hpp"

#include <vector>

#include "platform/bitmap.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

void reduce_ghost_flags(const Engine& engine, Array<std::uint8_t>& flags) {
  if (engine.rank_count() == 1) return;
  const HaloExchangePlan& plan = engine.fragment().links;
  std::vector<Array<std::uint64_t>> sent(engine.rank_count());
  std::vector<Array<std::uint64_t>> received(engine.rank_count());
  for (int rank = 0; rank < engine.rank_count(); ++rank) {
    const std::span<const LocalId> ghosts = plan.ghosts[rank];
    sent[rank] =
        tabulate_array(engine.pool(), Bitmap::count_words(ghosts.size()), [&](std::size_t word) {
          return make_mask(64 * word, ghosts.size(),
                           [&](std::size_t i) { return flags[ghosts[i]] != 0; });
        });
    received[rank] = Array<std::uint64_t>(Bitmap::count_words(plan.owned[rank].size()));
  }
  exchange_buffers(
      engine.comm(), [&](int rank) { return std::as_bytes(sent[rank].span()); },
      [&](int rank) { return std::as_writable_bytes(received[rank].span()); });
  for (int rank = 0; rank < engine.rank_count(); ++rank) {
    const std::span<const LocalId> owned = plan.owned[rank];
    engine.pool().parallel_for(received[rank].size(), [&](std::size_t word) {
      for_each_bit(received[rank][word], 64 * word, [&](std::size_t i) { flags[owned[i]] = 1; });
    });
  }
}

}  // namespace hubwire
