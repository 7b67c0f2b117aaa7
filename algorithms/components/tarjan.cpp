// Each thread runs Tarjan's algorithm on a range of vertices, ignoring the arcs that leave it. A
// component that reaches no such arc is final. The others are "open": they become the nodes of a
// condensed graph, in which a second, serial search finds the cycles that span ranges.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "algorithms/components/scc.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

// A vertex's index is its position on Tarjan's stack, from 1, or one of these.
constexpr LocalId kUnvisitedIndex = 0;
constexpr LocalId kFinalIndex = std::numeric_limits<LocalId>::max();
constexpr LocalId kOpenIndex = kFinalIndex - 1;

/// Iterative Tarjan over a `View`, which has:
///   get_neighbors(v)      a span of arc targets
///   resolve(target)       replaces a target by its node, or returns false to ignore the arc
///   add_arc(w, index)     called for an arc to a node that has been visited
///   get_mark()            a number that is passed to finish() for the component entered next
///   finish(nodes, mark)   sets the indices of a component, whose root is first
template <class View>
class TarjanSearch {
 public:
  TarjanSearch(View& view, LocalId* indices, std::size_t node_count)
      : view_(view), indices_(indices), stack_(node_count + 1), frames_(node_count) {}

  void search_from(LocalId root) {
    LocalId* const indices = indices_;
    Frame* top = frames_.data();
    LocalId stack_size = 0;
    const auto enter = [&](LocalId node) {
      stack_[++stack_size] = node;
      indices[node] = stack_size;
      const std::span<const LocalId> targets = view_.get_neighbors(node);
      return Frame{targets.data(), static_cast<std::uint32_t>(targets.size()), stack_size,
                   stack_size, view_.get_mark()};
    };
    for (Frame frame = enter(root);;) {
      while (frame.remaining_count > 0) {
        --frame.remaining_count;
        LocalId node = *frame.next++;
        if (!view_.resolve(node)) continue;
        if (indices[node] == kUnvisitedIndex) {
          *top++ = frame;
          frame = enter(node);
        } else {
          frame.lowlink = std::min(frame.lowlink, indices[node]);
          view_.add_arc(node, indices[node]);
        }
      }
      const LocalId node = stack_[frame.index];
      if (frame.lowlink == frame.index) {
        view_.finish(stack_.span().subspan(frame.index, stack_size + 1 - frame.index), frame.mark);
        stack_size = frame.index - 1;
      }
      if (top == frames_.data()) return;
      view_.add_arc(node, indices[node]);
      const LocalId lowlink = frame.lowlink;
      frame = *--top;
      frame.lowlink = std::min(frame.lowlink, lowlink);
    }
  }

 private:
  struct Frame {
    const LocalId* next;
    std::uint32_t remaining_count;
    LocalId index;
    LocalId lowlink;
    std::uint32_t mark;
  };

  View& view_;
  LocalId* indices_;
  Array<LocalId> stack_;
  Array<Frame> frames_;
};

/// The open components, each named by its root vertex. Only their items are initialised.
struct Condensation {
  struct ArcRange {
    std::uint32_t offset;
    std::uint32_t count;
  };

  Condensation(std::size_t vertex_count, std::size_t range_count)
      : roots(vertex_count),
        arc_ranges(vertex_count),
        indices(vertex_count),
        targets(range_count) {}

  /// Indexed by vertex.
  Array<LocalId> roots;
  /// Indexed by root. The range is in the `targets` of the root's range of vertices.
  Array<ArcRange> arc_ranges;
  Array<LocalId> indices;
  std::vector<std::vector<LocalId>> targets;
};

/// One thread's range of vertices. With `kCondenses` it records the open components.
template <bool kCondenses>
struct VertexRangeView {
  Engine& engine;
  const Csr& edges;
  Array<GlobalId>& labels;
  LocalId* indices;
  LocalId begin;
  LocalId size;
  Condensation& condensation;
  /// Arcs of the unfinished components that leave the range or reach an open component.
  std::vector<LocalId> exits;
  std::vector<LocalId> condensed_targets;
  std::uint64_t arc_count = 0;
  std::uint32_t entered_count = 0;

  std::span<const LocalId> get_neighbors(LocalId vertex) {
    if (++entered_count % 65536 == 0) poll_interruptions();
    arc_count += edges.degree(vertex);
    return edges[vertex];
  }
  bool resolve(LocalId target) {
    if (target - begin < size) [[likely]] {
      return true;
    }
    if constexpr (kCondenses) exits.push_back(target);
    return false;
  }
  void add_arc([[maybe_unused]] LocalId target, [[maybe_unused]] LocalId index) {
    if constexpr (kCondenses) {
      if (index == kOpenIndex) exits.push_back(target);
    }
  }
  std::uint32_t get_mark() const { return kCondenses ? exits.size() : 0; }

  void finish(std::span<const LocalId> component, std::uint32_t mark) {
    const GlobalId* const ids = engine.fragment().global_ids.data();
    const bool is_open = kCondenses && exits.size() > mark;
    GlobalId label = kNoVertex;
    for (const LocalId vertex : component) label = std::min(label, ids[vertex]);
    for (const LocalId vertex : component) {
      labels[vertex] = label;
      indices[vertex] = is_open ? kOpenIndex : kFinalIndex;
      if (is_open) condensation.roots[vertex] = component[0];
    }
    if (!is_open) return;
    condensation.indices[component[0]] = kUnvisitedIndex;
    condensation.arc_ranges[component[0]] = {static_cast<std::uint32_t>(condensed_targets.size()),
                                             static_cast<std::uint32_t>(exits.size() - mark)};
    condensed_targets.insert(condensed_targets.end(), exits.begin() + mark, exits.end());
    exits.resize(mark);
  }

  /// In a search of the whole graph, the finished components are a valid checkpoint at any point.
  [[gnu::noinline]] void poll_interruptions() {
    engine.pool().check_cancelled();
    if (size == edges.row_count() && engine.is_checkpoint_due())
      engine.checkpoints->save(0, {labels});
  }
};

struct CondensedView {
  Engine& engine;
  Condensation& condensation;
  GlobalId* labels;
  const LocalId* vertex_indices;
  std::size_t range_size;

  std::span<const LocalId> get_neighbors(LocalId root) const {
    const auto [offset, count] = condensation.arc_ranges[root];
    engine.pool().check_cancelled();
    engine.edges_examined += count;
    return std::span(condensation.targets[root / range_size]).subspan(offset, count);
  }
  bool resolve(LocalId& target) const {
    if (vertex_indices[target] != kOpenIndex) return false;
    target = condensation.roots[target];
    return true;
  }
  static void add_arc(LocalId, LocalId) {}
  static std::uint32_t get_mark() { return 0; }

  void finish(std::span<const LocalId> roots, std::uint32_t) const {
    GlobalId label = kNoVertex;
    for (const LocalId root : roots) label = std::min(label, labels[root]);
    for (const LocalId root : roots) {
      labels[root] = label;
      condensation.indices[root] = kFinalIndex;
    }
  }
};

template <bool kCondenses>
void search_vertex_ranges(Engine& engine, const Csr& edges, Array<GlobalId>& labels,
                          Array<LocalId>& indices, std::size_t range_size,
                          Condensation& condensation) {
  std::atomic<std::uint64_t> arc_count = 0;
  engine.pool().parallel_for_ranges(
      indices.size(), range_size, [&](LocalId begin, LocalId end, int) {
        VertexRangeView<kCondenses> view{engine, edges,       labels,      indices.data(),
                                         begin,  end - begin, condensation};
        TarjanSearch search(view, indices.data(), end - begin);
        for (LocalId vertex = end; vertex-- > begin;) {
          if (indices[vertex] == kUnvisitedIndex) search.search_from(vertex);
        }
        arc_count += view.arc_count;
        if (kCondenses)
          condensation.targets[begin / range_size] = std::move(view.condensed_targets);
      });
  engine.edges_examined += arc_count;
}

/// The vertices with an arc to an earlier range. Every cycle that spans ranges has one.
Array<LocalId> find_backward_arc_sources(Engine& engine, const Csr& edges, std::size_t range_size) {
  return collect_items<LocalId>(
      engine.pool(), edges.row_count(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<LocalId>& sources) {
        const std::size_t range_begin = begin / range_size * range_size;
        for (LocalId vertex = begin; vertex < end && range_begin > 0; ++vertex) {
          if (edges.neighbors[edges.offsets[vertex]] < range_begin && edges.degree(vertex) > 0) {
            sources.push_back(vertex);
          }
        }
      });
}

}  // namespace

void label_by_tarjan(Engine& engine, Array<GlobalId>& labels, bool has_id_locality) {
  const Csr& edges = engine.graph.get_csr(Direction::out, engine.context);
  const std::size_t vertex_count = edges.row_count();
  const bool uses_ranges = has_id_locality && edges.arc_count() <= UINT32_MAX;
  const std::size_t range_size =
      (vertex_count / (uses_ranges ? engine.pool().size() : 1) / kArrayGrain + 1) * kArrayGrain;
  Array<LocalId> indices = tabulate_array(engine.pool(), vertex_count, [&](std::size_t vertex) {
    return labels[vertex] == kNoVertex ? kUnvisitedIndex : kFinalIndex;
  });
  const Array<LocalId> sources = range_size < vertex_count
                                     ? find_backward_arc_sources(engine, edges, range_size)
                                     : Array<LocalId>();
  Condensation condensation(sources.empty() ? 0 : vertex_count, vertex_count / range_size + 1);
  const auto search_ranges =
      sources.empty() ? search_vertex_ranges<false> : search_vertex_ranges<true>;
  search_ranges(engine, edges, labels, indices, range_size, condensation);
  engine.end_round();
  if (sources.empty()) return;

  CondensedView view{engine, condensation, labels.data(), indices.data(), range_size};
  TarjanSearch search(view, condensation.indices.data(), vertex_count);
  for (LocalId node : sources) {
    if (view.resolve(node) && condensation.indices[node] == kUnvisitedIndex)
      search.search_from(node);
  }
  engine.pool().parallel_for(vertex_count, [&](LocalId vertex) {
    if (LocalId root = vertex; view.resolve(root) && root != vertex) labels[vertex] = labels[root];
  });
}

}  // namespace hubwire
