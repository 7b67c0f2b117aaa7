#include "partition/ingest/record_shuffle.hpp"

#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "graph/record_ranges.hpp"
#include "graph/string_exchange.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {
namespace {

template <class Id>
struct WeightedEdge : Edge<Id> {
  double weight;
};

/// Shuffles records as items of type `Item`: an Edge<Id> or a WeightedEdge<Id>.
template <class Id, class Item>
class RecordShuffler {
  static constexpr bool kIsWeighted = std::is_same_v<Item, WeightedEdge<Id>>;

 public:
  RecordShuffler(std::vector<EdgeChunk> records, bool has_fields,
                 std::span<const std::uint64_t> slot_positions, const BlockDistribution& owners,
                 RankContext& context)
      : records_(std::move(records)),
        has_fields_(has_fields),
        slot_positions_(slot_positions),
        owners_(owners),
        context_(context) {}

  /// Works in batches of at most a million records per thread, so that few records are ever held
  /// twice.
  std::vector<EdgeChunk> run() {
    const std::vector<RecordRange> ranges = split_records(records_);
    const std::size_t batch_size = std::min<std::size_t>(
        32 * context_.pool.size(), std::max<std::size_t>(32, ranges.size() / 8));
    const std::size_t batch_count =
        all_max(context_.comm, (ranges.size() + batch_size - 1) / batch_size);
    context_.progress.begin("sending edges", batch_count);
    for (std::size_t index = 0; index < batch_count; ++index) {
      // Every rank sends the same fraction of its records, so that none idles while others pack.
      const std::span batch(ranges.data() + ranges.size() * index / batch_count,
                            ranges.data() + ranges.size() * (index + 1) / batch_count);
      const StringTable fields = has_fields_ ? shuffle_fields(batch) : StringTable();
      append_chunks(shuffle_edges(batch), fields);
      for (const RecordRange& range : batch) {
        if (range.end == records_[range.chunk].size()) records_[range.chunk] = {};
      }
      context_.progress.advance(1);
    }
    return std::move(received_);
  }

 private:
  /// Calls `visit(rank, record_index, source_position, target_position)` for each destination.
  template <class Visit>
  void for_each_destination(const RecordRange& range, const Visit& visit) const {
    constexpr std::size_t kPrefetchDistance = 16;
    const Edge<std::uint32_t>* const edges = records_[range.chunk].narrow.data();
    const std::uint64_t* const positions = slot_positions_.data();
    for (std::size_t i = range.begin, end = range.end; i < end; ++i) {
      if (i + kPrefetchDistance < end) {
        __builtin_prefetch(positions + edges[i + kPrefetchDistance].source);
        __builtin_prefetch(positions + edges[i + kPrefetchDistance].target);
      }
      const std::uint64_t source = positions[edges[i].source];
      const std::uint64_t target = positions[edges[i].target];
      const int source_rank = owners_.find_rank(source);
      const int target_rank = owners_.find_rank(target);
      visit(source_rank, i, source, target);
      if (target_rank != source_rank) visit(target_rank, i, source, target);
    }
  }

  Array<Item> shuffle_edges(std::span<const RecordRange> batch) const {
    const std::uint64_t total = owners_.total();
    const auto emit_range = [&](std::size_t index, std::size_t, ShuffleWriter<Item>& writer) {
      [[maybe_unused]] const double* const weights = records_[batch[index].chunk].weights.data();
      for_each_destination(batch[index], [&](int rank, std::size_t record, std::uint64_t source,
                                             std::uint64_t target) {
        const auto rotate = [total, first = owners_.start(rank)](std::uint64_t position) {
          return static_cast<Id>(position - first + (position < first ? total : 0));
        };
        Item item;
        item.source = rotate(source);
        item.target = rotate(target);
        if constexpr (kIsWeighted) item.weight = weights[record];
        writer.emit(rank, item);
      });
    };
    return shuffle_items<Item>(context_, batch.size(), 1, emit_range);
  }

  StringTable shuffle_fields(std::span<const RecordRange> batch) const {
    struct AddressedFields {
      std::string_view fields;
      int rank;
    };
    const auto outgoing = collect_items<AddressedFields>(
        context_.pool, batch.size(), 1,
        [&](std::size_t index, std::size_t, std::vector<AddressedFields>& items) {
          const StringTable& fields = records_[batch[index].chunk].fields;
          for_each_destination(batch[index], [&](int rank, std::size_t record, auto...) {
            items.push_back({fields[record], rank});
          });
        });
    return shuffle_strings(
        context_, outgoing.size(), [&](std::size_t i) { return outgoing[i].rank; },
        [&](std::size_t i) { return outgoing[i].fields; });
  }

  void append_chunks(Array<Item> items, const StringTable& fields) {
    constexpr std::size_t kChunkSize = std::size_t{1} << 17;
    ThreadPool& pool = context_.pool;
    // The chunks are slices of these arrays.
    const auto edges = std::make_shared<Array<Edge<Id>>>();
    const auto weights = std::make_shared<Array<double>>();
    if constexpr (kIsWeighted) {
      *edges =
          tabulate_array(pool, items.size(), [&](std::size_t i) -> Edge<Id> { return items[i]; });
      *weights = tabulate_array(pool, items.size(), [&](std::size_t i) { return items[i].weight; });
    } else {
      *edges = std::move(items);
    }
    const std::size_t first_chunk = received_.size();
    received_.resize(first_chunk + (edges->size() + kChunkSize - 1) / kChunkSize);
    pool.parallel_for_ranges(
        edges->size(), kChunkSize, [&](std::size_t begin, std::size_t end, int) {
          EdgeChunk& chunk = received_[first_chunk + begin / kChunkSize];
          if constexpr (std::is_same_v<Id, std::uint32_t>) {
            chunk.narrow = {edges->span().subspan(begin, end - begin), edges};
          } else {
            chunk.wide = {edges->span().subspan(begin, end - begin), edges};
          }
          if (kIsWeighted) chunk.weights = {weights->span().subspan(begin, end - begin), weights};
          if (!has_fields_) return;
          chunk.fields =
              StringTable::collect(end - begin, [&](std::size_t i) { return fields[begin + i]; });
        });
  }

  std::vector<EdgeChunk> records_;
  bool has_fields_;
  std::span<const std::uint64_t> slot_positions_;
  const BlockDistribution& owners_;
  RankContext& context_;
  std::vector<EdgeChunk> received_;
};

}  // namespace

std::vector<EdgeChunk> shuffle_records(std::vector<EdgeChunk> records,
                                       const GraphDescription& description,
                                       std::span<const std::uint64_t> slot_positions,
                                       const BlockDistribution& owners, RankContext& context) {
  const auto shuffle = [&]<class Id>(Id) {
    const bool has_fields = !description.edge_schema.empty();
    if (description.weighted) {
      return RecordShuffler<Id, WeightedEdge<Id>>(std::move(records), has_fields, slot_positions,
                                                  owners, context)
          .run();
    }
    return RecordShuffler<Id, Edge<Id>>(std::move(records), has_fields, slot_positions, owners,
                                        context)
        .run();
  };
  return std::in_range<std::uint32_t>(owners.total()) ? shuffle(std::uint32_t{})
                                                      : shuffle(std::uint64_t{});
}

}  // namespace hubwire
