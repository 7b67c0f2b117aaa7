// Each pass gives the vertices random priorities, and each vertex learns the minimum priority among
// its ancestors and among its descendants. If the two are equal, it is in that priority's
// component. Vertices with different pairs are in different components, so the arc between them is
// dropped. Priorities are random so that no order of ids is a worst case: a chain is cut at random
// positions.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "algorithms/components/scc.hpp"
#include "algorithms/degree_countdown.hpp"
#include "core/operators/filter_arcs.hpp"
#include "core/operators/gather_deduplicated.hpp"
#include "core/operators/propagate_messages.hpp"
#include "core/operators/reduce_by_key.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/vertex_array.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {
namespace {

using Color = std::uint64_t;

struct MinimumColor {
  using State = Color;
  static constexpr Traits kTraits{.idempotent = true};
  static constexpr State kNothing = std::numeric_limits<State>::max();

  static State along(State color, double) { return color; }
  static State combine(State a, State b) { return std::min(a, b); }
  /// Low colours go first, so that most of those which they replace are never sent.
  static std::uint64_t priority(State color) { return std::bit_width(color) / 2; }
};

class ForwardBackwardColoring {
 public:
  ForwardBackwardColoring(Engine& engine, Array<GlobalId>& labels)
      : engine_(engine), ids_(engine.fragment().global_ids.data()), labels_(labels) {}

  void run(std::uint64_t pass) {
    Frontier unlabelled = filter_vertices(engine_, [&](LocalId v) { return is_unlabelled(v); });
    if (reduce_ranks(engine_, unlabelled.size()) == 0) return;
    unlabelled_ = Array<LocalId>::copy_of(unlabelled.get_list(engine_));
    Array<std::uint8_t> is_kept =
        tabulate_array(engine_.pool(), labels_.size(), [&](LocalId v) -> std::uint8_t {
          return v < engine_.fragment().owned_count && is_unlabelled(v);
        });
    update_ghosts(engine_, is_kept);
    trim_edges(engine_.graph.get_csr(Direction::out, engine_.context),
               engine_.graph.get_csr(Direction::in, engine_.context),
               [&](LocalId, LocalId neighbor) { return is_kept[neighbor] != 0; });

    for (; reduce_ranks(engine_, unlabelled_.size()) > 0; ++pass) {
      const Array<Color> ancestors = propagate_colors(out_, pass);
      const Array<Color> descendants = propagate_colors(in_, pass);
      trim_edges(out_, in_, [&](LocalId vertex, LocalId neighbor) {
        return ancestors[vertex] == ancestors[neighbor] &&
               descendants[vertex] == descendants[neighbor];
      });
      label_components(ancestors, descendants);
      if (engine_.is_checkpoint_due()) engine_.checkpoints->save(pass + 1, {labels_});
    }
  }

 private:
  bool is_unlabelled(LocalId vertex) const { return labels_[vertex] == kNoVertex; }

  template <class Predicate>
  Array<LocalId> select_unlabelled(const Predicate& predicate) const {
    return collect_items<LocalId>(
        engine_.pool(), unlabelled_.size(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, std::vector<LocalId>& selected) {
          for (const LocalId vertex : unlabelled_.span().subspan(begin, end - begin)) {
            if (is_unlabelled(vertex) && predicate(vertex)) selected.push_back(vertex);
          }
        });
  }

  void drop_labelled() {
    unlabelled_ = select_unlabelled([](LocalId) { return true; });
  }

  /// Drops arcs, and labels the vertices that no cycle then reaches or that reach none.
  template <class KeepArc>
  void trim_edges(const Csr& out, const Csr& in, const KeepArc& keep_arc) {
    const auto keep_row = [&](LocalId vertex) { return is_unlabelled(vertex); };
    out_ = filter_arcs(out, engine_.pool(), keep_row, keep_arc);
    in_ = filter_arcs(in, engine_.pool(), keep_row, keep_arc);
    peel_sources(out_, in_);
    // If all are labelled, the graph was acyclic.
    drop_labelled();
    if (reduce_ranks(engine_, unlabelled_.size()) == 0) return;
    peel_sources(in_, out_);
    drop_labelled();
  }

  void peel_sources(const Csr& edges, const Csr& reverse_edges) {
    Array<std::int32_t> degrees = tabulate_degrees(engine_, reverse_edges);
    const Array<LocalId> sources = select_unlabelled([&](LocalId v) { return degrees[v] == 0; });
    count_down_degrees(engine_, edges, 0, degrees, sources.span());
    engine_.pool().parallel_for(unlabelled_.size(), [&](std::size_t i) {
      const LocalId vertex = unlabelled_[i];
      if (degrees[vertex] == 0) labels_[vertex] = ids_[vertex];
    });
  }

  /// Indexed by local id: the minimum colour that reaches the vertex along `edges`. mix_hash() is a
  /// bijection, so no two vertices start with the same.
  Array<Color> propagate_colors(const Csr& edges, std::uint64_t pass) {
    VertexArray<Color> colors(engine_, MinimumColor::kNothing);
    engine_.pool().parallel_for(unlabelled_.size(), [&](std::size_t i) {
      colors[unlabelled_[i]] = mix_hash(ids_[unlabelled_[i]], pass + 1);
    });
    propagate_messages(engine_, edges, MinimumColor{}, colors, unlabelled_.span());
    update_ghosts(engine_, colors);
    return Array<Color>(std::move(colors));
  }

  void label_components(const Array<Color>& ancestors, const Array<Color>& descendants) {
    const Array<LocalId> members =
        select_unlabelled([&](LocalId vertex) { return ancestors[vertex] == descendants[vertex]; });
    const Array<Color> colors = tabulate_array(
        engine_.pool(), members.size(), [&](std::size_t i) { return ancestors[members[i]]; });
    const auto min_ids = reduce_by_key<Color, GlobalId>(
        engine_.context, members.size(),
        [&](std::size_t i, const auto& emit) { emit(colors[i], ids_[members[i]]); }, Minimum());
    const Array<GlobalId> labels = gather_deduplicated(
        engine_.pool(), colors.span(),
        [&](std::span<const Color> keys) { return min_ids.gather_values(engine_.context, keys); });
    engine_.pool().parallel_for(members.size(),
                                [&](std::size_t i) { labels_[members[i]] = labels[i]; });
    drop_labelled();
  }

  Engine& engine_;
  const GlobalId* ids_;
  Array<GlobalId>& labels_;
  /// The owned vertices without a label, and the arcs that may still lie inside a component.
  Array<LocalId> unlabelled_;
  Csr out_;
  Csr in_;
};

}  // namespace

void label_by_coloring(Engine& engine, Array<GlobalId>& labels, std::uint64_t first_pass) {
  ForwardBackwardColoring(engine, labels).run(first_pass);
}

}  // namespace hubwire
