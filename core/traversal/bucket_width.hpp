#pragma once

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "core/traversal/propagation_context.hpp"

namespace hubwire {

/// Frontier statistics since the bucket width was last reviewed. They are summed over ranks.
struct BucketStats {
  float vertex_count = 0;
  /// The width should be divided by 2 to this power.
  std::uint16_t narrowing_bits = 0;
  bool has_reexpansions = false;

  BucketStats operator+(const BucketStats& other) const {
    return {vertex_count + other.vertex_count, std::max(narrowing_bits, other.narrowing_bits),
            has_reexpansions || other.has_reexpansions};
  }
};

/// The bucket width (delta) of delta-stepping, a power of two. No one width suits all weights: a
/// wide bucket degenerates to Bellman-Ford, and a narrow one costs a round per vertex. So it
/// narrows when a bucket's vertices are expanded repeatedly, and widens when buckets are nearly
/// empty. Ranks that pass the same arguments to adapt() keep the same width.
class BucketWidth {
 public:
  explicit BucketWidth(double initial_width);

  double get_resolution() const { return std::ldexp(1.0, -exponent_); }

  /// Looks at the next `frontier` of `bucket`. Returns false if it must be queued again instead of
  /// being expanded, because adapt() has to narrow the bucket first.
  template <class Program>
  bool admit_frontier(const PropagationContext<Program>& context, std::uint64_t bucket,
                      std::span<const VertexMessage<typename Program::State>> frontier) {
    if (bucket != bucket_) restart_bucket(bucket);
    const bool is_overfull = frontier.size() > kMaxWidenedFrontier && can_restore_width();
    if (++iteration_count_ <= kUntrackedIterations) [[likely]] {
      repeat_budget_ += static_cast<double>(frontier.size());
    } else {
      track_reexpansions(context, frontier);
    }
    if (!is_overfull && repeat_budget_ >= 0) [[likely]] {
      stats_.vertex_count += static_cast<float>(frontier.size());
      return true;
    }
    const auto [nearest, farthest] =
        std::ranges::minmax(frontier, {}, [](const auto& message) { return message.state; });
    request_narrowing(static_cast<double>(farthest.state - nearest.state));
    return false;
  }

  /// Forgets which vertices have been expanded, for a caller that queues them again on purpose.
  void restart_bucket(std::uint64_t bucket = kNoBucket);

  const BucketStats& get_stats() const { return stats_; }
  bool is_review_due() const { return period_bucket_count_ >= kBucketsPerPeriod; }

  /// Multiplies the width by 2^shift and returns `shift`, which is usually 0. `stats` is the sum
  /// over all ranks, and may be empty unless a review is due or a rank has requested narrowing.
  int adapt(std::uint64_t next_bucket, BucketStats stats);

 private:
  /// A bucket of a suitable width is empty after fewer iterations, and costs no tracking.
  static constexpr int kUntrackedIterations = 8;
  static constexpr std::size_t kMaxWidenedFrontier = 1024;
  static constexpr int kBucketsPerPeriod = 64;

  /// A vertex's first expansion earns twice its cost, and each further one spends it. Large
  /// frontiers are sampled by a hash of the vertex.
  template <class Program>
  [[gnu::noinline]] void track_reexpansions(
      const PropagationContext<Program>& context,
      std::span<const VertexMessage<typename Program::State>> frontier) {
    const std::size_t stride = frontier.size() / 2048 + 1;
    const std::uint64_t max_hash = UINT32_MAX / stride;
    for (const auto message : frontier) {
      const LocalId vertex = message.vertex;
      if (vertex * std::uint32_t{0x9e3779b1} > max_hash || context.is_stale(message)) continue;
      const auto cost = static_cast<double>((context.edges->degree(vertex) + 1) * stride);
      const bool is_first = expanded_.insert(vertex).second;
      repeat_budget_ += is_first ? 2 * cost : -cost;
      stats_.has_reexpansions = stats_.has_reexpansions || !is_first;
    }
  }

  bool can_restore_width() const;
  void request_narrowing(double frontier_span);
  int choose_periodic_shift(std::uint64_t next_bucket, BucketStats stats) const;

  int initial_exponent_;
  int exponent_;

  // Of the bucket being emptied.
  std::uint64_t bucket_ = kNoBucket;
  std::uint64_t iteration_count_ = 0;
  double repeat_budget_ = 0;
  absl::flat_hash_set<LocalId> expanded_;

  // Of the period since the width was last reviewed.
  BucketStats stats_;
  std::uint64_t period_first_bucket_ = 0;
  std::uint64_t period_last_bucket_ = 0;
  int period_bucket_count_ = 0;
};

}  // namespace hubwire
