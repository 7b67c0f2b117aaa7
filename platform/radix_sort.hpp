#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace hubwire {

/// Stable sort by a 64-bit key that skips the bits in which no two keys differ. `items` and
/// `scratch` have the same size and may be swapped: afterwards `items` is the sorted one.
template <class T, class GetKey>
void radix_sort(std::span<T>& items, std::span<T>& scratch, const GetKey& get_key) {
  constexpr int kMaxDigitBits = 12;
  if (items.size() < 2) return;
  const std::uint64_t first_key = get_key(items[0]);
  std::uint64_t varying_bits = 0;
  for (const T& item : items) varying_bits |= get_key(item) ^ first_key;

  const int max_digit_bits =
      std::clamp(static_cast<int>(std::bit_width(items.size())), 4, kMaxDigitBits);
  std::array<std::size_t, 1 << kMaxDigitBits> offsets;
  while (varying_bits != 0) {
    const int shift = std::countr_zero(varying_bits);
    const int remaining_bits = static_cast<int>(std::bit_width(varying_bits)) - shift;
    const int remaining_passes = (remaining_bits + max_digit_bits - 1) / max_digit_bits;
    const std::uint64_t mask =
        (1U << ((remaining_bits + remaining_passes - 1) / remaining_passes)) - 1;
    std::fill_n(offsets.begin(), mask + 1, 0);
    for (const T& item : items) ++offsets[(get_key(item) >> shift) & mask];
    std::size_t start = 0;
    for (std::size_t digit = 0; digit <= mask; ++digit)
      start += std::exchange(offsets[digit], start);
    T* const sorted = scratch.data();
    for (const T item : items) sorted[offsets[(get_key(item) >> shift) & mask]++] = item;
    std::swap(items, scratch);
    varying_bits &= ~(mask << shift);
  }
}

}  // namespace hubwire
