#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace hubwire {

/// Uninitialised memory, aligned to a cache line. Large blocks get huge pages.
std::shared_ptr<void> allocate_block(std::size_t bytes);

/// While an instance exists, a few freed large blocks are cached for reuse, because the kernel must
/// zero new pages. Cached blocks are unmapped before a new block is mapped.
class BlockReuse {
 public:
  BlockReuse();
  BlockReuse(const BlockReuse&) = delete;
  BlockReuse& operator=(const BlockReuse&) = delete;
  ~BlockReuse();
};

/// Releases the whole huge pages in `bytes`, whose contents are lost.
void discard_pages(std::span<std::byte> bytes);

/// A fixed-size array of plain data that owns its memory or is a view of a mapped file. Unlike a
/// vector it is not zeroed on allocation, so the first thread to write a page decides its NUMA
/// node.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  Array() = default;
  explicit Array(std::size_t size)
      : owner_(allocate_block(size * sizeof(T))),
        data_(static_cast<T*>(owner_.get())),
        size_(size) {}
  Array(std::size_t size, T value) : Array(size) { std::fill_n(data_, size, value); }
  /// A view of memory that `owner` keeps alive. An empty one has null data(), like Array().
  Array(std::span<T> view, std::shared_ptr<void> owner)
      : owner_(std::move(owner)), data_(view.empty() ? nullptr : view.data()), size_(view.size()) {}

  static Array copy_of(std::span<const T> items) {
    Array copy(items.size());
    std::copy(items.begin(), items.end(), copy.data());
    return copy;
  }

  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  Array(Array&& other) noexcept { *this = std::move(other); }
  Array& operator=(Array&& other) noexcept {
    owner_ = std::move(other.owner_);
    data_ = std::exchange(other.data_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Array() = default;

  /// A second owner of the same memory.
  Array share() const { return Array({data_, size_}, owner_); }

  /// Keeps the first `size` items. Pages of a large array that were never written cost nothing.
  void truncate(std::size_t size) {
    assert(size <= size_);
    size_ = size;
  }

  /// Releases the whole huge pages of items [begin, end), which must not be read again.
  void discard(std::size_t begin, std::size_t end) {
    discard_pages(std::as_writable_bytes(span().subspan(begin, end - begin)));
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  std::span<T> span() { return {data_, size_}; }
  std::span<const T> span() const { return {data_, size_}; }
  T& operator[](std::size_t index) {
    assert(index < size_);
    return data_[index];
  }
  const T& operator[](std::size_t index) const {
    assert(index < size_);
    return data_[index];
  }

 private:
  std::shared_ptr<void> owner_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace hubwire
