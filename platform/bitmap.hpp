#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include "platform/array.hpp"

namespace hubwire {

/// Calls `visit(first + i)` for each set bit i of `word`.
template <class Visit>
void for_each_bit(std::uint64_t word, std::size_t first, const Visit& visit) {
  for (; word != 0; word &= word - 1) visit(first + std::countr_zero(word));
}

/// The word whose bit i is `predicate(first + i)`, for indices below `end`. With for_each_bit it
/// selects items without a branch or a store that depends on them.
template <class Predicate>
std::uint64_t make_mask(std::size_t first, std::size_t end, const Predicate& predicate) {
  std::uint64_t word = 0;
#pragma GCC unroll 4
  for (std::size_t index = std::min(end, first + 64); index > first; --index) {
    word = 2 * word + predicate(index - 1);
  }
  return word;
}

/// The set bits i of `word` for which `predicate(first + i)`.
template <class Predicate>
std::uint64_t filter_mask(std::uint64_t word, std::size_t first, const Predicate& predicate) {
  std::uint64_t selected = 0;
  for_each_bit(word, 0,
               [&](std::size_t i) { selected |= std::uint64_t{predicate(first + i)} << i; });
  return selected;
}

struct Bitmap {
  Array<std::uint64_t> words;

  Bitmap() = default;
  /// All bits are zero.
  explicit Bitmap(std::size_t bits) : words(count_words(bits), 0) {}

  static std::size_t count_words(std::size_t bits) { return (bits + 63) / 64; }
  static std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << (index % 64); }
  /// The bits of word `word` whose index is below `limit`.
  static std::uint64_t below(std::size_t limit, std::size_t word) {
    if (word != limit / 64) return word < limit / 64 ? ~std::uint64_t{0} : 0;
    return bit(limit) - 1;
  }

  bool test(std::size_t index) const { return ((words[index / 64] >> (index % 64)) & 1) != 0; }
  void set(std::size_t index) { words[index / 64] |= bit(index); }
  /// Sets bit `first + i` for each set bit i of `word`.
  void set_word(std::size_t first, std::uint64_t word) {
    words[first / 64] |= word << (first % 64);
    const std::uint64_t overflow = word >> 1 >> (63 - first % 64);
    if (overflow != 0) words[first / 64 + 1] |= overflow;
  }
  void clear() { std::fill(words.begin(), words.end(), 0); }

  /// Calls `visit(index)` in order for the bits in [begin, end) that are `kValue`. `begin` must
  /// start a word.
  template <bool kValue, class Visit>
  void for_each(std::size_t begin, std::size_t end, const Visit& visit) const {
    for (std::size_t word = begin / 64; word < count_words(end); ++word) {
      const std::uint64_t bits = (kValue ? words[word] : ~words[word]) & below(end, word);
      if (~bits != 0) {
        for_each_bit(bits, word * 64, visit);
      } else {
        for (std::size_t index = word * 64; index < word * 64 + 64; ++index) visit(index);
      }
    }
  }

  /// Sets a bit that other threads may be setting too. Returns true on the one thread that set it.
  bool test_and_set(std::size_t index) {
    const std::atomic_ref word(words[index / 64]);
    return (word.load(std::memory_order_relaxed) & bit(index)) == 0 &&
           (word.fetch_or(bit(index), std::memory_order_relaxed) & bit(index)) == 0;
  }
};

}  // namespace hubwire
