#include "algorithms/centrality/separate_brandes.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "algorithms/centrality/path_count.hpp"
#include "core/multi_source/distance_search.hpp"
#include "core/operators/reductions.hpp"
#include "platform/hot.hpp"

namespace hubwire {
namespace {

// Without weights, a PathCount's tag is the vertex's depth.
constexpr std::uint64_t kUnreachedKey = std::numeric_limits<std::uint64_t>::max();

inline bool differs_only_in_scale(std::uint64_t key, std::uint64_t other_key) {
  return (key ^ other_key) - 1 < PathCount::kTagUnit - 1;
}

/// `value` or 0, without a branch.
inline double select_or_zero(bool condition, double value) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & -std::uint64_t{condition});
}

/// One BFS step that adds the counts of `level` to their successors', and appends the newly reached
/// ones at `tail`, in the same queue. Returns the new tail.
HUBWIRE_HOT LocalId* push_hop_counts(const SearchGraph& shared_graph,
                                     std::span<const LocalId> level, PathCount* counts,
                                     LocalId* tail, std::uint64_t& examined_count) {
  const SearchGraph graph = shared_graph;
  std::uint64_t arc_count = 0;
  for (const LocalId& source : level) {
    graph.prefetch_queue<1>(&source, tail - &source, counts);
    counts[source].normalize();
    const PathCount own = counts[source];
    const std::uint64_t successor_key = own.key + PathCount::kTagUnit;
    arc_count += graph.for_each_target(source, [&](LocalId target) {
      PathCount& count = counts[target];
      const std::uint64_t key = count.key;
      if (differs_only_in_scale(key, successor_key)) [[unlikely]] {
        return count.add(own.mantissa, own.get_scale());
      }
      count.mantissa += select_or_zero(key >= successor_key, own.mantissa);
      count.key = std::min(key, successor_key);
      *tail = target;
      tail += key == kUnreachedKey;
    });
  }
  examined_count += arc_count;
  return tail;
}

/// Replaces a vertex's count by its coefficient, whose scale is the negative of the count's. `sum`
/// is that of its successors' coefficients, in that scale. Returns the dependency.
inline double finish_dependency(PathCount& count, double sum) {
  return std::exchange(count.mantissa, 1 / count.mantissa + sum) * sum;
}

/// Writes the dependencies of the vertices of `order` from index `first`, in reverse order. Returns
/// the number of arcs examined.
HUBWIRE_HOT std::uint64_t pull_hop_coefficients(const SearchGraph& shared_graph,
                                                std::span<const LocalId> order, std::size_t first,
                                                PathCount* counts, double* dependencies) {
  const SearchGraph graph = shared_graph;
  std::uint64_t arc_count = 0;
  for (std::size_t index = order.size(); index-- > first;) {
    graph.prefetch_queue<-1>(&order[index], index, counts);
    const LocalId vertex = order[index];
    const std::uint64_t successor_key = counts[vertex].key + PathCount::kTagUnit;
    double sum = 0;
    arc_count += graph.for_each_target(vertex, [&](LocalId target) {
      const PathCount coefficient = counts[target];
      sum += select_or_zero(coefficient.key == successor_key, coefficient.mantissa);
      if (differs_only_in_scale(coefficient.key, successor_key)) [[unlikely]] {
        sum += PathCount::scale_down(coefficient.mantissa, coefficient.key - successor_key);
      }
    });
    *dependencies++ = finish_dependency(counts[vertex], sum);
  }
  return arc_count;
}

}  // namespace

/// One source's shortest-path DAG, visited in levels. With weights the distances come first, and
/// the levels are those of Kahn's algorithm: a tag is then the number of local arcs and of other
/// ranks whose counts the vertex still lacks.
///
/// A ghost sums the counts of this rank's arcs and sends them to its owner once. If they are of
/// shortest paths, the owner replies with the coefficient in the same level of the backward pass.
class alignas(64) SeparateBrandes::Lane {
 public:
  struct Value {
    double mantissa;
    double distance;
    std::uint32_t scale;
    LocalId ghost;
  };
  using Channel = LaneChannel<Value>;

  Lane(const SearchGraph& graph, ThreadPool& pool, std::size_t index)
      : graph_(graph),
        index_(index),
        initial_count_{0, graph.is_weighted ? 0 : kUnreachedKey},
        counts_(make_filled_array(pool, graph.local_count, initial_count_)),
        order_(std::size_t{graph.local_count} + 1) {
    if (!graph.is_weighted) return;
    search_.emplace(graph, pool);
    successor_offsets_ = Array<std::uint64_t>(graph.owned_count);
  }

  DistanceSearch& get_search() { return *search_; }
  std::span<const LocalId> get_reached() const { return order_.span().first(order_size_); }
  std::size_t get_level_count() const { return level_ends_.size() - 1; }
  /// Kahn's algorithm omits the vertices on and after a cycle.
  bool has_cycle() const { return search_ && order_size_ < search_->get_reached().size(); }
  /// Must be called for every reached vertex, since it resets the vertex for the next source.
  double take_dependency(LocalId vertex) {
    return std::exchange(counts_[vertex], initial_count_).mantissa;
  }
  std::uint64_t take_examined_count() {
    return std::exchange(examined_count_, 0) + (search_ ? search_->take_examined_count() : 0);
  }

  void start(LocalId source) {
    for (const LocalId ghost : sent_ghosts_) counts_[ghost] = initial_count_;
    sent_ghosts_.clear();
    replies_.clear();
    level_ends_.assign(1, {0, 0});
    order_size_ = 0;
    source_ = source;
    if (search_) search_->start(source);
    if (source == kNotOwned) return;
    counts_[source] = {1, 0};
    order_[order_size_++] = source;
  }

  /// With weights, once the distances are final. Followed by count_remote_predecessors().
  void count_local_predecessors(Channel& channel) {
    successors_.clear();
    if (is_list_dense(search_->get_reached().size(), graph_.owned_count)) {
      for (LocalId vertex = 0; vertex < graph_.owned_count; ++vertex) {
        if (search_->get_distance(vertex) != HUGE_VAL) list_successors(vertex);
      }
    } else {
      for (const LocalId vertex : search_->get_reached()) list_successors(vertex);
    }
    for (const LocalId ghost : search_->get_reached_ghosts()) send_count(channel, ghost);
  }

  void count_remote_predecessors(const Channel& channel) {
    for (const Channel::Message& message : channel.get_received(index_)) {
      if (is_shortest(message)) counts_[message.vertex].key += PathCount::kTagUnit;
    }
  }

  /// Expands the next level, and returns the size of the one after it, ghosts included.
  std::size_t count_paths(Channel& channel) {
    receive_counts(channel);
    const std::span<const LocalId> level = get_reached().subspan(level_ends_.back().order_end);
    level_ends_.push_back({order_size_, replies_.size()});
    LocalId* const next_level = order_.data() + order_size_;
    LocalId* const tail =
        search_ ? push_weighted_counts(level, next_level)
                : push_hop_counts(graph_, level, counts_.data(), next_level, examined_count_);
    LocalId* ghosts = tail;
    if (graph_.local_count > graph_.owned_count) {
      ghosts = std::partition(next_level, tail,
                              [&](LocalId vertex) { return vertex < graph_.owned_count; });
    }
    for (const LocalId ghost : std::span(ghosts, tail)) {
      send_count(channel, ghost);
      counts_[ghost].mantissa = 0;
      sent_ghosts_.push_back(ghost);
    }
    order_size_ = ghosts - order_.data();
    return tail - next_level;
  }

  /// Computes the dependencies of level `depth`, after those of all deeper levels.
  void accumulate(Channel& channel, std::size_t depth) {
    for (const Channel::Message& reply : channel.get_received(index_)) {
      validate_owned(reply.vertex, graph_.local_count);
      PathCount& count = counts_[reply.vertex];
      count = {reply.value.mantissa, count.get_tag() * PathCount::kTagUnit + reply.value.scale};
    }
    const LevelEnd begin = level_ends_[depth];
    const LevelEnd end = level_ends_[depth + 1];
    const std::span<const LocalId> order = get_reached().first(end.order_end);
    const std::size_t deeper_count = dependencies_.size();
    dependencies_.resize(deeper_count + end.order_end - begin.order_end);
    double* const dependencies = dependencies_.data() + deeper_count;
    if (search_) {
      pull_weighted_coefficients(order, begin.order_end, dependencies);
    } else {
      examined_count_ +=
          pull_hop_coefficients(graph_, order, begin.order_end, counts_.data(), dependencies);
      // Without weights, only this level reads the coefficients of the next.
      store_dependencies(end.order_end, deeper_count);
    }
    for (std::size_t index = begin.reply_end; index < end.reply_end; ++index) {
      const PathCount coefficient = counts_[replies_[index].vertex];
      channel.send(index_, replies_[index].ghost,
                   {.mantissa = coefficient.mantissa, .scale = coefficient.get_scale()});
    }
  }

  /// Call it after accumulating level 1.
  void finish() {
    store_dependencies(level_ends_[1].order_end, dependencies_.size());
    if (source_ != kNotOwned) counts_[source_].mantissa = 0;
  }

 private:
  /// Ends a list of successors.
  static constexpr LocalId kEndOfList = std::numeric_limits<LocalId>::max();

  struct Reply {
    LocalId vertex;
    GhostAddress ghost;
  };
  struct LevelEnd {
    std::size_t order_end;
    std::size_t reply_end;
  };

  /// Records the arcs of `vertex` that end a shortest path, and counts them in their targets' tags.
  void list_successors(LocalId vertex) {
    const double* const lengths = search_->get_lengths().data();
    const double* const weights = graph_.weights;
    const LocalId* const neighbors = graph_.neighbors;
    const double distance = lengths[vertex];
    const std::uint64_t end_arc = graph_.offsets[vertex + 1];
    successor_offsets_[vertex] = successors_.size();
    for (std::uint64_t arc = graph_.offsets[vertex]; arc < end_arc; ++arc) {
      const LocalId target = neighbors[arc];
      if (distance + weights[arc] != lengths[target]) continue;
      if (target == source_ || lengths[target] == HUGE_VAL) continue;
      counts_[target].key += PathCount::kTagUnit;
      successors_.push_back(target);
    }
    successors_.push_back(kEndOfList);
    examined_count_ += end_arc - graph_.offsets[vertex];
  }

  const LocalId* get_successors(LocalId vertex) const {
    return &successors_[successor_offsets_[vertex]];
  }

  LocalId* push_weighted_counts(std::span<const LocalId> level, LocalId* tail) {
    for (std::size_t index = 0; index < level.size(); ++index) {
      if (index + 8 < level.size()) __builtin_prefetch(get_successors(level[index + 8]));
      counts_[level[index]].normalize();
      const PathCount own = counts_[level[index]];
      for (const LocalId* target = get_successors(level[index]); *target != kEndOfList; ++target) {
        PathCount& count = counts_[*target];
        count.add(own.mantissa, own.get_scale());
        count.key -= PathCount::kTagUnit;
        *tail = *target;
        tail += count.get_tag() == 0;
      }
    }
    return tail;
  }

  /// As pull_hop_coefficients().
  void pull_weighted_coefficients(std::span<const LocalId> order, std::size_t first,
                                  double* dependencies) {
    for (std::size_t index = order.size(); index-- > first;) {
      if (index >= 8) __builtin_prefetch(get_successors(order[index - 8]));
      PathCount& own = counts_[order[index]];
      double sum = 0;
      for (const LocalId* target = get_successors(order[index]); *target != kEndOfList; ++target) {
        const PathCount successor = counts_[*target];
        sum += PathCount::scale_down(successor.mantissa, successor.get_scale() - own.get_scale());
      }
      *dependencies++ = finish_dependency(own, sum);
    }
  }

  /// Moves the oldest `count` dependencies into the mantissas of their vertices, which start at
  /// index `first` of the order.
  void store_dependencies(std::size_t first, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
      counts_[order_[first + count - 1 - index]].mantissa = dependencies_[index];
    }
    dependencies_.erase(dependencies_.begin(), dependencies_.begin() + count);
  }

  void send_count(Channel& channel, LocalId ghost) const {
    const PathCount count = counts_[ghost];
    const double distance = search_ ? search_->get_distance(ghost) : count.get_tag();
    channel.send(index_, graph_.get_address(ghost),
                 {count.mantissa, distance, count.get_scale(), ghost});
  }

  bool is_shortest(const Channel::Message& message) const {
    validate_owned(message.vertex, graph_.owned_count);
    if (!search_) return message.value.distance <= counts_[message.vertex].get_tag();
    return message.vertex != source_ &&
           message.value.distance == search_->get_distance(message.vertex);
  }

  void receive_counts(const Channel& channel) {
    for (const Channel::Message& message : channel.get_received(index_)) {
      if (!is_shortest(message)) continue;
      PathCount& count = counts_[message.vertex];
      if (search_) {
        count.key -= PathCount::kTagUnit;
        if (count.get_tag() == 0) order_[order_size_++] = message.vertex;
      } else if (count.key == kUnreachedKey) {
        count.key = static_cast<std::uint64_t>(message.value.distance) * PathCount::kTagUnit;
        order_[order_size_++] = message.vertex;
      }
      count.add(message.value.mantissa, message.value.scale);
      replies_.push_back({message.vertex, {message.sender, message.value.ghost}});
    }
  }

  SearchGraph graph_;
  std::size_t index_;
  PathCount initial_count_;
  std::optional<DistanceSearch> search_;
  LocalId source_ = kNotOwned;
  /// Path counts, which the backward pass replaces by coefficients and then by dependencies.
  Array<PathCount> counts_;
  /// Of the vertices whose coefficients are still needed, in reverse order.
  std::vector<double> dependencies_;
  /// With weights: the lists of successors, and where each owned vertex's starts.
  std::vector<LocalId> successors_;
  Array<std::uint64_t> successor_offsets_;
  /// The reached owned vertices, level after level.
  Array<LocalId> order_;
  std::size_t order_size_ = 0;
  std::vector<Reply> replies_;
  /// Level d is between items d and d + 1.
  std::vector<LevelEnd> level_ends_;
  std::vector<LocalId> sent_ghosts_;
  std::uint64_t examined_count_ = 0;
};

SeparateBrandes::SeparateBrandes(Engine& engine, bool is_weighted)
    : engine_(engine), is_weighted_(is_weighted) {}

SeparateBrandes::~SeparateBrandes() = default;

std::size_t SeparateBrandes::add_dependencies(const SourceList& sources, std::uint64_t first,
                                              double* scores) {
  if (lanes_.empty()) {
    const SearchGraph graph(engine_, Direction::out, is_weighted_);
    // Weights add an offset, a dependency and about two items of a successor list.
    const std::size_t bytes_per_vertex =
        sizeof(PathCount) + sizeof(LocalId) +
        (is_weighted_ ? DistanceSearch::get_bytes_per_vertex(true) + 24 : 0);
    lanes_.resize(choose_lane_count(engine_, bytes_per_vertex, sources.size() - first));
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      lanes_[lane] = std::make_unique<Lane>(graph, engine_.pool(), lane);
    }
  }
  const std::vector<LocalId> batch = sources.get_batch(first, lanes_.size());
  run_lanes(engine_, batch.size(), [&](const LaneGroup& group) {
    Lane::Channel channel(group);
    const auto run_step = [&](const auto& step) {
      channel.run_superstep([&](std::size_t lane) {
        step(*lanes_[lane]);
        return 0;
      });
    };
    group.for_each([&](std::size_t lane) { lanes_[lane]->start(batch[lane]); });
    if (is_weighted_) {
      run_searches(group,
                   [&](std::size_t lane) -> DistanceSearch& { return lanes_[lane]->get_search(); });
      run_step([&](Lane& lane) { lane.count_local_predecessors(channel); });
      run_step([&](Lane& lane) { lane.count_remote_predecessors(channel); });
    }
    const auto count_paths = [&](std::size_t lane) { return lanes_[lane]->count_paths(channel); };
    while (channel.run_superstep(count_paths) > 0) {
    }
    for (std::size_t depth = lanes_[group.begin]->get_level_count() - 1; depth > 0; --depth) {
      run_step([&](Lane& lane) { lane.accumulate(channel, depth); });
    }
    group.for_each([&](std::size_t lane) { lanes_[lane]->finish(); });
  });

  if (is_weighted_ &&
      reduce_ranks(engine_, std::ranges::any_of(lanes_, &Lane::has_cycle), std::logical_or())) {
    throw InputError(
        "betweenness --weighted is undefined on this graph: a cycle has total weight 0, or too "
        "little to change a distance, so the number of shortest paths is infinite. An undirected "
        "edge of weight 0 is such a cycle. Give these edges larger weights, or omit --weighted");
  }
  for_each_reached_vertex(
      engine_, batch.size(), [&](std::size_t lane) { return lanes_[lane]->get_reached(); },
      [&](std::size_t lane, LocalId vertex) {
        scores[vertex] += lanes_[lane]->take_dependency(vertex);
      });
  for (const auto& lane : lanes_) engine_.edges_examined += lane->take_examined_count();
  return batch.size();
}

}  // namespace hubwire
