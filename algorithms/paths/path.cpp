// One shortest path, by a search from both ends.
//
// Where the two searches meet depends on the ranks, and the result must not. So once they have met,
// the forward search continues through only the vertices that can be on a shortest path. These then
// have the distances that sssp gives them, from which one path is chosen by vertex ids.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/paths/shortest_paths.hpp"
#include "core/multi_source/distance_search.hpp"
#include "core/multi_source/source_list.hpp"
#include "core/operators/reductions.hpp"

namespace hubwire {
namespace {

class BidirectionalSearch {
 public:
  BidirectionalSearch(Engine& engine, bool is_weighted)
      : engine_(engine),
        searches_{DistanceSearch(SearchGraph(engine, Direction::out, is_weighted), engine.pool()),
                  DistanceSearch(SearchGraph(engine, Direction::in, is_weighted), engine.pool())} {}

  /// Returns whether there is a path. `source` and `target` may be kNotOwned.
  bool run(LocalId source, LocalId target) {
    searches_[kForward].start(source);
    searches_[kBackward].start(target);
    run_lanes(engine_, 1, [&](const LaneGroup& group) {
      DistanceSearch::Channel channel(group);
      std::size_t side = kForward;
      while (!windows_[kForward].is_finished() &&
             (!windows_[kBackward].is_finished() || total_.length != HUGE_VAL)) {
        const std::size_t previous_side = std::exchange(side, choose_side());
        total_ = channel.run_superstep([&](std::size_t lane) {
          searches_[previous_side].receive(channel, lane);
          scan_reached(previous_side);
          return expand(side, channel, lane);
        });
        windows_[side].advance(total_.status, engine_.rank_count());
      }
    });
    for (DistanceSearch& search : searches_) engine_.edges_examined += search.take_examined_count();
    return total_.length != HUGE_VAL;
  }

  auto take_forward_distances() && { return std::move(searches_[kForward]).take_distances(); }

 private:
  static constexpr std::size_t kForward = 0;
  static constexpr std::size_t kBackward = 1;

  struct Summary {
    SearchStatus status;
    /// Of the shortest path found so far.
    double length = HUGE_VAL;
    /// By side: the cost of expanding the vertices that it has reached.
    std::array<std::uint64_t, 2> costs{};

    Summary operator+(const Summary& other) const {
      return {status + other.status,
              std::min(length, other.length),
              {costs[0] + other.costs[0], costs[1] + other.costs[1]}};
    }
  };

  double get_radius(std::size_t side) const { return searches_[side].get_radius(windows_[side]); }

  std::size_t choose_side() const {
    const bool can_improve = get_radius(kForward) + get_radius(kBackward) < total_.length;
    return can_improve && total_.costs[kBackward] < total_.costs[kForward] ? kBackward : kForward;
  }

  /// Looks for the other search at the vertices that `side` has newly reached.
  void scan_reached(std::size_t side) {
    const Fragment& fragment = engine_.fragment();
    const std::span<const LocalId> reached = searches_[side].get_reached();
    const std::span<const LocalId> added =
        reached.subspan(std::exchange(scanned_counts_[side], reached.size()));
    for (const LocalId vertex : added) {
      const double remaining = searches_[1 - side].get_distance(vertex);
      if (remaining == HUGE_VAL) continue;
      own_.length = std::min(own_.length, searches_[side].get_distance(vertex) + remaining);
    }
    own_.costs[side] += added.size();
    if (!fragment.is_degree_ordered) return;
    for (const LocalId vertex : added) own_.costs[side] += fragment.degrees[vertex];
  }

  Summary expand(std::size_t side, DistanceSearch::Channel& channel, std::size_t lane) {
    // The two searches add a path's weights in different orders, and so round differently.
    constexpr double kRoundingMargin = 1 + 1e-6;
    own_.length = std::min(own_.length, total_.length);
    const double other_radius = get_radius(1 - side);
    const auto can_be_on_path = [&](LocalId vertex, double distance) {
      const double remaining = searches_[1 - side].get_distance(vertex);
      own_.length = std::min(own_.length, distance + remaining);
      return distance + std::min(remaining, other_radius) <= own_.length * kRoundingMargin;
    };
    const SearchFilter filter{own_.length * kRoundingMargin, can_be_on_path};
    own_.status = searches_[side].expand(windows_[side], channel, lane,
                                         own_.length != HUGE_VAL ? &filter : nullptr);
    scan_reached(side);
    return own_;
  }

  Engine& engine_;
  std::array<DistanceSearch, 2> searches_;
  std::array<SearchWindow, 2> windows_;
  std::array<std::size_t, 2> scanned_counts_{};
  Summary own_;
  Summary total_;
};

/// The rows of the path that follows `successors` from `source`. The rank that owns the current
/// vertex walks until the path leaves it.
template <class Distance>
Answer follow_successors(Engine& engine, const Csr& edges, const Array<Distance>& distances,
                         const Array<GlobalId>& successors, LocalId source) {
  struct Cursor {
    /// 0 if no rank has the cursor.
    std::uint64_t position = 0;
    GhostAddress address{};

    bool operator<(const Cursor& other) const { return position < other.position; }
  };
  const Fragment& fragment = engine.fragment();
  std::vector<std::uint64_t> positions;
  std::vector<GlobalId> vertices;
  std::vector<double> lengths;
  const auto walk = [&](std::uint64_t position, LocalId vertex) {
    for (; vertex < fragment.owned_count; ++position) {
      positions.push_back(position);
      vertices.push_back(fragment.global_ids[vertex]);
      lengths.push_back(convert_to_length(distances[vertex]));
      const GlobalId successor = successors[vertex];
      if (successor == vertices.back()) return Cursor{};
      const std::span<const LocalId> neighbors = edges[vertex];
      vertex = *std::ranges::find_if(
          neighbors, [&](LocalId neighbor) { return fragment.global_ids[neighbor] == successor; });
    }
    return Cursor{position, fragment.ghost_addresses[vertex - fragment.owned_count]};
  };
  // The source lacks a successor if the path's length overflows only in the forward order.
  const bool is_start = source != kNotOwned && successors[source] != kNoVertex;
  Cursor cursor = reduce_ranks(engine, is_start ? walk(0, source) : Cursor{}, Maximum());
  while (cursor.position > 0) {
    const bool is_owner = cursor.address.rank == engine.rank();
    cursor = reduce_ranks(
        engine, is_owner ? walk(cursor.position, cursor.address.vertex) : Cursor{}, Maximum());
  }
  return {Array<std::uint64_t>::copy_of(positions),
          VertexReferences{Array<GlobalId>::copy_of(vertices)}, Array<double>::copy_of(lengths)};
}

Answer compute_path(Engine& engine, const Parameters&, const Sources& sources) {
  if (sources.total > 1 || sources.targets.total > 1) {
    throw InputError(fmt::format(
        "path takes one source and one target, but got {} and {}; for more use distances",
        sources.total, sources.targets.total));
  }
  const bool is_weighted = engine.fragment().description.weighted;
  const LocalId source = sources.owned.empty() ? kNotOwned : sources.owned[0];
  const std::vector<LocalId>& targets = sources.targets.owned;
  BidirectionalSearch search(engine, is_weighted);
  if (!search.run(source, targets.empty() ? kNotOwned : targets[0])) {
    Answer answer{Array<std::uint64_t>(), VertexReferences(), Array<double>()};
    answer.remark = "no path";
    return answer;
  }
  const Csr& edges = is_weighted
                         ? engine.graph.get_weight_sorted_csr(Direction::out, engine.context)
                         : engine.graph.get_csr(Direction::out, engine.context);
  const auto trace_path = [&](auto distances) {
    const Array<GlobalId> successors = find_successors(engine, distances, targets);
    return follow_successors(engine, edges, distances, successors, source);
  };
  return std::visit(trace_path, std::move(search).take_forward_distances());
}

}  // namespace

AlgorithmSpec make_path_spec() {
  return {.name = "path",
          .compute = compute_path,
          .sources = Use::always,
          .weights = Use::always,
          .targets = Use::always,
          .summary = "One shortest path from the source to the target, with the distance so far",
          .row_key = RowKey::position,
          .columns = {{.name = "position"}, {.name = "vertex"}, {.name = "value"}},
          .is_single_pass = true};
}

}  // namespace hubwire
