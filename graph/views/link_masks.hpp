#pragma once

#include <vector>

#include "graph/halo_exchange.hpp"
#include "platform/bitmap.hpp"

namespace hubwire {

/// PeerLists as bit masks, which select a peer's vertices from a bitmap one word at a time.
struct LinkMasks {
  struct Mask {
    std::uint64_t word;
    std::uint64_t bits;
  };

  /// The non-zero masks, grouped by peer.
  Array<Mask> masks;
  Array<std::uint64_t> starts;

  /// The bits of the vertices of `peer`, packed contiguously.
  std::vector<std::uint64_t> pack(const Bitmap& bits, int peer) const;
};

LinkMasks build_link_masks(const PeerLists& lists, ThreadPool& pool);

}  // namespace hubwire
