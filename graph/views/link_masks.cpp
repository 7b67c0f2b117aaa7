#include "graph/views/link_masks.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "platform/hot.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// The bits of `word` selected by `mask`, packed into the low bits.
inline std::uint64_t extract_bits(std::uint64_t word, std::uint64_t mask) {
  std::uint64_t packed = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("bmi2")) {
    asm volatile("pext %2, %1, %0" : "=r"(packed) : "r"(word), "r"(mask));
    return packed;
  }
#endif
  for_each_bit(word & mask, 0, [&](std::size_t i) {
    packed |= Bitmap::bit(std::popcount(mask & (Bitmap::bit(i) - 1)));
  });
  return packed;
}

HUBWIRE_HOT std::vector<std::uint64_t> pack_masked(const std::uint64_t* words,
                                                   std::span<const LinkMasks::Mask> masks) {
  std::vector<std::uint64_t> packed(masks.size() + 1);
  std::size_t bit_count = 0;
  std::uint64_t partial_word = 0;
  for (const LinkMasks::Mask mask : masks) {
    const std::uint64_t bits = extract_bits(words[mask.word], mask.bits);
    const std::size_t offset = std::exchange(bit_count, bit_count + std::popcount(mask.bits));
    partial_word |= bits << (offset % 64);
    packed[offset / 64] = partial_word;
    partial_word = offset / 64 == bit_count / 64 ? partial_word : bits >> 1 >> (63 - offset % 64);
  }
  packed[bit_count / 64] = partial_word;
  packed.resize(Bitmap::count_words(bit_count));
  return packed;
}

}  // namespace

LinkMasks build_link_masks(const PeerLists& lists, ThreadPool& pool) {
  const LocalId* const vertices = lists.vertices.data();
  Bitmap list_starts(lists.vertices.size() + 1);
  for (const std::uint64_t start : lists.starts) list_starts.set(start);
  // The index of each mask's first vertex, and then the end.
  const auto firsts =
      select_indices<std::uint64_t>(pool, lists.vertices.size() + 1, [&](std::size_t i) {
        return list_starts.test(i) || vertices[i] / 64 != vertices[i - 1] / 64;
      });
  const auto make_mask = [&](std::size_t index) {
    LinkMasks::Mask mask{vertices[firsts[index]] / 64, 0};
    for (std::uint64_t i = firsts[index]; i < firsts[index + 1]; ++i) {
      mask.bits |= Bitmap::bit(vertices[i]);
    }
    return mask;
  };
  const auto find_first_mask = [&](std::size_t peer) -> std::uint64_t {
    return std::ranges::lower_bound(firsts, lists.starts[peer]) - firsts.begin();
  };
  return {tabulate_array(pool, firsts.size() - 1, make_mask),
          tabulate_array(pool, lists.starts.size(), find_first_mask)};
}

std::vector<std::uint64_t> LinkMasks::pack(const Bitmap& bits, int peer) const {
  return pack_masked(bits.words.data(),
                     masks.span().subspan(starts[peer], starts[peer + 1] - starts[peer]));
}

}  // namespace hubwire
