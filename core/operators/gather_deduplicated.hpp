#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "platform/mix_hash.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {

/// The result of `gather(keys)`, an Array parallel to `keys`, from a call with most duplicates
/// removed. The rank that owns a frequent key then gets one request per chunk, not one per item.
template <class Gather>
auto gather_deduplicated(ThreadPool& pool, std::span<const std::uint64_t> keys,
                         const Gather& gather) {
  constexpr std::size_t kCacheSize = 1024;
  static_assert(kArrayGrain <= 65536);
  // Each key's index among the requests of its chunk.
  Array<std::uint16_t> indices(keys.size());
  std::vector<std::uint64_t> chunk_offsets(keys.size() / kArrayGrain + 1);
  const Array<std::uint64_t> requests = collect_items<std::uint64_t>(
      pool, keys.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<std::uint64_t>& requested) {
        std::array<std::uint16_t, kCacheSize> cache{};
        for (std::size_t i = begin; i < end; ++i) {
          std::uint16_t& index = cache[pick_below(kCacheSize, mix_hash(keys[i]))];
          if (requested.empty() || requested[index] != keys[i]) {
            index = static_cast<std::uint16_t>(requested.size());
            requested.push_back(keys[i]);
          }
          indices[i] = index;
        }
        chunk_offsets[begin / kArrayGrain] = requested.size();
      });
  scan_counts(pool, chunk_offsets);
  const auto values = gather(requests.span());
  return tabulate_array(pool, keys.size(), [&](std::size_t i) {
    return values[chunk_offsets[i / kArrayGrain] + indices[i]];
  });
}

}  // namespace hubwire
