#include "graph/dictionary.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "graph/keys/key_index.hpp"
#include "graph/string_exchange.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

std::optional<std::size_t> find_key(const VertexIds& keys, const VertexKey& key, IdType type) {
  const auto verify = [](const auto& column, const auto& expected, std::size_t index) {
    return index < column.size() && column[index] == expected ? std::optional(index) : std::nullopt;
  };
  if (const auto* strings = std::get_if<StringTable>(&keys)) {
    const auto& text = std::get<std::string>(key);
    return verify(*strings, text, find_lower_bound(*strings, text));
  }
  const auto& words = std::get<Array<std::uint64_t>>(keys);
  const std::uint64_t word = std::get<std::uint64_t>(key);
  return verify(words, word, find_lower_bound(words, word, get_order_mask(type)));
}

/// tabulate_strings() of `strings[indices[i]]`, which prefetches because the indices are random.
template <class Index>
StringTable select_strings(const StringTable& strings, std::span<const Index> indices,
                           ThreadPool& pool) {
  constexpr std::size_t kPrefetchDistance = 8;
  return tabulate_strings(pool, indices.size(), [&](std::size_t i) {
    if (i + 2 * kPrefetchDistance < indices.size()) {
      __builtin_prefetch(strings.ends.data() + indices[i + 2 * kPrefetchDistance]);
      __builtin_prefetch(strings.bytes.data() + strings.start(indices[i + kPrefetchDistance]));
    }
    return strings[indices[i]];
  });
}

}  // namespace

std::size_t find_lower_bound(const StringTable& keys, std::string_view key) {
  std::size_t low = 0;
  for (std::size_t high = keys.size(); low < high;) {
    const std::size_t middle = std::midpoint(low, high);
    if (keys[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

std::size_t find_lower_bound(const Array<std::uint64_t>& keys, std::uint64_t key,
                             std::uint64_t order_mask) {
  const auto get_order = [order_mask](std::uint64_t word) { return word ^ order_mask; };
  return std::ranges::lower_bound(keys, get_order(key), {}, get_order) - keys.begin();
}

std::vector<GlobalId> Dictionary::find(std::span<const std::string> external_ids, IdSchema schema,
                                       Side side, RankContext& context) const {
  struct Match {
    std::uint64_t index;
    GlobalId vertex;
  };
  const GlobalId first = distribution.start(context.comm.rank());
  const Array<Match> matches = collect_items<Match>(
      context.pool, external_ids.size(), 1024,
      [&](std::size_t begin, std::size_t end, std::vector<Match>& found) {
        for (std::size_t index = begin; index < end; ++index) {
          const auto key = parse_external_id(external_ids[index], schema, side);
          if (const auto position = key ? find_key(keys, *key, schema.type) : std::nullopt) {
            found.push_back({index, first + *position});
          }
        }
      });
  std::vector<GlobalId> vertices(external_ids.size(), kNoVertex);
  for (const Match& match : all_gather<Match>(context.comm, matches.span())) {
    vertices[match.index] = match.vertex;
  }
  return vertices;
}

VertexIds Dictionary::gather_keys(std::span<const GlobalId> vertices, RankContext& context) const {
  if (const auto* strings = std::get_if<StringTable>(&keys)) {
    return gather_strings(distribution, vertices, *strings, context);
  }
  const std::span<const std::uint64_t> shard = std::get<Array<std::uint64_t>>(keys).span();
  if (context.comm.size() == 1) return distribution.gather(vertices, shard, context);
  // Without deduplication, one rank would receive a request from every vertex of a giant component.
  const auto distinct = index_keys(vertices, context.pool);
  const Array<std::uint64_t> replies = distribution.gather(distinct.keys.span(), shard, context);
  return tabulate_array(context.pool, vertices.size(),
                        [&](std::size_t i) { return replies[distinct.indices[i]]; });
}

StringTable gather_strings(const BlockDistribution& distribution,
                           std::span<const GlobalId> vertices, const StringTable& shard,
                           RankContext& context) {
  if (context.comm.size() == 1) return select_strings(shard, vertices, context.pool);
  const auto distinct = index_keys(vertices, context.pool);
  const GatherScatterPlan plan(distribution, distinct.keys.span(), context);
  const PeerLists& requests = plan.get_served_indices();
  const StringTable replies =
      exchange_string_ranges(context, select_strings(shard, requests.vertices.span(), context.pool),
                             requests.starts.span());
  return select_strings(replies, distinct.indices.span(), context.pool);
}

StringTable scatter_strings(const BlockDistribution& distribution,
                            std::span<const GlobalId> vertices,
                            std::span<const std::string_view> strings, RankContext& context) {
  const auto get_rank = [&](std::size_t i) { return distribution.find_rank(vertices[i]); };
  const StringTable received = shuffle_strings(context, vertices.size(), get_rank,
                                               [&](std::size_t i) { return strings[i]; });
  const Array<GlobalId> received_vertices = shuffle_items<GlobalId>(
      context, vertices.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<GlobalId>& writer) {
        for (std::size_t i = begin; i < end; ++i) writer.emit(get_rank(i), vertices[i]);
      });
  const int rank = context.comm.rank();
  auto shard = make_filled_array(context.pool, distribution.size(rank), std::string_view());
  context.pool.parallel_for(received.size(), [&](std::size_t i) {
    shard[received_vertices[i] - distribution.start(rank)] = received[i];
  });
  return tabulate_strings(context.pool, shard.size(), [&](std::size_t i) { return shard[i]; });
}

}  // namespace hubwire
