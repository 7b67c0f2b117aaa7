#pragma once

#include <cstdint>
#include <limits>

namespace hubwire {

/// A vertex's index in the sorted external ids, so that global ids compare as external ids do.
using GlobalId = std::uint64_t;

/// A vertex's index on one rank: the owned vertices, then the ghosts.
using LocalId = std::uint32_t;

inline constexpr GlobalId kNoVertex = std::numeric_limits<GlobalId>::max();

}  // namespace hubwire
