#pragma once

#include <span>

#include "platform/array.hpp"

namespace hubwire {

/// A growing list of plain items. Unlike a vector it can append conditionally without a branch.
template <class T>
class AppendBuffer {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  std::span<const T> span() const { return {items_.data(), size_}; }
  void clear() { size_ = 0; }

  /// The end of the items, with capacity for `count` more. set_end() then sets the new end.
  T* reserve_tail(std::size_t count) {
    if (size_ + count > items_.size()) [[unlikely]]
      grow(size_ + count);
    return items_.data() + size_;
  }
  void set_end(const T* end) { size_ = end - items_.data(); }

  void add(T item, bool should_add = true) {
    const std::size_t size = size_;
    *reserve_tail(1) = item;
    size_ = size + should_add;
  }
  void add_all(std::span<const T> items) {
    set_end(std::copy(items.begin(), items.end(), reserve_tail(items.size())));
  }

 private:
  [[gnu::noinline]] void grow(std::size_t min_capacity) {
    Array<T> larger(std::max<std::size_t>(2 * min_capacity, 128));
    std::copy_n(items_.data(), size_, larger.data());
    items_ = std::move(larger);
  }

  Array<T> items_;
  std::size_t size_ = 0;
};

}  // namespace hubwire
