#include "io/text/edge_events.hpp"

#include <tuple>
#include <utility>

#include "io/edge_chunks.hpp"
#include "platform/mix_hash.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {

std::vector<EdgeChunk> apply_edge_events(std::span<const std::vector<EdgeEvent>> event_blocks,
                                         bool is_directed, RankContext& context) {
  const auto get_key = [is_directed](const EdgeEvent& event) {
    return is_directed || event.source <= event.target ? std::pair(event.source, event.target)
                                                       : std::pair(event.target, event.source);
  };
  Array<EdgeEvent> events = shuffle_items<EdgeEvent>(
      context, event_blocks.size(), 1,
      [&](std::size_t index, std::size_t, ShuffleWriter<EdgeEvent>& writer) {
        for (const EdgeEvent& event : event_blocks[index]) {
          const auto [source, target] = get_key(event);
          writer.emit(static_cast<int>(pick_below(context.comm.size(), mix_hash(source, target))),
                      event);
        }
      });
  events = sort_array<EdgeEvent>(context.pool, events.span(),
                                 [&](const EdgeEvent& a, const EdgeEvent& b) {
                                   return std::tuple(get_key(a), a.time, a.part_index, a.offset) <
                                          std::tuple(get_key(b), b.time, b.part_index, b.offset);
                                 });
  constexpr std::size_t kChunkSize = 1 << 16;
  std::vector<EdgeChunk> chunks((events.size() + kChunkSize - 1) / kChunkSize);
  context.pool.parallel_for_ranges(
      events.size(), kChunkSize, [&](std::size_t begin, std::size_t end, int) {
        std::vector<std::uint64_t> endpoints;
        for (std::size_t index = begin; index < end; ++index) {
          const EdgeEvent& event = events[index];
          const bool is_last =
              index + 1 == events.size() || get_key(events[index + 1]) != get_key(event);
          if (!is_last || event.is_removal) continue;
          endpoints.push_back(event.source);
          endpoints.push_back(event.target);
        }
        chunks[begin / kChunkSize] = make_edge_chunk(endpoints, {});
      });
  return chunks;
}

}  // namespace hubwire
