#include "core/traversal/bucket_width.hpp"

#include <bit>
#include <limits>

namespace hubwire {
namespace {

/// A round costs about as much as expanding this many vertices.
constexpr float kMinVerticesPerBucket = 32;
constexpr double kInitialRepeatBudget = 64;
/// A bucket whose number has this many bits holds a single double, and cannot be narrowed.
constexpr int kMaxBucketBits = std::numeric_limits<double>::digits;
/// Keeps the width and its reciprocal normal.
constexpr int kMaxWidthExponent = 1000;

}  // namespace

BucketWidth::BucketWidth(double initial_width)
    : initial_exponent_(std::ilogb(initial_width)), exponent_(initial_exponent_) {}

void BucketWidth::restart_bucket(std::uint64_t bucket) {
  bucket_ = bucket;
  iteration_count_ = 0;
  repeat_budget_ = kInitialRepeatBudget;
  if (!expanded_.empty()) expanded_.clear();
}

bool BucketWidth::can_restore_width() const {
  return exponent_ > std::max(initial_exponent_, -kMaxWidthExponent) &&
         static_cast<int>(std::bit_width(bucket_)) < kMaxBucketBits - 1;
}

/// Aims to spread the frontier over about 16 buckets.
void BucketWidth::request_narrowing(double frontier_span) {
  int bits = frontier_span > 0 ? std::clamp(exponent_ - std::ilogb(frontier_span) + 3, 2, 60) : 2;
  if (repeat_budget_ >= 0) bits = std::min(bits, exponent_ - initial_exponent_);
  stats_.narrowing_bits = static_cast<std::uint16_t>(bits);
  restart_bucket();
}

int BucketWidth::choose_periodic_shift(std::uint64_t next_bucket, BucketStats stats) const {
  const float vertices_per_bucket = stats.vertex_count / kBucketsPerPeriod;
  if (vertices_per_bucket < kMinVerticesPerBucket) {
    const std::uint64_t mean_gap =
        (next_bucket - std::min(next_bucket, period_first_bucket_)) / kBucketsPerPeriod;
    return std::max(static_cast<int>(std::bit_width(mean_gap)) - 1, 0) +
           std::max(1, std::ilogb(kMinVerticesPerBucket / (vertices_per_bucket + 1)));
  }
  if (exponent_ < initial_exponent_) return stats.has_reexpansions ? 0 : 1;
  return exponent_ > initial_exponent_ && vertices_per_bucket > 8 * kMinVerticesPerBucket ? -1 : 0;
}

int BucketWidth::adapt(std::uint64_t next_bucket, BucketStats stats) {
  stats_.narrowing_bits = 0;
  if (next_bucket > kMaxBucket) return 0;
  const bool is_period_over = is_review_due();
  if (std::exchange(period_last_bucket_, next_bucket) != next_bucket) ++period_bucket_count_;

  int shift = is_period_over ? choose_periodic_shift(next_bucket, stats) : 0;
  if (stats.narrowing_bits > 0) shift = -stats.narrowing_bits;
  shift = std::max(shift, static_cast<int>(std::bit_width(next_bucket)) - kMaxBucketBits);
  if (shift != 0) {
    shift = std::clamp(exponent_ + shift, -kMaxWidthExponent, kMaxWidthExponent) - exponent_;
    exponent_ += shift;
    restart_bucket();
  }
  if (shift != 0 || is_period_over) {
    stats_ = {};
    period_first_bucket_ = period_last_bucket_ = rescale_bucket(next_bucket, shift);
    period_bucket_count_ = 0;
  }
  return shift;
}

}  // namespace hubwire
