#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <tuple>
#include <vector>

#include "core/async/block_schedule.hpp"
#include "core/async/distance_window.hpp"
#include "core/async/ghost_update_buffer.hpp"
#include "core/async/thread_message_queues.hpp"
#include "core/traversal/bucket_width.hpp"
#include "core/traversal/sparse_edge_map.hpp"

namespace hubwire {

/// What the workers of one rank share during one epoch.
template <class Message>
struct AsyncEpochState {
  AsyncEpochState(int worker_count, bool is_oversubscribed)
      : queues(worker_count, is_oversubscribed), window(worker_count) {}

  void resume_admitted_workers() {
    window.resume_admitted([this](int worker) { queues.signal(worker); });
  }

  ThreadMessageQueues<Message> queues;
  DistanceWindow window;
  /// Workers deliver messages but expand no vertex, so that the epoch drains.
  std::atomic<bool> is_paused = false;
};

inline constexpr std::uint64_t kNoArcBudget = std::numeric_limits<std::uint64_t>::max();

/// One thread's part of an asynchronous run. It alone accesses the states of its blocks, so it
/// needs no atomics, and forwards other messages to their workers. Worker 0 also has the ghosts.
template <Propagating Program>
class alignas(64) AsyncWorker {
  using Context = PropagationContext<Program>;
  using State = typename Program::State;
  using Message = VertexMessage<State>;
  using EpochState = AsyncEpochState<Message>;

 public:
  /// It pauses the epoch rather than expand more than `arc_budget` arcs.
  AsyncWorker(int index, const Context& context, const BlockMap& blocks,
              GhostUpdateBuffer<Program>& ghost_updates, std::uint64_t arc_budget)
      : index_(index),
        context_(context),
        width_(1 / context.resolution),
        blocks_(blocks),
        ghost_updates_(ghost_updates),
        arc_budget_(arc_budget),
        edge_map_(context, blocks.shift),
        schedule_(blocks.get_blocks_per_worker()),
        is_block_visited_(blocks.get_blocks_per_worker()),
        outgoing_(blocks.worker_count) {}

  std::uint64_t get_edges_examined() const { return edge_map_.get_edges_examined(); }
  double get_bucket_width() const { return 1 / context_.resolution; }
  bool has_work() { return schedule_.find_next().bucket != kNoBucket; }
  bool is_over_budget() const { return is_over_budget_; }

  /// Queues one of this worker's vertices.
  void activate(Message entry) {
    if (entry.vertex >= context_.owned_count) return ghost_updates_.add(entry.vertex);
    const LocalId block = blocks_.locate(entry.vertex).index;
    schedule_.edit_queue(block)[context_.get_bucket(entry.state)].add(entry);
  }

  /// Delivers a message for any of the rank's vertices.
  void receive(Message message) {
    const int worker =
        message.vertex < context_.owned_count ? blocks_.locate(message.vertex).worker : 0;
    if (worker != index_) return outgoing_[worker].push_back(message);
    const auto [entry, is_active] = context_.template deliver<false>(message);
    if (is_active) activate(entry);
  }

  /// Delivers the queued messages, processes the first block if `may_expand` and the window admits
  /// it, and sends the messages for other workers. Returns false if there was nothing to do.
  bool run_step(EpochState& epoch, bool may_expand) {
    epoch.queues.collect(index_, received_messages_);
    for (const Message message : received_messages_) receive(message);
    send_outgoing(epoch);
    const auto [bucket, block] = schedule_.find_next();
    const bool is_admitted = enter_window(epoch, may_expand ? bucket : kNoBucket);
    if (is_admitted) {
      process_block(block);
      if (is_over_budget_) epoch.is_paused = true;
      send_outgoing(epoch);
    }
    return is_admitted || !received_messages_.empty();
  }

  /// Removes all queued entries, and appends them to `entries`.
  void take_entries(std::vector<Message>& entries) {
    for (std::size_t block = 0; block < schedule_.size(); ++block) {
      BucketQueue<Message>& queue = schedule_.edit_queue(block);
      while (queue.get_first_bucket() != kNoBucket) {
        std::ignore = queue.take_first(frontier_);
        entries.insert(entries.end(), frontier_.span().begin(), frontier_.span().end());
      }
    }
  }

 private:
  /// Publishes the distance of `bucket`, and returns whether this worker may expand it.
  bool enter_window(EpochState& epoch, std::uint64_t bucket) {
    if constexpr (Program::kTraits.distance) {
      // Two workers drift apart by little, and lose more by waiting than by redoing work.
      const bool is_wide = blocks_.worker_count <= 2;
      const double width = (is_wide ? 128 : 8) * get_bucket_width();
      const double distance = bucket == kNoBucket ? HUGE_VAL
                                                  : std::min(context_.get_distance(bucket),
                                                             std::numeric_limits<double>::max());
      // A write costs every other worker a cache miss, so a running worker's bound may lag a
      // little.
      const double lag = distance - epoch.window.get_bound(index_);
      const bool is_admitted = bucket != kNoBucket && distance <= epoch.window.get_limit(width);
      if (is_admitted && lag >= 0 && lag < (is_wide ? 8 : 2) * get_bucket_width()) return true;
      if (epoch.window.set_bound(index_, distance)) epoch.resume_admitted_workers();
      if (bucket != kNoBucket && distance > epoch.window.get_limit(width)) {
        return !epoch.window.block(index_, distance, width);
      }
    }
    return bucket != kNoBucket;
  }

  void send_outgoing(EpochState& epoch) {
    for (int worker = 0; worker < blocks_.worker_count; ++worker) {
      std::vector<Message>& messages = outgoing_[worker];
      if (messages.empty()) continue;
      if constexpr (Program::kTraits.distance) {
        State nearest = Program::kNothing;
        for (const Message message : messages) {
          if (message.state < nearest) nearest = message.state;
        }
        epoch.window.lower_bound(worker, static_cast<double>(nearest));
      }
      epoch.queues.send(worker, messages);
    }
  }

  auto make_deliverer(LocalId first, LocalId size, BucketQueue<Message>& queue) {
    return [this, context = context_, first, size, &queue](const MessageBatch<State>& batch) {
      const auto deliver_each = [&](const auto& enqueue) {
        batch.for_each([&](Message message) {
          if (message.vertex - first >= size) [[unlikely]] {
            return cross_block_messages_.add(message);
          }
          std::apply(enqueue, context.template deliver<false>(message));
        });
      };
      if constexpr (Context::kHasUniformBucket) {
        // The tail of the one bucket can stay in a register.
        const State state = batch.states[std::countr_zero(batch.update_mask)];
        AppendBuffer<Message>& bucket = queue[context.get_bucket(state)];
        Message* tail = bucket.reserve_tail(batch.kSize);
        deliver_each([&](Message entry, bool is_active) {
          *tail = entry;
          tail += is_active;
        });
        bucket.set_end(tail);
      } else {
        deliver_each([&](Message entry, bool is_active) {
          queue[context.get_bucket(entry.state)].add(entry, is_active);
        });
      }
    };
  }

  /// Runs a few buckets ahead while the block is in cache. Going further would redo more work,
  /// when a better message comes from a block that has not been processed yet.
  void process_block(std::size_t block) {
    constexpr std::uint64_t kBucketsAhead = Program::kTraits.distance ? 12 : 0;
    constexpr std::size_t kMaxVerticesPerStep = 4096;
    const LocalId first = blocks_.get_first_vertex(index_, block);
    const LocalId size = std::min(LocalId{1} << blocks_.shift, context_.owned_count - first);
    if (!is_block_visited_[block]) context_.prefetch_states(first, size);
    is_block_visited_[block] = true;
    BucketQueue<Message>& queue = schedule_.edit_queue(block);
    const auto deliver = make_deliverer(first, size, queue);
    const std::uint64_t first_bucket = queue.get_first_bucket();
    for (std::size_t count = 0; count < kMaxVerticesPerStep; count += frontier_.size()) {
      const std::uint64_t bucket = queue.get_first_bucket();
      if (bucket == kNoBucket || bucket > first_bucket + kBucketsAhead) break;
      const bool is_exact = queue.take_first(frontier_);
      if (is_exact && admit_frontier(bucket)) {
        edge_map_.relax_edges(frontier_.span(), deliver);
        continue;
      }
      context_.requeue(frontier_.span(), queue);
      if (is_exact) break;
    }
    for (const Message message : cross_block_messages_.span()) receive(message);
    cross_block_messages_.clear();
    if constexpr (Context::kHasBucketWidth) adapt_width(first_bucket);
  }

  bool admit_frontier(std::uint64_t bucket) {
    if (arc_budget_ != kNoArcBudget) {
      std::uint64_t arc_count = get_edges_examined();
      for (const Message entry : frontier_.span())
        arc_count += context_.edges->degree(entry.vertex);
      is_over_budget_ = is_over_budget_ || arc_count > arc_budget_;
      if (is_over_budget_) return false;
    }
    if constexpr (Context::kHasBucketWidth) {
      return width_.admit_frontier(context_, bucket, frontier_.span());
    }
    return true;
  }

  void adapt_width(std::uint64_t bucket) {
    const int shift = width_.adapt(bucket, width_.get_stats());
    if (shift == 0) return;
    context_.resolution = width_.get_resolution();
    for (std::size_t block = 0; block < schedule_.size(); ++block) {
      schedule_.edit_queue(block).rescale(shift);
    }
  }

  int index_;
  Context context_;
  BucketWidth width_;
  BlockMap blocks_;
  GhostUpdateBuffer<Program>& ghost_updates_;
  std::uint64_t arc_budget_;
  bool is_over_budget_ = false;
  SparseEdgeMap<Program> edge_map_;
  BlockSchedule<Message> schedule_;
  std::vector<bool> is_block_visited_;
  /// Indexed by worker.
  std::vector<std::vector<Message>> outgoing_;
  std::vector<Message> received_messages_;
  AppendBuffer<Message> frontier_;
  AppendBuffer<Message> cross_block_messages_;
};

}  // namespace hubwire
