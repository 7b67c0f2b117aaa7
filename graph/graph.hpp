#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/fragment.hpp"
#include "graph/views/csr.hpp"
#include "graph/views/diameter.hpp"
#include "graph/views/ell_adjacency.hpp"
#include "graph/views/oriented_csr.hpp"
#include "graph/views/pull_index.hpp"
#include "graph/views/tiles.hpp"
#include "graph/views/view_cache.hpp"

namespace hubwire {

class StoredPart;

/// Properties of the whole graph that have been computed so far.
struct GraphStatistics {
  std::optional<WeightScale> weight_scale;
  std::optional<EdgeCounts> counts;
  std::optional<DiameterClass> diameter_class;
};

/// A rank's fragment with its views, each built on first use and then cached. A method that takes a
/// RankContext is collective: all ranks request the same views in the same order. A reference to a
/// view is valid until the next computation begins.
class Graph {
 public:
  explicit Graph(Fragment fragment);
  /// A prepared graph, whose views are mapped from `part` if it has them. Unless
  /// `are_records_validated`, the records are validated on first use.
  Graph(Fragment fragment, std::shared_ptr<const StoredPart> part, bool are_records_validated,
        ThreadPool& pool);

  /// Read its edge records through get_records().
  const Fragment& fragment() const { return fragment_; }
  const ViewCache& views() const { return views_; }
  const GraphStatistics& statistics() const { return statistics_; }

  /// The fragment's edge records, validated or restored if necessary.
  std::span<const EdgeChunk> get_records(RankContext& context);

  const Csr& get_csr(EdgeView view, RankContext& context);
  /// Without weights and self-loops. It may be unsorted in a single-pass computation.
  const Csr& get_csr(Direction direction, RankContext& context);
  /// Whether get_csr() would return `view` without building it.
  bool has_csr(EdgeView view) const;
  /// Each neighbor with its minimum weight, in ascending order of weight.
  const Csr& get_weight_sorted_csr(Direction direction, RankContext& context);
  /// The index of get_csr(direction).
  const PullIndex& get_pull_index(Direction direction, RankContext& context);
  /// The rows of get_weight_sorted_csr() if `is_weighted`, else those of get_csr().
  const EllAdjacency& get_ell_adjacency(Direction direction, bool is_weighted,
                                        RankContext& context);
  const Tiles& get_tiles(bool is_weighted, RankContext& context);
  /// The tiles, weighted or not, if any have been used; else null.
  const Tiles* find_tiles() const;
  const OrientedCsr& get_oriented_csr(RankContext& context);

  // Any CSR of this graph can be the `sample`. The first result is cached.
  WeightScale get_weight_scale(const Csr& sample, RankContext& context);
  DiameterClass get_diameter_class(const Csr& sample, RankContext& context);
  bool has_high_diameter(const Csr& sample, RankContext& context) {
    return get_diameter_class(sample, context) != DiameterClass::small_world;
  }
  /// Free once a sorted view exists, as statistics() shows; otherwise it sorts the edges.
  EdgeCounts get_edge_counts(RankContext& context);

  /// The view cached as `name`, or else the result of `build()`, which may read the records. A view
  /// must not point into another one, which can be evicted; use Array::share(). Its size is its
  /// `count_bytes()`, if it has that method, or else taken to be that of the records.
  template <class View, class Build>
  const View& get_or_build_view(std::string_view name, RankContext& context, const Build& build) {
    if (const View* view = views_.find<View>(name)) return *view;
    std::optional<View> view;
    get_or_build_view(view, context, build);
    std::uint64_t byte_count = count_record_bytes();
    if constexpr (requires { view->count_bytes(); }) byte_count = view->count_bytes();
    return views_.insert(name, std::move(*view), byte_count);
  }

  /// The same for a view that the caller keeps in `slot`.
  template <class View, class Build>
  const View& get_or_build_view(std::optional<View>& slot, RankContext& context,
                                const Build& build) {
    if (!slot) {
      run_as_layout(context, [&] {
        get_records(context);
        slot.emplace(build());
      });
    }
    return *slot;
  }

  /// Evicts views beyond a budget proportional to the graph's size. If `is_single_pass`, the
  /// computation reads each edge about once and tolerates duplicate neighbors in any order; the
  /// first such computation on a graph without sorted views gets unsorted ones, which are cheaper.
  void begin_computation(bool is_single_pass, RankContext& context);
  void end_computation() { uses_unsorted_views_ = false; }
  /// Whether the present computation is single-pass and no sorted view exists yet.
  bool is_single_pass() const { return uses_unsorted_views_; }

  /// Lets unsorted views replace the edge records in memory. The records that get_records() then
  /// restores have another order, and undirected ones may have their endpoints swapped.
  void allow_record_release() { can_release_records_ = true; }

  /// Removes the least recently used views until they take at most `max_bytes` on each rank.
  void evict_views(std::uint64_t max_bytes, RankContext& context);
  /// After a failed computation, removes whatever only some ranks have built.
  void discard_partial_views(RankContext& context);

  /// The time spent building views, which counts as preparation even during a computation.
  double layout_seconds() const { return layout_seconds_; }
  /// What this rank sent during that time.
  const Traffic& layout_traffic() const { return layout_traffic_; }

 private:
  void run_as_layout(RankContext& context, absl::FunctionRef<void()> build);
  template <class View, class Build>
  const View& get_storable_view(const std::string& name, RankContext& context, const Build& build);

  /// In an undirected graph, every direction is `both`.
  EdgeView normalize_view(EdgeView view) const;
  EdgeView get_default_view(Direction direction) const;
  Csr build_unsorted_csr(EdgeView view, RankContext& context);
  /// An unsorted CSR that has each record once or, in an undirected graph, twice; or null.
  const Csr* find_lossless_csr(Direction* direction = nullptr) const;
  void restore_records(ThreadPool& pool);
  std::uint64_t count_record_bytes() const;

  Fragment fragment_;
  ViewCache views_;
  GraphStatistics statistics_;
  std::shared_ptr<const StoredPart> stored_part_;
  bool are_records_validated_ = true;
  bool can_release_records_ = false;
  bool are_records_released_ = false;
  bool uses_unsorted_views_ = false;
  bool has_used_unsorted_views_ = false;
  /// The vertex of each self-loop record, once an unsorted view has been built.
  std::vector<LocalId> self_loops_;
  double layout_seconds_ = 0;
  Traffic layout_traffic_;
};

}  // namespace hubwire
