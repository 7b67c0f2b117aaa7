#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "platform/append_buffer.hpp"

namespace hubwire {

inline constexpr std::uint64_t kNoBucket = std::numeric_limits<std::uint64_t>::max();
/// Larger distances saturate to this bucket.
inline constexpr std::uint64_t kMaxBucket = std::uint64_t{1} << 62;

/// The number of `bucket` once the bucket width has been multiplied by 2^shift.
inline std::uint64_t rescale_bucket(std::uint64_t bucket, int shift) {
  if (shift >= 0) return bucket >> std::min(shift, 63);
  const int left_shift = std::min(-shift, 63);
  return bucket > kMaxBucket >> left_shift ? kMaxBucket : bucket << left_shift;
}

template <class T>
struct Bucket {
  AppendBuffer<T> items;
  bool is_coarse = false;
};

/// Emptied buckets, whose memory the queues of one thread reuse.
template <class T>
using BucketPool = std::vector<typename std::map<std::uint64_t, Bucket<T>>::node_type>;

/// Items by bucket number, smallest first. Numbers may be far apart, and may come in any order.
///
/// As in a radix heap, buckets far from the one last taken share a coarse bucket, keyed by a lower
/// bound. That bounds the number of buckets, and lets the caller drop stale items in bulk.
template <class T>
class BucketQueue {
 public:
  explicit BucketQueue(BucketPool<T>& pool) : pool_(&pool) {}

  void clear() {
    buckets_.clear();
    cache_.fill({});
  }

  /// A lower bound on the items' buckets, or kNoBucket if there is no item.
  std::uint64_t get_first_bucket() {
    // A bucket is kept while it is being refilled, and dropped only when found empty.
    while (!buckets_.empty() && buckets_.begin()->second.items.empty()) {
      clear_coarse_flag(buckets_.begin()->second);
      CacheEntry& cached = cache_[buckets_.begin()->first % cache_.size()];
      if (cached.bucket == buckets_.begin()->first) cached = {};
      pool_->push_back(buckets_.extract(buckets_.begin()));
    }
    return buckets_.empty() ? kNoBucket : buckets_.begin()->first;
  }
  std::size_t get_first_size() {
    return get_first_bucket() == kNoBucket ? 0 : buckets_.begin()->second.items.size();
  }

  AppendBuffer<T>& operator[](std::uint64_t bucket) {
    CacheEntry& cached = cache_[bucket % cache_.size()];
    if (cached.bucket != bucket) [[unlikely]] {
      cached = {bucket, &open_bucket(bucket)};
    }
    return *cached.items;
  }

  /// Replaces `items` by those of the bucket that get_first_bucket() has just returned. Returns
  /// false if that bucket was coarse, in which case the caller must insert the items again.
  [[nodiscard]] bool take_first(AppendBuffer<T>& items) {
    auto& [key, bucket] = *buckets_.begin();
    last_taken_ = key;
    items.clear();
    std::swap(items, bucket.items);
    return !clear_coarse_flag(bucket);
  }

  /// Renumbers the buckets after their width has been multiplied by 2^shift. Items are sorted into
  /// the new buckets lazily, when their old one is taken.
  void rescale(int shift) {
    cache_.fill({});
    last_taken_ = rescale_bucket(last_taken_, shift);
    for (auto& [key, old_bucket] : std::exchange(buckets_, {})) {
      if (old_bucket.items.empty()) continue;
      Bucket<T>& bucket = buckets_[rescale_bucket(key, shift)];
      bucket.is_coarse = true;
      if (bucket.items.size() < old_bucket.items.size()) std::swap(bucket.items, old_bucket.items);
      bucket.items.add_all(old_bucket.items.span());
    }
  }

 private:
  /// Buckets nearer than this to the one last taken are exact.
  static constexpr std::uint64_t kExactRange = 256;
  /// A coarse bucket spans at most 1/16 of its distance from the one last taken.
  static constexpr int kCoarseBits = 5;

  struct CacheEntry {
    std::uint64_t bucket = kNoBucket;
    AppendBuffer<T>* items = nullptr;
  };

  /// Returns the previous flag. Any cache entry may point to a coarse bucket.
  bool clear_coarse_flag(Bucket<T>& bucket) {
    if (!bucket.is_coarse) [[likely]] {
      return false;
    }
    cache_.fill({});
    bucket.is_coarse = false;
    return true;
  }

  [[gnu::noinline]] AppendBuffer<T>& open_bucket(std::uint64_t number) {
    const std::uint64_t gap = std::max(number, last_taken_) - std::min(number, last_taken_);
    const int shift = gap < kExactRange ? 0 : static_cast<int>(std::bit_width(gap)) - kCoarseBits;
    const std::uint64_t key = number >> shift << shift;
    Bucket<T>& bucket = find_or_insert(key);
    bucket.is_coarse = bucket.is_coarse || key != number;
    return bucket.items;
  }

  Bucket<T>& find_or_insert(std::uint64_t key) {
    const auto after = buckets_.lower_bound(key);
    if (after != buckets_.end() && after->first == key) return after->second;
    if (pool_->empty()) return buckets_.try_emplace(after, key)->second;
    pool_->back().key() = key;
    const auto inserted = buckets_.insert(after, std::move(pool_->back()));
    pool_->pop_back();
    return inserted->second;
  }

  std::map<std::uint64_t, Bucket<T>> buckets_;
  std::uint64_t last_taken_ = 0;
  std::array<CacheEntry, 128> cache_;
  BucketPool<T>* pool_;
};

}  // namespace hubwire
