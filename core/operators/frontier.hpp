#pragma once

#include <cstddef>
#include <span>

#include "core/engine.hpp"
#include "platform/bitmap.hpp"

namespace hubwire {

/// A set of owned vertices, held as a list, a bitmap or both. Nothing here is collective.
class Frontier {
 public:
  /// `vertices` are distinct, in any order.
  explicit Frontier(Array<LocalId> vertices = {})
      : size_(vertices.size()), has_list_(true), list_(std::move(vertices)) {}
  /// `bitmap` has a bit for each local vertex, of which `size`, all of owned vertices, are set.
  Frontier(Bitmap bitmap, std::size_t size)
      : size_(size), has_bitmap_(true), bitmap_(std::move(bitmap)) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool has_list() const { return has_list_; }

  /// Builds the list, in ascending order, if the frontier has none.
  std::span<const LocalId> get_list(const Engine& engine);
  /// Builds the bitmap if the frontier has none.
  const Bitmap& get_bitmap(const Engine& engine);

  // A traversal refills one frontier in every step, and keeps its memory. It writes through one of
  // the next three, which invalidate the other representation, and then calls set_size().

  /// Capacity for `capacity` vertices. The items are kept if that takes no allocation.
  LocalId* edit_list(std::size_t capacity);
  /// The bitmap of the present vertices. Bits of ghosts may be set, and are not members.
  Bitmap& edit_bitmap(const Engine& engine);
  /// The same with unspecified words.
  Bitmap& overwrite_bitmap(const Engine& engine);
  void set_size(std::size_t size) { size_ = size; }

  /// Calls `visit(vertex)` in parallel.
  template <class Visit>
  void for_each(const Engine& engine, const Visit& visit) const {
    if (has_list_) {
      return engine.pool().parallel_for(size_, [&](std::size_t i) { visit(list_[i]); });
    }
    engine.pool().parallel_for_ranges(engine.fragment().owned_count, kVertexGrain,
                                      [&](std::size_t begin, std::size_t end, int) {
                                        bitmap_.for_each<true>(begin, end, visit);
                                      });
  }

  /// A multiple of 64, so that no two chunks share a bitmap word.
  static constexpr std::size_t kVertexGrain = 16384;

 private:
  void allocate_bitmap(const Engine& engine);

  std::size_t size_;
  bool has_list_ = false;
  bool has_bitmap_ = false;
  /// May be longer than `size_`.
  Array<LocalId> list_;
  Bitmap bitmap_;
};

/// The owned vertices for which `predicate(vertex)` holds.
template <class Predicate>
Frontier filter_vertices(const Engine& engine, const Predicate& predicate) {
  Bitmap bitmap(engine.fragment().local_count());
  const auto filter_range = [&](std::size_t begin, std::size_t end) {
    std::size_t count = 0;
    for (std::size_t first = begin; first < end; first += 64) {
      count += std::popcount(bitmap.words[first / 64] = make_mask(first, end, predicate));
    }
    return count;
  };
  const std::size_t size =
      engine.pool().parallel_reduce(engine.fragment().owned_count, std::size_t{0}, filter_range,
                                    std::plus(), Frontier::kVertexGrain);
  return {std::move(bitmap), size};
}

}  // namespace hubwire
