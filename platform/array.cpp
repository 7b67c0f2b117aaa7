#include "platform/array.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <new>

namespace hubwire {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
constexpr std::align_val_t kCacheLineAlignment{64};

/// Mapped directly, so that freeing returns the memory at once whatever malloc the process uses.
class HugeBlock {
 public:
  explicit HugeBlock(std::size_t bytes)
      : bytes_(bytes),
        mapping_(mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    madvise(start(), bytes, MADV_HUGEPAGE);
  }
  HugeBlock(const HugeBlock&) = delete;
  HugeBlock& operator=(const HugeBlock&) = delete;
  ~HugeBlock() { munmap(mapping_, bytes_ + kHugePageBytes); }

  std::size_t bytes() const { return bytes_; }
  void* start() const {
    void* start = mapping_;
    std::size_t capacity = bytes_ + kHugePageBytes;
    return std::align(kHugePageBytes, bytes_, start, capacity);
  }

 private:
  std::size_t bytes_;
  void* mapping_;
};

class BlockCache {
 public:
  /// Never destroyed, since arrays may outlive any static object.
  static BlockCache& get_instance() {
    static auto* const cache = new BlockCache;
    return *cache;
  }

  std::unique_ptr<HugeBlock> acquire_block(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto best_fit = blocks_.lower_bound(bytes);
    if (best_fit != blocks_.end() && best_fit->first <= bytes + bytes / 4) {
      cached_bytes_ -= best_fit->first;
      return std::move(blocks_.extract(best_fit).mapped());
    }
    shrink_to(cached_bytes_ - std::min(cached_bytes_, bytes));
    return std::make_unique<HugeBlock>(bytes);
  }

  void release_block(std::unique_ptr<HugeBlock> block) {
    const std::scoped_lock lock(mutex_);
    if (user_count_ == 0 || cached_bytes_ + block->bytes() > kMaxCachedBytes) return;
    cached_bytes_ += block->bytes();
    blocks_.emplace(block->bytes(), std::move(block));
  }

  void adjust_user_count(int delta) {
    const std::scoped_lock lock(mutex_);
    user_count_ += delta;
    if (delta < 0) shrink_to(0);
  }

 private:
  static constexpr std::size_t kMaxCachedBytes = std::size_t{160} << 20;

  void shrink_to(std::size_t bytes) {
    while (cached_bytes_ > bytes) cached_bytes_ -= blocks_.extract(blocks_.begin()).key();
  }

  std::mutex mutex_;
  std::multimap<std::size_t, std::unique_ptr<HugeBlock>> blocks_;
  std::size_t cached_bytes_ = 0;
  int user_count_ = 0;
};

std::shared_ptr<void> allocate_huge(std::size_t bytes) {
  // A long tail is rounded up to a huge page, which is much faster to fault in than small ones.
  const std::size_t size =
      std::max(bytes, (bytes + kHugePageBytes * 3 / 4) / kHugePageBytes * kHugePageBytes);
  HugeBlock* const block = BlockCache::get_instance().acquire_block(size).release();
  return {block->start(), [block](void*) {
            BlockCache::get_instance().release_block(std::unique_ptr<HugeBlock>(block));
          }};
}

}  // namespace

std::shared_ptr<void> allocate_block(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (bytes >= kHugePageBytes) return allocate_huge(bytes);
  return {::operator new(bytes, kCacheLineAlignment),
          [](void* block) { ::operator delete(block, kCacheLineAlignment); }};
}

BlockReuse::BlockReuse() { BlockCache::get_instance().adjust_user_count(1); }
BlockReuse::~BlockReuse() { BlockCache::get_instance().adjust_user_count(-1); }

void discard_pages(std::span<std::byte> bytes) {
  void* start = bytes.data();
  std::size_t capacity = bytes.size();
  if (std::align(kHugePageBytes, kHugePageBytes, start, capacity) != nullptr) {
    madvise(start, capacity / kHugePageBytes * kHugePageBytes, MADV_DONTNEED);
  }
}

}  // namespace hubwire
