#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "core/multi_source/lanes.hpp"
#include "core/multi_source/search_graph.hpp"
#include "core/traversal/bucket_queue.hpp"
#include "platform/append_buffer.hpp"
#include "platform/bitmap.hpp"

namespace hubwire {

inline constexpr std::uint32_t kUnreachedHops = std::numeric_limits<std::uint32_t>::max();

/// The state of searches after a superstep. Lanes and ranks add theirs up.
struct SearchStatus {
  /// A lower bound on the distances of queued vertices and of messages in flight.
  double next_distance = HUGE_VAL;

  // Only for weighted searches on several ranks.
  double max_expanded_distance = 0;
  std::uint64_t expanded_count = 0;
  /// The expansions of vertices that had been expanded before.
  std::uint64_t repeat_count = 0;
  /// The ranks' parts of lanes that expanded any vertex.
  std::uint64_t active_count = 0;

  SearchStatus operator+(const SearchStatus& other) const {
    return {std::min(next_distance, other.next_distance),
            std::max(max_expanded_distance, other.max_expanded_distance),
            expanded_count + other.expanded_count, repeat_count + other.repeat_count,
            active_count + other.active_count};
  }
};

/// The closed range of distances that the next superstep expands. It widens while supersteps are
/// too short to repay their latency, and narrows when they are long or mostly repeat work.
class SearchWindow {
 public:
  double get_begin() const { return begin_; }
  double get_end() const { return begin_ + width_; }
  bool is_finished() const { return begin_ == HUGE_VAL; }
  void advance(const SearchStatus& status, int rank_count);

 private:
  double begin_ = 0;
  double width_ = 0;
};

/// Restricts a search to the vertices that matter to its caller.
struct SearchFilter {
  /// Longer paths may be dropped.
  double max_distance;
  absl::FunctionRef<bool(LocalId vertex, double distance)> should_expand;
};

/// One lane's search from one source. Without weights it is BFS. With weights on one rank it is
/// delta-stepping, which becomes Dijkstra's algorithm in a bucket that does not empty quickly. On
/// several, each rank runs Dijkstra's algorithm within a SearchWindow. Restarting it costs time in
/// proportion to the vertices that it reached.
class alignas(64) DistanceSearch {
 public:
  using Channel = LaneChannel<double>;

  static std::size_t get_bytes_per_vertex(bool is_weighted) { return is_weighted ? 24 : 8; }

  DistanceSearch(const SearchGraph& graph, ThreadPool& pool);
  DistanceSearch(const DistanceSearch&) = delete;
  DistanceSearch& operator=(const DistanceSearch&) = delete;
  ~DistanceSearch() = default;

  /// `source` may be kNotOwned.
  void start(LocalId source);
  /// Call it in each superstep that follows one with expand().
  void receive(const Channel& channel, std::size_t lane);
  /// Expands the next level, bucket or `window`. `filter` may be null.
  SearchStatus expand(const SearchWindow& window, Channel& channel, std::size_t lane,
                      const SearchFilter* filter = nullptr);

  /// The shortest found so far. For a ghost, only over this rank's arcs.
  double get_distance(LocalId vertex) const {
    if (graph_.is_weighted) return lengths_[vertex];
    return hops_[vertex] == kUnreachedHops ? HUGE_VAL : hops_[vertex];
  }
  /// After receive(), an owned vertex's get_distance() is final if it is at most this. Otherwise
  /// its final distance is at least this.
  double get_radius(const SearchWindow& window) const;
  /// The owned vertices that have a distance, in the order in which they got one.
  std::span<const LocalId> get_reached() const { return reached_.span().first(reached_count_); }
  std::span<const LocalId> get_reached_ghosts() const { return reached_ghosts_; }
  /// Indexed by local id. Empty without weights.
  std::span<const double> get_lengths() const { return lengths_.span(); }
  /// Hops or lengths, by local id.
  std::variant<Array<std::uint32_t>, Array<double>> take_distances() &&;
  std::uint64_t take_examined_count() { return std::exchange(examined_count_, 0); }

 private:
  struct Entry {
    double distance;
    LocalId vertex;
  };

  std::uint64_t get_bucket(double distance) const;
  void set_distance(LocalId vertex, double distance);
  SearchStatus expand_level(Channel& channel, std::size_t lane, const SearchFilter* filter);
  template <class Enqueue>
  void relax_arcs(Entry entry, const SearchFilter* filter, const Enqueue& enqueue);
  void relax_in_any_order(const SearchFilter* filter);
  Entry pop_nearest();
  void push_to_heap(Entry entry);
  void relax_in_distance_order(std::uint64_t bucket, const SearchFilter* filter);
  SearchStatus expand_bucket(const SearchFilter* filter);
  SearchStatus expand_window(const SearchWindow& window, Channel& channel, std::size_t lane,
                             const SearchFilter* filter);

  SearchGraph graph_;
  Array<std::uint32_t> hops_;
  Array<double> lengths_;
  /// Without weights it is also the queue, whose head is `expanded_count_`.
  Array<LocalId> reached_;
  std::size_t reached_count_ = 0;
  std::size_t expanded_count_ = 0;
  std::uint32_t depth_ = 0;
  std::vector<LocalId> reached_ghosts_;
  std::uint64_t examined_count_ = 0;

  // Only with weights.
  BucketPool<Entry> bucket_pool_;
  BucketQueue<Entry> queue_{bucket_pool_};
  AppendBuffer<Entry> taken_;
  std::vector<Entry> heap_;
  std::vector<Entry> ghost_updates_;
  /// Only on several ranks.
  Bitmap was_expanded_;
};

/// Runs the started searches of `group` to their end or, with `targets`, until these owned vertices
/// have their final distances on all ranks. Collective.
void run_searches(const LaneGroup& group,
                  absl::FunctionRef<DistanceSearch&(std::size_t lane)> get_search,
                  const std::vector<LocalId>* targets = nullptr);

}  // namespace hubwire
