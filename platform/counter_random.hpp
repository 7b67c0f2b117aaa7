#pragma once

#include <cstdint>

namespace hubwire {

class SplitMix64 {
 public:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

  explicit SplitMix64(std::uint64_t state) : state_(state) {}

  /// A bijection on 64-bit integers.
  static std::uint64_t mix_bits(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  std::uint64_t draw_bits() { return mix_bits(state_ += kIncrement); }
  /// In [0, 1).
  double draw_fraction() { return static_cast<double>(draw_bits() >> 11) * 0x1p-53; }
  /// In [0, limit), with a bias of at most limit / 2^64.
  std::uint64_t draw_below(std::uint64_t limit) {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(draw_bits()) * limit >> 64);
  }

 private:
  std::uint64_t state_;
};

/// SplitMix64 started from a key. The numbers depend only on the key, so a key of the seed and
/// global ids gives the same numbers on any rank and thread.
class CounterRandom : public SplitMix64 {
 public:
  explicit CounterRandom(std::uint64_t seed, std::uint64_t stream = 0, std::uint64_t substream = 0)
      : SplitMix64(mix_bits(mix_bits(mix_bits(mix_bits(seed + kIncrement) ^ stream) + kIncrement) ^
                            substream)) {}
};

}  // namespace hubwire
