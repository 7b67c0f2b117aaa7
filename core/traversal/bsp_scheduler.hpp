#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "core/traversal/bucket_queue.hpp"
#include "core/traversal/bucket_width.hpp"
#include "core/traversal/sparse_edge_map.hpp"
#include "core/traversal/target_partitioned_push.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {

/// Bulk-synchronous propagation. In a round all ranks empty the same bucket of active vertices,
/// then exchange their ghosts' messages and agree on the next bucket.
template <Propagating Program>
class BspScheduler {
  using Context = PropagationContext<Program>;
  using State = typename Program::State;
  using Message = VertexMessage<State>;

 public:
  BspScheduler(Engine& engine, const Context& context)
      : engine_(engine), context_(context), width_(1 / context.resolution) {
    for (int i = 0; i < engine.pool().size(); ++i) threads_.emplace_back(context);
  }
  BspScheduler(const BspScheduler&) = delete;
  BspScheduler& operator=(const BspScheduler&) = delete;
  ~BspScheduler() {
    for (const ThreadState& thread : threads_) {
      engine_.edges_examined += thread.edge_map.get_edges_examined();
    }
  }

  /// Queues the owned vertices `get_entry(0)` to `get_entry(count - 1)`, each a Message.
  template <class GetEntry>
  void activate(std::size_t count, const GetEntry& get_entry) {
    for_chunks(count, [&](std::size_t begin, std::size_t end, ThreadState& thread) {
      const Context context = context_;
      for (std::size_t i = begin; i < end; ++i) enqueue(context, get_entry(i), true, thread);
    });
    width_.restart_bucket();
  }
  void activate(std::span<const Message> entries) {
    activate(entries.size(), [entries](std::size_t i) { return entries[i]; });
  }

  void clear_queues() {
    for (ThreadState& thread : threads_) thread.queue.clear();
  }

  /// The first bucket with an active vertex on any rank. Collective.
  std::uint64_t agree_on_bucket() { return all_min(engine_.comm(), get_first_bucket()); }

  /// The lower bound of the distances in `bucket`, at the present bucket width.
  double get_distance(std::uint64_t bucket) const { return context_.get_distance(bucket); }

  /// Runs the round of `bucket` and returns the next one's, possibly at another bucket width.
  /// `distance_bound` is as for SparseEdgeMap::relax_edges(). The expanded entries are appended to
  /// `expanded`, if given.
  std::uint64_t run_round(std::uint64_t bucket, State distance_bound = Program::kNothing,
                          AppendBuffer<Message>* expanded = nullptr) {
    while (get_first_bucket() <= bucket) {
      take_frontier(bucket);
      if (frontier_.empty()) continue;
      if constexpr (Context::kHasBucketWidth) {
        if (!width_.admit_frontier(context_, bucket, frontier_.span())) {
          activate(frontier_.span());
          break;
        }
      }
      if (expanded != nullptr) append_entries(frontier_.span(), *expanded);
      if (!try_partitioned_push()) push_frontier(distance_bound);
    }
    engine_.end_round();
    if constexpr (Context::kHasBucketWidth) {
      const Summary summary = exchange_with_stats();
      const int shift = width_.adapt(summary.next_bucket, summary.stats);
      if (shift == 0) return summary.next_bucket;
      context_.resolution = width_.get_resolution();
      for (ThreadState& thread : threads_) thread.queue.rescale(shift);
      return rescale_bucket(summary.next_bucket, shift);
    } else {
      return exchange_messages([](std::uint64_t next) { return next; }, kMin);
    }
  }

 private:
  /// Sharing makes states travel between cores, which only this much work repays.
  static constexpr std::size_t kMinParallelWork = 16384;
  static constexpr auto kMin = [](std::uint64_t a, std::uint64_t b) { return std::min(a, b); };

  struct alignas(64) ThreadState {
    explicit ThreadState(const Context& context) : edge_map(context) {}
    SparseEdgeMap<Program> edge_map;
    BucketPool<Message> bucket_pool;
    BucketQueue<Message> queue{bucket_pool};
    /// This thread's part of the frontier being gathered, and its offset there.
    AppendBuffer<Message> taken;
    std::size_t frontier_offset = 0;
    /// An entry for each update of a ghost in this round.
    AppendBuffer<Message> ghost_updates;
    /// Indexed by rank.
    std::vector<AppendBuffer<Message>> send_buffers;
    std::uint64_t first_sent_bucket = kNoBucket;
  };

  struct Summary {
    std::uint64_t next_bucket;
    BucketStats stats;

    Summary operator+(const Summary& other) const {
      return {std::min(next_bucket, other.next_bucket), stats + other.stats};
    }
  };

  template <class Work>
  void for_chunks(std::size_t count, const Work& work) {
    engine_.pool().parallel_for_ranges(count, kMinParallelWork,
                                       [&](std::size_t begin, std::size_t end, int thread_index) {
                                         work(begin, end, threads_[thread_index]);
                                       });
  }

  /// Calls `work` on each thread's state: in parallel if they have `item_count` items in all.
  template <class Work>
  void for_threads(std::size_t item_count, const Work& work) {
    if (item_count <= kMinParallelWork) {
      for (ThreadState& thread : threads_) work(thread);
    } else {
      engine_.pool().parallel_for_tasks(threads_.size(),
                                        [&](std::size_t index, int) { work(threads_[index]); });
    }
  }

  void append_entries(std::span<const Message> entries, AppendBuffer<Message>& buffer) {
    Message* const tail = buffer.reserve_tail(entries.size());
    for_chunks(entries.size(), [&](std::size_t begin, std::size_t end, ThreadState&) {
      std::copy(entries.data() + begin, entries.data() + end, tail + begin);
    });
    buffer.set_end(tail + entries.size());
  }

  std::uint64_t get_first_bucket() {
    std::uint64_t first = kNoBucket;
    for (ThreadState& thread : threads_) first = std::min(first, thread.queue.get_first_bucket());
    return first;
  }

  void take_frontier(std::uint64_t bucket) {
    frontier_.clear();
    std::size_t appended_count = 0;
    for (ThreadState& thread : threads_) {
      if (thread.queue.get_first_bucket() > bucket) continue;
      AppendBuffer<Message>& entries = frontier_.empty() ? frontier_ : thread.taken;
      if (!thread.queue.take_first(entries)) {
        context_.requeue(entries.span(), thread.queue);
        entries.clear();
      }
      thread.frontier_offset = std::exchange(appended_count, appended_count + thread.taken.size());
    }
    if (appended_count == 0) return;
    Message* const tail = frontier_.reserve_tail(appended_count);
    for_threads(appended_count, [tail](ThreadState& thread) {
      if (thread.taken.empty()) return;
      std::ranges::copy(thread.taken.span(), tail + thread.frontier_offset);
      thread.taken.clear();
    });
    frontier_.set_end(tail + appended_count);
  }

  static void enqueue(const Context& context, Message entry, bool is_active, ThreadState& thread) {
    if (entry.vertex < context.owned_count) {
      thread.queue[context.get_bucket(entry.state)].add(entry, is_active);
    } else {
      thread.ghost_updates.add(entry, is_active);
    }
  }

  template <bool kAtomic>
  auto make_deliverer(ThreadState& thread) const {
    return [context = context_, &thread](const MessageBatch<State>& batch) {
      batch.for_each([&](Message message) {
        const auto [entry, is_active] = context.template deliver<kAtomic>(message);
        enqueue(context, entry, is_active, thread);
      });
    };
  }

  /// About how many messages the frontier will send, from a few of its vertices.
  std::uint64_t estimate_arcs(State distance_bound) const {
    const std::size_t stride = frontier_.size() / 8 + 1;
    std::uint64_t arc_count = 0;
    for (std::size_t i = 0; i < frontier_.size(); i += stride) {
      const Message entry = frontier_.span()[i];
      std::uint64_t degree = context_.edges->degree(entry.vertex);
      if constexpr (Context::kHasBucketWidth) {
        if (distance_bound != Program::kNothing) {
          const double* weights = &context_.edges->weights[context_.edges->offsets[entry.vertex]];
          const auto is_light = [&](double weight) {
            return context_.program.along(entry.state, weight) < distance_bound;
          };
          degree = std::partition_point(weights, weights + degree, is_light) - weights;
        }
      }
      arc_count += (degree + 4) * stride;
    }
    return arc_count;
  }

  bool try_partitioned_push() {
    if constexpr (Program::kTraits.idempotent || Program::kTraits.weighted) {
      return false;
    } else {
      const TargetPartitionedPush<Program> push(context_, frontier_.span(), engine_.pool());
      if (!push.is_parallel_enough()) return false;
      engine_.edges_examined +=
          push.run([this](std::span<const Message> entries, int thread_index) {
            for (const Message entry : entries)
              enqueue(context_, entry, true, threads_[thread_index]);
          });
      return true;
    }
  }

  void push_frontier(State distance_bound) {
    const std::span<const Message> frontier = frontier_.span();
    const bool is_parallel = threads_.size() > 1 && frontier.size() > 1 &&
                             estimate_arcs(distance_bound) > kMinParallelWork;
    const std::size_t grain =
        is_parallel ? std::min<std::size_t>(frontier.size() / 8 / threads_.size() + 1, 2048)
                    : frontier.size();
    engine_.pool().parallel_for_ranges(
        frontier.size(), grain, [&](std::size_t begin, std::size_t end, int thread_index) {
          ThreadState& thread = threads_[thread_index];
          const auto chunk = frontier.subspan(begin, end - begin);
          if (is_parallel) {
            thread.edge_map.relax_edges(chunk, make_deliverer<true>(thread), distance_bound);
          } else {
            thread.edge_map.relax_edges(chunk, make_deliverer<false>(thread), distance_bound);
          }
        });
  }

  /// Each updated ghost yields one message, although several threads may have entries for it: only
  /// one entry is not stale, or else only one thread takes the state.
  void pack_ghost_updates(ThreadState& thread) const {
    if (thread.ghost_updates.empty()) return;
    const Context context = context_;
    const GhostAddress* const addresses = engine_.fragment().ghost_addresses.data();
    thread.send_buffers.resize(engine_.rank_count());
    std::uint64_t first_bucket = Program::kTraits.idempotent ? kNoBucket : 0;
    for (Message entry : thread.ghost_updates.span()) {
      bool should_send = !context.is_stale(entry);
      if constexpr (Program::kTraits.idempotent) {
        first_bucket =
            std::min(first_bucket, should_send ? context.get_bucket(entry.state) : kNoBucket);
      } else {
        const std::atomic_ref state(context.states[entry.vertex]);
        if (threads_.size() > 1) {
          entry.state = state.exchange(Program::kNothing, std::memory_order_relaxed);
        } else {
          entry.state = state.load(std::memory_order_relaxed);
          state.store(Program::kNothing, std::memory_order_relaxed);
        }
        should_send = entry.state != Program::kNothing;
      }
      const GhostAddress address = addresses[entry.vertex - context.owned_count];
      thread.send_buffers[address.rank].add({address.vertex, entry.state}, should_send);
    }
    thread.first_sent_bucket = first_bucket;
    thread.ghost_updates.clear();
  }

  template <bool kAtomic>
  void unpack_messages(std::span<const Message> messages, ThreadState& thread) const {
    for (const Message message : messages) validate_owned(message.vertex, context_.owned_count);
    thread.edge_map.filter_received(messages, make_deliverer<kAtomic>(thread));
  }

  /// Sends the ghosts' messages, and reduces `summarize(next bucket)` over the ranks. Senders
  /// account for the buckets of their messages, so that this reduction is piggybacked on the
  /// round's end.
  template <class Summarize, class Combine>
  auto exchange_messages(const Summarize& summarize, const Combine& combine) {
    std::uint64_t next_bucket = get_first_bucket();
    if (engine_.rank_count() == 1) return summarize(next_bucket);
    std::size_t update_count = 0;
    for (const ThreadState& thread : threads_) update_count += thread.ghost_updates.size();
    for_threads(update_count, [this](ThreadState& thread) { pack_ghost_updates(thread); });

    received_.clear();
    Exchange<Message> exchange(engine_.comm(), [this](int, std::span<const Message> messages) {
      if (threads_.size() == 1) return unpack_messages<false>(messages, threads_[0]);
      received_.add_all(messages);
    });
    for (ThreadState& thread : threads_) {
      if (thread.first_sent_bucket == kNoBucket) continue;
      next_bucket = std::min(next_bucket, std::exchange(thread.first_sent_bucket, kNoBucket));
      for (int step = 1; step < engine_.rank_count(); ++step) {
        const int peer = (engine_.rank() + step) % engine_.rank_count();
        if (thread.send_buffers[peer].empty()) continue;
        exchange.send(peer, thread.send_buffers[peer].span());
        thread.send_buffers[peer].clear();
      }
    }
    const auto summary = exchange.finish(summarize(next_bucket), combine);
    for_chunks(received_.size(), [this](std::size_t begin, std::size_t end, ThreadState& thread) {
      unpack_messages<true>(received_.span().subspan(begin, end - begin), thread);
    });
    return summary;
  }

  /// Most rounds need no stats, and reduce one word: the next bucket plus 1, or 0 to request them.
  Summary exchange_with_stats() {
    const auto summarize = [&](std::uint64_t next) { return Summary{next, width_.get_stats()}; };
    if (width_.is_review_due()) return exchange_messages(summarize, std::plus());
    const auto encode = [&](std::uint64_t next) {
      return width_.get_stats().narrowing_bits > 0 ? 0 : std::min(next, kNoBucket - 1) + 1;
    };
    const std::uint64_t code = exchange_messages(encode, kMin);
    if (code == 0) return all_reduce(engine_.comm(), summarize(get_first_bucket()));
    return {code == kNoBucket ? kNoBucket : code - 1, {}};
  }

  Engine& engine_;
  Context context_;
  BucketWidth width_;
  std::deque<ThreadState> threads_;
  AppendBuffer<Message> frontier_;
  AppendBuffer<Message> received_;
};

}  // namespace hubwire
