#include "core/operators/frontier.hpp"

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "platform/hot.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Converting a chunk takes several microseconds even if it has few members.
constexpr std::size_t kBitmapToListGrain = 8 * Frontier::kVertexGrain;

HUBWIRE_HOT std::uint64_t count_bits_in_range(const Bitmap& bitmap, std::size_t begin,
                                              std::size_t end) {
  std::uint64_t count = 0;
  for (std::size_t word = begin / 64; word < end / 64; ++word) {
    count += std::popcount(bitmap.words[word]);
  }
  if (end % 64 != 0) count += std::popcount(bitmap.words[end / 64] & Bitmap::below(end, end / 64));
  return count;
}

HUBWIRE_HOT void list_bits_in_range(const Bitmap& bitmap, std::size_t begin, std::size_t end,
                                    LocalId* next) {
  const std::uint64_t* const words = bitmap.words.data();
  const auto append = [&](LocalId vertex) { *next++ = vertex; };
  for (std::size_t word = begin / 64; word < end / 64; ++word) {
    for_each_bit(words[word], word * 64, append);
  }
  if (end % 64 != 0) {
    for_each_bit(words[end / 64] & Bitmap::below(end, end / 64), end / 64 * 64, append);
  }
}

}  // namespace

std::span<const LocalId> Frontier::get_list(const Engine& engine) {
  if (!has_list_) {
    ThreadPool& pool = engine.pool();
    const std::size_t owned_count = engine.fragment().owned_count;
    // One thread needs no offsets.
    const std::size_t grain = pool.size() == 1 ? owned_count + 1 : kBitmapToListGrain;
    std::vector<std::uint64_t> offsets(owned_count / grain + 1);
    if (owned_count > grain) {
      pool.parallel_for_ranges(owned_count, grain, [&](std::size_t begin, std::size_t end, int) {
        offsets[begin / grain] = count_bits_in_range(bitmap_, begin, end);
      });
      scan_counts(pool, offsets);
    }
    if (list_.size() < size_) list_ = Array<LocalId>(size_);
    pool.parallel_for_ranges(owned_count, grain, [&](std::size_t begin, std::size_t end, int) {
      list_bits_in_range(bitmap_, begin, end, list_.data() + offsets[begin / grain]);
    });
    has_list_ = true;
  }
  return list_.span().first(size_);
}

const Bitmap& Frontier::get_bitmap(const Engine& engine) {
  if (!has_bitmap_) {
    allocate_bitmap(engine);
    fill_array(engine.pool(), bitmap_.words.span(), std::uint64_t{0});
    if (engine.pool().size() == 1 || size_ <= kVertexGrain) {
      for (const LocalId vertex : list_.span().first(size_)) bitmap_.set(vertex);
    } else {
      for_each(engine, [&](LocalId vertex) { bitmap_.test_and_set(vertex); });
    }
    has_bitmap_ = true;
  }
  return bitmap_;
}

LocalId* Frontier::edit_list(std::size_t capacity) {
  if (list_.size() < capacity) list_ = Array<LocalId>(capacity);
  has_list_ = true;
  has_bitmap_ = false;
  return list_.data();
}

Bitmap& Frontier::edit_bitmap(const Engine& engine) {
  get_bitmap(engine);
  return overwrite_bitmap(engine);
}

Bitmap& Frontier::overwrite_bitmap(const Engine& engine) {
  allocate_bitmap(engine);
  has_bitmap_ = true;
  has_list_ = false;
  return bitmap_;
}

void Frontier::allocate_bitmap(const Engine& engine) {
  const std::size_t word_count = Bitmap::count_words(engine.fragment().local_count());
  if (bitmap_.words.size() != word_count) bitmap_.words = Array<std::uint64_t>(word_count);
}

}  // namespace hubwire
