#pragma once

#include <array>

#include "graph/views/csr.hpp"
#include "graph/views/link_masks.hpp"
#include "platform/bitmap.hpp"

namespace hubwire {

/// The first neighbors of each row, which usually let a pull step find a visited neighbor without
/// reading the CSR.
struct PullIndex {
  static constexpr std::size_t kTailSize = 4;

  /// Indexed by row: the first neighbor, which in degree order has the highest degree and is the
  /// most likely to be visited.
  Array<LocalId> heads;
  /// Indexed by row: the next neighbors, padded with the last one.
  Array<std::array<LocalId, kTailSize>> following;
  /// The rows with at least one neighbor, with more than one, and with more than the index holds.
  Bitmap has_head;
  Bitmap has_tail;
  Bitmap has_rest;
  /// The owned vertices whose frontier bits each peer needs for a pull step.
  LinkMasks linked;
};

PullIndex build_pull_index(const Csr& csr, const HaloExchangePlan& links, ThreadPool& pool);

}  // namespace hubwire
