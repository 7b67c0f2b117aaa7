#include "core/multi_source/distance_search.hpp"

#include <functional>

#include "core/multi_source/source_list.hpp"
#include "platform/hot.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Gives `depth` to the unreached targets of `level`, and appends them at `tail`, in the same
/// queue. Returns the new tail. No branch depends on a target.
HUBWIRE_HOT LocalId* discover_next_level(const SearchGraph& shared_graph,
                                         std::span<const LocalId> level, std::uint32_t depth,
                                         std::uint32_t* hops, LocalId* tail,
                                         std::uint64_t& examined_count) {
  const SearchGraph graph = shared_graph;
  std::uint64_t arc_count = 0;
  for (const LocalId& source : level) {
    graph.prefetch_queue<1>(&source, tail - &source, hops);
    arc_count += graph.for_each_target(source, [&](LocalId target) {
      const std::uint32_t previous = hops[target];
      hops[target] = std::min(previous, depth);
      *tail = target;
      tail += previous == kUnreachedHops;
    });
  }
  examined_count += arc_count;
  return tail;
}

}  // namespace

void SearchWindow::advance(const SearchStatus& status, int rank_count) {
  // A rank expands about this many vertices in the time of a network round.
  constexpr std::uint64_t kVerticesPerRound = 1024;
  const double previous_begin = std::exchange(begin_, status.next_distance);
  const std::uint64_t count = status.expanded_count;
  const std::uint64_t target_count = kVerticesPerRound * rank_count;
  // A few repeats in each round are tolerated, so that repairing distances is not sequential.
  const bool has_many_repeats = 2 * status.repeat_count > count && count > 8 * status.active_count;
  const bool has_few_repeats = 4 * status.repeat_count <= count || count <= 2 * status.active_count;
  if (has_many_repeats || count > 4 * target_count) {
    width_ = std::min(width_, status.max_expanded_distance - previous_begin) / 4;
  } else if (has_few_repeats && count < target_count) {
    width_ = width_ > 0 ? 2 * width_ : begin_ - previous_begin;
  }
}

DistanceSearch::DistanceSearch(const SearchGraph& graph, ThreadPool& pool)
    : graph_(graph), reached_(std::size_t{graph.local_count} + 1) {
  if (graph.is_weighted) {
    lengths_ = make_filled_array(pool, graph.local_count, HUGE_VAL);
    if (graph.is_distributed) was_expanded_ = Bitmap(graph.owned_count);
  } else {
    hops_ = make_filled_array(pool, graph.local_count, kUnreachedHops);
  }
}

void DistanceSearch::start(LocalId source) {
  const auto reset = [&](auto& distances, auto unreached) {
    if (is_list_dense(reached_count_, distances.size())) {
      return std::fill(distances.begin(), distances.end(), unreached);
    }
    for (const LocalId vertex : get_reached()) distances[vertex] = unreached;
    for (const LocalId ghost : reached_ghosts_) distances[ghost] = unreached;
  };
  if (graph_.is_weighted) {
    reset(lengths_, HUGE_VAL);
    while (queue_.get_first_bucket() != kNoBucket) static_cast<void>(queue_.take_first(taken_));
    heap_.clear();
    if (graph_.is_distributed) {
      for (const LocalId vertex : get_reached()) was_expanded_.words[vertex / 64] = 0;
    }
  } else {
    reset(hops_, kUnreachedHops);
  }
  reached_count_ = expanded_count_ = depth_ = 0;
  reached_ghosts_.clear();
  if (source != kNotOwned) set_distance(source, 0);
}

std::uint64_t DistanceSearch::get_bucket(double distance) const {
  return static_cast<std::int64_t>(
      std::min(distance * graph_.resolution, static_cast<double>(kMaxBucket)));
}

double DistanceSearch::get_radius(const SearchWindow& window) const {
  // BFS labels a level before it expands it.
  return window.get_begin() + (graph_.is_weighted ? 0 : 1);
}

/// Lowers the distance of an owned vertex, and queues it.
void DistanceSearch::set_distance(LocalId vertex, double distance) {
  if (std::isinf(get_distance(vertex))) reached_[reached_count_++] = vertex;
  if (!graph_.is_weighted) {
    hops_[vertex] = static_cast<std::uint32_t>(distance);
    return;
  }
  lengths_[vertex] = distance;
  if (graph_.is_distributed) return push_to_heap({distance, vertex});
  queue_[get_bucket(distance)].add({distance, vertex});
}

void DistanceSearch::receive(const Channel& channel, std::size_t lane) {
  for (const Channel::Message& message : channel.get_received(lane)) {
    validate_owned(message.vertex, graph_.owned_count);
    if (message.value < get_distance(message.vertex)) set_distance(message.vertex, message.value);
  }
}

SearchStatus DistanceSearch::expand_level(Channel& channel, std::size_t lane,
                                          const SearchFilter* filter) {
  LocalId* const begin = reached_.data() + std::exchange(expanded_count_, reached_count_);
  LocalId* const next_level = reached_.data() + reached_count_;
  const auto should_expand = [&](LocalId vertex) { return filter->should_expand(vertex, depth_); };
  LocalId* const end = filter ? std::partition(begin, next_level, should_expand) : next_level;
  LocalId* const tail = discover_next_level(graph_, {begin, end}, ++depth_, hops_.data(),
                                            next_level, examined_count_);
  LocalId* ghosts = tail;
  if (graph_.local_count > graph_.owned_count) {
    ghosts = std::partition(next_level, tail,
                            [&](LocalId vertex) { return vertex < graph_.owned_count; });
    reached_ghosts_.insert(reached_ghosts_.end(), ghosts, tail);
    for (const LocalId ghost : std::span(ghosts, tail)) {
      channel.send(lane, graph_.get_address(ghost), depth_);
    }
  }
  reached_count_ = ghosts - reached_.data();
  return {tail == next_level ? HUGE_VAL : depth_};
}

/// Calls `enqueue(entry)` for each owned target whose distance falls.
template <class Enqueue>
void DistanceSearch::relax_arcs(Entry entry, const SearchFilter* filter, const Enqueue& enqueue) {
  double* const lengths = lengths_.data();
  if (lengths[entry.vertex] < entry.distance) return;
  if (filter != nullptr && !filter->should_expand(entry.vertex, entry.distance)) return;
  const double max_distance = filter != nullptr ? filter->max_distance : HUGE_VAL;
  const double* const weights = graph_.weights;
  const LocalId* const neighbors = graph_.neighbors;
  const std::uint64_t first_arc = graph_.offsets[entry.vertex];
  const std::uint64_t end_arc = graph_.offsets[entry.vertex + 1];
  std::uint64_t arc = first_arc;
  for (; arc < end_arc; ++arc) {
    const Entry next{entry.distance + weights[arc], neighbors[arc]};
    if (next.distance > max_distance) break;
    if (!(next.distance < lengths[next.vertex])) continue;
    const bool is_first = std::exchange(lengths[next.vertex], next.distance) == HUGE_VAL;
    if (next.vertex < graph_.owned_count) [[likely]] {
      reached_[reached_count_] = next.vertex;
      reached_count_ += is_first;
      __builtin_prefetch(graph_.offsets + next.vertex);
      enqueue(next);
    } else {
      if (is_first) reached_ghosts_.push_back(next.vertex);
      ghost_updates_.push_back(next);
    }
  }
  examined_count_ += arc - first_arc;
}

void DistanceSearch::relax_in_any_order(const SearchFilter* filter) {
  constexpr std::size_t kPrefetchDistance = 6;
  const std::span<const Entry> entries = taken_.span();
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (index + kPrefetchDistance < entries.size()) {
      const LocalId vertex = entries[index + kPrefetchDistance].vertex;
      __builtin_prefetch(graph_.neighbors + graph_.offsets[vertex]);
      __builtin_prefetch(graph_.weights + graph_.offsets[vertex]);
      __builtin_prefetch(lengths_.data() + vertex);
    }
    relax_arcs(entries[index], filter,
               [&](Entry entry) { queue_[get_bucket(entry.distance)].add(entry); });
  }
}

void DistanceSearch::push_to_heap(Entry entry) {
  heap_.push_back(entry);
  std::ranges::push_heap(heap_, std::greater(), &Entry::distance);
}

DistanceSearch::Entry DistanceSearch::pop_nearest() {
  std::ranges::pop_heap(heap_, std::greater(), &Entry::distance);
  const Entry nearest = heap_.back();
  heap_.pop_back();
  return nearest;
}

void DistanceSearch::relax_in_distance_order(std::uint64_t bucket, const SearchFilter* filter) {
  for (const Entry entry : taken_.span()) push_to_heap(entry);
  while (!heap_.empty()) {
    relax_arcs(pop_nearest(), filter, [&](Entry entry) {
      if (get_bucket(entry.distance) <= bucket) return push_to_heap(entry);
      queue_[get_bucket(entry.distance)].add(entry);
    });
  }
}

SearchStatus DistanceSearch::expand_bucket(const SearchFilter* filter) {
  // Bounds how often a vertex is expanded, whatever the bucket width.
  constexpr int kMaxUnorderedPasses = 6;
  const std::uint64_t bucket = queue_.get_first_bucket();
  for (int pass = 0; bucket != kNoBucket && queue_.get_first_bucket() == bucket; ++pass) {
    if (!queue_.take_first(taken_)) {
      for (const Entry entry : taken_.span()) {
        if (lengths_[entry.vertex] == entry.distance) queue_[get_bucket(entry.distance)].add(entry);
      }
    } else if (pass < kMaxUnorderedPasses) {
      relax_in_any_order(filter);
    } else {
      relax_in_distance_order(bucket, filter);
    }
  }
  const std::uint64_t next = queue_.get_first_bucket();
  return {next == kNoBucket ? HUGE_VAL : static_cast<double>(next) / graph_.resolution};
}

SearchStatus DistanceSearch::expand_window(const SearchWindow& window, Channel& channel,
                                           std::size_t lane, const SearchFilter* filter) {
  SearchStatus status;
  while (!heap_.empty()) {
    const bool is_stale = lengths_[heap_.front().vertex] < heap_.front().distance;
    if (!is_stale && heap_.front().distance > window.get_end()) {
      status.next_distance = heap_.front().distance;
      break;
    }
    const Entry nearest = pop_nearest();
    if (is_stale) continue;
    status.max_expanded_distance = nearest.distance;
    status.active_count = 1;
    ++status.expanded_count;
    status.repeat_count += was_expanded_.test(nearest.vertex);
    was_expanded_.set(nearest.vertex);
    relax_arcs(nearest, filter, [&](Entry entry) { push_to_heap(entry); });
  }
  for (const Entry update : ghost_updates_) {
    if (lengths_[update.vertex] < update.distance) continue;
    channel.send(lane, graph_.get_address(update.vertex), update.distance);
    status.next_distance = std::min(status.next_distance, update.distance);
  }
  ghost_updates_.clear();
  return status;
}

SearchStatus DistanceSearch::expand(const SearchWindow& window, Channel& channel, std::size_t lane,
                                    const SearchFilter* filter) {
  if (!graph_.is_weighted) return expand_level(channel, lane, filter);
  return graph_.is_distributed ? expand_window(window, channel, lane, filter)
                               : expand_bucket(filter);
}

std::variant<Array<std::uint32_t>, Array<double>> DistanceSearch::take_distances() && {
  if (graph_.is_weighted) return std::move(lengths_);
  return std::move(hops_);
}

void run_searches(const LaneGroup& group,
                  absl::FunctionRef<DistanceSearch&(std::size_t)> get_search,
                  const std::vector<LocalId>* targets) {
  struct Summary {
    SearchStatus status;
    bool is_needed = false;

    Summary operator+(const Summary& other) const {
      return {status + other.status, is_needed || other.is_needed};
    }
  };
  DistanceSearch::Channel channel(group);
  SearchWindow window;
  std::vector<std::size_t> final_target_counts(group.end - group.begin);
  const auto step = [&](std::size_t lane) {
    DistanceSearch& search = get_search(lane);
    search.receive(channel, lane);
    std::size_t& final_count = final_target_counts[lane - group.begin];
    while (targets != nullptr && final_count < targets->size() &&
           search.get_distance((*targets)[final_count]) <= search.get_radius(window)) {
      ++final_count;
    }
    return Summary{search.expand(window, channel, lane),
                   targets == nullptr || final_count < targets->size()};
  };
  while (!window.is_finished()) {
    const Summary summary = channel.run_superstep(step);
    if (!summary.is_needed) break;
    window.advance(summary.status, group.engine.rank_count());
  }
}

}  // namespace hubwire
