#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "core/traversal/propagation_context.hpp"

namespace hubwire {

/// Sends a frontier's messages when every one of them changes its target, as in a program that is
/// not idempotent. Threads that shared the targets would contend for cache lines, so
/// each takes a range of targets instead, which is one slice of every ascending list.
template <Propagating Program>
class TargetPartitionedPush {
  using State = typename Program::State;
  using Message = VertexMessage<State>;

 public:
  TargetPartitionedPush(const PropagationContext<Program>& context,
                        std::span<const Message> frontier, ThreadPool& pool)
      : context_(context), frontier_(frontier), pool_(pool) {
    const auto sum_degrees = [&](std::size_t begin, std::size_t end) {
      std::uint64_t sum = 0;
      for (std::size_t i = begin; i < end; ++i) sum += context.edges->degree(frontier[i].vertex);
      return sum;
    };
    arc_count_ = frontier.size() <= 16384 ? sum_degrees(0, frontier.size())
                                          : pool.parallel_reduce(frontier.size(), std::uint64_t{0},
                                                                 sum_degrees, std::plus());
    useful_thread_count_ = std::min<std::uint64_t>(pool.size(), arc_count_ / 4096);
    // A slice must be long enough to repay the search for its bounds.
    slice_count_ = std::clamp<std::uint64_t>(arc_count_ / (12 * frontier.size()), 1,
                                             std::max<std::uint64_t>(useful_thread_count_, 1));
  }

  /// False if the lists are so short that most threads would idle, and atomics are faster.
  bool is_parallel_enough() const { return 4 * slice_count_ > useful_thread_count_; }

  /// Calls `activate(entries, thread_index)` with the activated vertices. Returns the arcs
  /// examined.
  template <class Activate>
  std::uint64_t run(const Activate& activate) const {
    if (slice_count_ == 1) {
      pool_.check_cancelled();
      push_slice(0, kNoUpperBound, 0, activate);
      return arc_count_;
    }
    const std::vector<LocalId> cuts = partition_targets();
    // A thread usually gets the same slice, so that its states stay in its cache.
    pool_.parallel_for_tasks(slice_count_, [&](std::size_t slice, int thread_index) {
      push_slice(cuts[slice], cuts[slice + 1], thread_index, activate);
    });
    return arc_count_;
  }

 private:
  static constexpr LocalId kNoUpperBound = std::numeric_limits<LocalId>::max();

  /// Bounds that divide the arcs evenly, judging by a sample.
  std::vector<LocalId> partition_targets() const {
    const std::uint64_t stride = arc_count_ / (32 * slice_count_);
    std::vector<LocalId> sample;
    std::uint64_t next = stride / 2;
    for (const Message entry : frontier_) {
      const std::span<const LocalId> targets = (*context_.edges)[entry.vertex];
      for (; next < targets.size(); next += stride) sample.push_back(targets[next]);
      next -= targets.size();
    }
    std::sort(sample.begin(), sample.end());
    std::vector<LocalId> cuts(slice_count_ + 1, kNoUpperBound);
    cuts[0] = 0;
    for (std::size_t i = 1; i < slice_count_; ++i)
      cuts[i] = sample[sample.size() * i / slice_count_];
    return cuts;
  }

  /// The first of `targets` that is not below `bound`, found without a branch on the data.
  static const LocalId* find_lower_bound(std::span<const LocalId> targets, LocalId bound) {
    if (bound == 0 || targets.empty()) return targets.data();
    if (bound == kNoUpperBound) return targets.data() + targets.size();
    const LocalId* first = targets.data();
    for (std::size_t left = targets.size(); left > 1; left -= left / 2) {
      first += first[left / 2] < bound ? left / 2 : 0;
    }
    return first + (*first < bound);
  }

  /// Messages are written out and then delivered in a flat loop, which keeps many cache misses in
  /// flight.
  template <class Activate>
  void push_slice(LocalId begin, LocalId end, int thread_index, const Activate& activate) const {
    constexpr std::size_t kPrefetchDistance = 6;
    constexpr std::ptrdiff_t kStep = Csr::kPadding;
    const PropagationContext<Program> context = context_;
    const std::uint64_t* const offsets = context.edges->offsets.data();
    const LocalId* const neighbors = context.edges->neighbors.data();
    std::array<Message, 1024> batch;
    Message* next = batch.data();
    const auto flush = [&] {
      activate(deliver({batch.data(), std::exchange(next, batch.data())}), thread_index);
    };
    for (std::size_t i = 0; i < frontier_.size(); ++i) {
      if (i + 2 * kPrefetchDistance < frontier_.size()) {
        __builtin_prefetch(offsets + frontier_[i + 2 * kPrefetchDistance].vertex);
        const std::uint64_t* const ahead = offsets + frontier_[i + kPrefetchDistance].vertex;
        __builtin_prefetch(neighbors + ahead[0]);
        __builtin_prefetch(neighbors + (ahead[0] + ahead[1]) / 2);
        __builtin_prefetch(neighbors + ahead[1]);
      }
      const std::span<const LocalId> targets = (*context.edges)[frontier_[i].vertex];
      const State message = context.program.along(frontier_[i].state, 1);
      const LocalId* const last = find_lower_bound(targets, end);
      for (const LocalId* cursor = find_lower_bound(targets, begin); cursor < last;
           cursor += kStep) {
#pragma GCC unroll 4
        for (std::ptrdiff_t k = 0; k < kStep; ++k) next[k] = {cursor[k], message};
        next += std::min(kStep, last - cursor);
        if (next > batch.end() - kStep) flush();
      }
    }
    flush();
  }

  /// Returns the entries of the activated vertices, which overwrite the messages.
  std::span<const Message> deliver(std::span<Message> messages) const {
    const PropagationContext<Program> context = context_;
    Message* next = messages.data();
#pragma GCC unroll 4
    for (const Message entry : messages) {
      const State before = context.combine_into(entry);
      // A ghost that has a message already is waiting to be sent.
      const bool is_active = entry.vertex < context.owned_count ? context.activates(entry, before)
                                                                : before == Program::kNothing;
      if (is_active) [[unlikely]] {
        *next++ = {entry.vertex, context.program.combine(before, entry.state)};
      }
    }
    return {messages.data(), next};
  }

  const PropagationContext<Program>& context_;
  std::span<const Message> frontier_;
  ThreadPool& pool_;
  std::uint64_t arc_count_;
  std::uint64_t useful_thread_count_;
  std::uint64_t slice_count_;
};

}  // namespace hubwire
