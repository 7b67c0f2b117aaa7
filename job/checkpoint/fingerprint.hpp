#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/fragment.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// The optional parts of a graph that a computation reads.
struct FingerprintScope {
  bool has_weights = true;
  bool has_fields = true;
};

/// A hash of the graph's ids, edge records and columns that does not depend on the order of the
/// records, on the ranks or on the placement.
std::uint64_t compute_fingerprint(const Fragment& fragment, FingerprintScope scope,
                                  RankContext& context);

/// A hash of the distinct `texts`, whatever their order.
std::uint64_t compute_fingerprint(const std::vector<std::string>& texts);

}  // namespace hubwire
