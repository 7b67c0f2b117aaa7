#pragma once

#include <cstdint>

namespace hubwire {

/// A deterministic hash, so that placement is reproducible.
inline std::uint64_t mix_hash(std::uint64_t number, std::uint64_t salt = 0) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const std::uint64_t product = (number + salt * 0xd1342543de82ef95) * kGoldenRatio;
  return (product ^ product >> 32) * kGoldenRatio;
}

/// A number below `limit`, which must fit 32 bits, from the high bits of a mix_hash().
inline std::uint32_t pick_below(std::uint64_t limit, std::uint64_t bits) {
  return (bits >> 32) * limit >> 32;
}

}  // namespace hubwire
