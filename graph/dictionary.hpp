#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/block_distribution.hpp"
#include "graph/ids.hpp"
#include "io/vertex_ids.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// One rank's shard of the map between keys and global ids. The rank whose range has a global id is
/// that vertex's dictionary rank, which is rarely its owner. All functions here are collective.
struct Dictionary {
  BlockDistribution distribution;
  /// The keys of this rank's range, in ascending order of external id.
  VertexIds keys;
  /// Parallel to `keys` if the graph has vertex columns: the encoded record, empty if the vertex
  /// was not declared.
  StringTable fields;

  /// The vertex of each of `external_ids`, or kNoVertex. All ranks pass the same list.
  std::vector<GlobalId> find(std::span<const std::string> external_ids, IdSchema schema, Side side,
                             RankContext& context) const;

  /// The keys of `vertices`, which may differ between ranks.
  VertexIds gather_keys(std::span<const GlobalId> vertices, RankContext& context) const;
};

/// The strings `vertices` of the distributed table of which this rank holds `shard`.
StringTable gather_strings(const BlockDistribution& distribution,
                           std::span<const GlobalId> vertices, const StringTable& shard,
                           RankContext& context);

/// Sets string `vertices[i]` of a new distributed table to `strings[i]`, and returns this rank's
/// shard.
StringTable scatter_strings(const BlockDistribution& distribution,
                            std::span<const GlobalId> vertices,
                            std::span<const std::string_view> strings, RankContext& context);

/// The index of the first of the ascending `keys` that is not less than `key`.
std::size_t find_lower_bound(const StringTable& keys, std::string_view key);
std::size_t find_lower_bound(const Array<std::uint64_t>& keys, std::uint64_t key,
                             std::uint64_t order_mask);

}  // namespace hubwire
