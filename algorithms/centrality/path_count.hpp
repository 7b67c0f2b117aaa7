#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace hubwire {

/// A number of paths, mantissa * 2^(256 * scale), with a 32-bit tag. A double alone overflows on a
/// grid of 520 x 520 vertices, where the counts of one level also differ too much to share an
/// exponent. Adjacent vertices nearly always have the same scale.
struct PathCount {
  static constexpr int kScaleBits = 256;
  /// Added to `key`, it increments the tag.
  static constexpr std::uint64_t kTagUnit = std::uint64_t{1} << 32;

  double mantissa;
  /// The tag above the scale, so that one comparison tests both.
  std::uint64_t key;

  std::uint32_t get_tag() const { return key >> 32; }
  std::uint32_t get_scale() const { return static_cast<std::uint32_t>(key); }

  /// `value` / 2^(256 * step_count).
  static double scale_down(double value, std::uint32_t step_count) {
    constexpr std::uint32_t kUnderflowStepCount = 9;
    if (step_count == 0) return value;
    return std::ldexp(value,
                      -kScaleBits * static_cast<int>(std::min(step_count, kUnderflowStepCount)));
  }

  /// Keeps the tag.
  void add(double other_mantissa, std::uint32_t other_scale) {
    const std::uint32_t scale = std::max(get_scale(), other_scale);
    mantissa =
        scale_down(mantissa, scale - get_scale()) + scale_down(other_mantissa, scale - other_scale);
    key += scale - get_scale();
  }

  /// Brings the mantissa of a finished sum of normalized counts back below 2^256.
  void normalize() {
    if (mantissa >= 0x1p256) [[unlikely]] {
      mantissa *= 0x1p-256;
      ++key;
    }
  }
};

}  // namespace hubwire
