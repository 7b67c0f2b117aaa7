#include "partition/ingest/numbering.hpp"

#include <atomic>
#include <string_view>
#include <type_traits>
#include <utility>

#include "graph/keys/key_index.hpp"
#include "graph/string_exchange.hpp"
#include "partition/ingest/local_id_table.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// The operations of the sample sort, for each kind of key.
struct IntegerKeyOperations {
  using Keys = Array<std::uint64_t>;

  std::uint64_t order_mask;

  KeyIndex<Keys> index(const Keys& keys, ThreadPool& pool) const {
    return index_keys(keys.span(), pool, order_mask);
  }
  std::size_t find(const Keys& keys, std::uint64_t key) const {
    return find_lower_bound(keys, key, order_mask);
  }
  static Keys gather_sample(const std::vector<std::uint64_t>& sample, Communicator& comm) {
    return Keys::copy_of(all_gather<std::uint64_t>(comm, sample));
  }
  static Keys exchange(const Keys& keys, std::span<const std::uint64_t> send_offsets,
                       std::span<const std::uint64_t> receive_offsets, RankContext& context) {
    return exchange_ranges(
        context, send_offsets, [&](std::size_t i) { return keys[i]; }, receive_offsets);
  }
};

struct StringKeyOperations {
  using Keys = StringTable;

  static KeyIndex<Keys> index(const Keys& keys, ThreadPool& pool) { return index_keys(keys, pool); }
  static std::size_t find(const Keys& keys, std::string_view key) {
    return find_lower_bound(keys, key);
  }
  static Keys gather_sample(const std::vector<std::string_view>& sample, Communicator& comm) {
    return exchange_strings(comm, [&](int) { return sample; });
  }
  static Keys exchange(const Keys& keys, std::span<const std::uint64_t> send_offsets,
                       std::span<const std::uint64_t>, RankContext& context) {
    return exchange_string_ranges(context, keys, send_offsets);
  }
};

/// The offset in this rank's sorted `keys` of each dictionary rank's range.
template <class Operations>
std::vector<std::uint64_t> split_keys(const typename Operations::Keys& keys,
                                      const Operations& operations, RankContext& context) {
  constexpr std::size_t kSamplesPerRank = 64;
  Communicator& comm = context.comm;
  const std::size_t stride = all_reduce(comm, keys.size()) / (kSamplesPerRank * comm.size()) + 1;
  std::vector<std::remove_cvref_t<decltype(keys[0])>> own_sample;
  // Ranks often hold the same keys, so each starts at a different offset.
  for (std::size_t i = stride * comm.rank() / comm.size(); i < keys.size(); i += stride) {
    own_sample.push_back(keys[i]);
  }
  const auto sample =
      operations.index(Operations::gather_sample(own_sample, comm), context.pool).keys;
  std::vector<std::uint64_t> offsets(comm.size() + 1, keys.size());
  offsets[0] = 0;
  for (int rank = 1; rank < comm.size() && !sample.empty(); ++rank) {
    offsets[rank] = operations.find(keys, sample[sample.size() * rank / comm.size()]);
  }
  return offsets;
}

/// Fills in the dictionary, the shard degrees and the global id of each key of `table`.
template <class Operations>
void number_across_ranks(LocalIdTable& table, const Operations& operations, NumberedGraph& graph,
                         RankContext& context) {
  auto keys = std::get<typename Operations::Keys>(std::move(table.keys));
  const std::vector<std::uint64_t> send_offsets = split_keys(keys, operations, context);
  const Array<std::uint64_t> receive_offsets = exchange_offsets(context.comm, send_offsets);
  keys = Operations::exchange(keys, send_offsets, receive_offsets.span(), context);
  auto index = operations.index(keys, context.pool);
  keys = {};
  table.degrees = exchange_ranges(
      context, send_offsets, [&](std::size_t i) { return table.degrees[i]; },
      receive_offsets.span());
  graph.shard_degrees =
      sum_by_index(index.indices.span(), table.degrees.span(), index.keys.size(), context.pool);
  graph.dictionary.distribution = BlockDistribution(index.keys.size(), context.comm);
  graph.dictionary.keys = std::move(index.keys);

  const GlobalId first = graph.dictionary.distribution.start(context.comm.rank());
  graph.vertices = exchange_ranges(
      context, receive_offsets.span(), [&](std::size_t i) { return first + index.indices[i]; },
      send_offsets);
}

/// Sends the columns of the declared vertices to their dictionary ranks.
StringTable distribute_vertex_fields(const NumberedGraph& graph,
                                     std::span<const std::uint32_t> declared_indices,
                                     const StringTable& fields, RankContext& context) {
  constexpr std::uint64_t kNoRecord = UINT64_MAX;
  ThreadPool& pool = context.pool;
  const BlockDistribution& distribution = graph.dictionary.distribution;
  const auto get_vertex = [&](std::size_t i) { return graph.vertices[declared_indices[i]]; };
  const auto get_rank = [&](std::size_t i) { return distribution.find_rank(get_vertex(i)); };
  const StringTable records =
      shuffle_strings(context, fields.size(), get_rank, [&](std::size_t i) { return fields[i]; });
  const Array<GlobalId> vertices = shuffle_items<GlobalId>(
      context, fields.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<GlobalId>& writer) {
        for (std::size_t i = begin; i < end; ++i) writer.emit(get_rank(i), get_vertex(i));
      });

  const int rank = context.comm.rank();
  auto record_indices = make_filled_array(pool, distribution.size(rank), kNoRecord);
  pool.parallel_for(records.size(), [&](std::size_t i) {
    if (records[i].empty()) return;
    std::uint64_t earlier = kNoRecord;
    const std::atomic_ref slot(record_indices[vertices[i] - distribution.start(rank)]);
    if (!slot.compare_exchange_strong(earlier, i) && records[earlier] != records[i]) {
      throw InputError("the vertex table lists one vertex twice, with different values");
    }
  });
  return tabulate_strings(pool, record_indices.size(), [&](std::size_t vertex) {
    return record_indices[vertex] == kNoRecord ? "" : records[record_indices[vertex]];
  });
}

}  // namespace

NumberedGraph number_vertices(EdgeShard shard, RankContext& context) {
  context.progress.begin("numbering vertices");
  const IdSchema ids = shard.description.ids;
  const std::uint64_t order_mask = get_order_mask(ids.type);
  const std::span<const std::uint64_t> declared = shard.declared.span();
  LocalIdTable table =
      ids.has_string_keys()
          ? build_local_id_table(shard.chunks, declared, std::move(shard.names), context.pool)
          : build_local_id_table(shard.chunks, declared, order_mask, context.pool);
  NumberedGraph graph{.description = std::move(shard.description),
                      .records = std::move(shard.chunks),
                      .slot_indices = std::move(table.slot_indices)};
  if (context.comm.size() == 1) {
    graph.vertices =
        tabulate_array(context.pool, table.degrees.size(), [](GlobalId id) { return id; });
    graph.dictionary = {.distribution = BlockDistribution(graph.vertices.size(), context.comm),
                        .keys = std::move(table.keys)};
    graph.shard_degrees = std::move(table.degrees);
  } else if (ids.has_string_keys()) {
    number_across_ranks(table, StringKeyOperations{}, graph, context);
  } else {
    number_across_ranks(table, IntegerKeyOperations{order_mask}, graph, context);
  }
  if (!graph.description.vertex_schema.empty()) {
    graph.dictionary.fields = distribute_vertex_fields(graph, table.declared_indices.span(),
                                                       shard.declared_fields, context);
  }
  return graph;
}

}  // namespace hubwire
