#include "graph/graph.hpp"

#include <algorithm>
#include <utility>

#include "graph/storage/stored_part.hpp"
#include "graph/storage/stored_views.hpp"
#include "graph/views/edge_counts.hpp"
#include "platform/stopwatch.hpp"

namespace hubwire {
namespace {

constexpr std::string_view kUnsortedViewPrefix = "unsorted/";

/// The cache key of a view of `kind` that derives from the CSR `source`.
std::string get_derived_view_name(std::string_view kind, EdgeView source) {
  const bool is_weighted = source.merge != WeightMerge::none;
  return std::string(source.order == NeighborOrder::unsorted ? kUnsortedViewPrefix : "") +
         get_stored_view_name(kind, static_cast<int>(source.direction) + (is_weighted ? 3 : 0));
}

std::string get_csr_name(EdgeView view) {
  const int direction = static_cast<int>(view.direction);
  if (view == EdgeView{view.direction}) return get_stored_view_name(kStoredCsr, direction);
  if (view == EdgeView{view.direction, WeightMerge::min, false, NeighborOrder::by_weight}) {
    return get_stored_view_name(kStoredWeightSortedCsr, direction);
  }
  std::string name(view.order == NeighborOrder::unsorted ? kUnsortedViewPrefix : "");
  name += "csr";
  for (const int digit : {direction, static_cast<int>(view.merge), int{view.has_self_loops},
                          static_cast<int>(view.order)}) {
    name += std::to_string(digit);
  }
  return name;
}

EdgeView make_unsorted_view(Direction direction) {
  return {.direction = direction, .order = NeighborOrder::unsorted};
}

}  // namespace

Graph::Graph(Fragment fragment) : fragment_(std::move(fragment)) {}

Graph::Graph(Fragment fragment, std::shared_ptr<const StoredPart> part, bool are_records_validated,
             ThreadPool& pool)
    : fragment_(std::move(fragment)),
      statistics_(read_stored_statistics(part->file(), pool)),
      stored_part_(std::move(part)),
      are_records_validated_(are_records_validated) {}

void Graph::run_as_layout(RankContext& context, absl::FunctionRef<void()> build) {
  const Stopwatch stopwatch;
  // Builds nest, so the totals are assigned and not incremented.
  const double earlier_seconds = layout_seconds_;
  const Traffic other_traffic = context.comm.traffic() - layout_traffic_;
  const char* const stage = context.progress.stage();
  const std::uint64_t total_work = context.progress.total();
  const std::uint64_t done_work = context.progress.done();
  build();
  // Without the barrier, a slow rank's layout would count as the other ranks' computation.
  barrier(context.comm);
  context.progress.begin(stage, total_work);
  context.progress.advance(done_work);
  layout_seconds_ = earlier_seconds + stopwatch.seconds();
  layout_traffic_ = context.comm.traffic() - other_traffic;
}

template <class View, class Build>
const View& Graph::get_storable_view(const std::string& name, RankContext& context,
                                     const Build& build) {
  const View* view = views_.find<View>(name);
  if (view != nullptr) return *view;
  run_as_layout(context, [&] {
    View mapped;
    if (stored_part_ && map_stored_view(stored_part_->file(), name, mapped, context.pool)) {
      view = &views_.insert(name, std::move(mapped), 0);
    } else {
      View built = build();
      const std::uint64_t byte_count = count_view_bytes(built);
      view = &views_.insert(name, std::move(built), byte_count);
    }
  });
  return *view;
}

std::span<const EdgeChunk> Graph::get_records(RankContext& context) {
  if (!are_records_validated_ || are_records_released_) {
    run_as_layout(context, [&] {
      if (are_records_released_) return restore_records(context.pool);
      stored_part_->validate_chunks(0, fragment_.records.size(), context.pool);
    });
    are_records_validated_ = true;
  }
  return fragment_.records;
}

EdgeView Graph::normalize_view(EdgeView view) const {
  if (!fragment_.description.directed) view.direction = Direction::both;
  return view;
}

EdgeView Graph::get_default_view(Direction direction) const {
  return normalize_view(uses_unsorted_views_ ? make_unsorted_view(direction) : EdgeView{direction});
}

const Csr& Graph::get_csr(EdgeView view, RankContext& context) {
  view = normalize_view(view);
  const Csr& csr = get_storable_view<Csr>(get_csr_name(view), context, [&] {
    get_records(context);
    if (view.order == NeighborOrder::unsorted) return build_unsorted_csr(view, context);
    return build_csr(make_csr_input(fragment_), view, context);
  });
  if (view.order != NeighborOrder::unsorted) statistics_.counts = csr.counts;
  return csr;
}

const Csr& Graph::get_csr(Direction direction, RankContext& context) {
  return get_csr(get_default_view(direction), context);
}

bool Graph::has_csr(EdgeView view) const {
  const std::string name = get_csr_name(normalize_view(view));
  return views_.find<Csr>(name) != nullptr ||
         (stored_part_ && has_stored_view(stored_part_->file(), name));
}

const Csr& Graph::get_weight_sorted_csr(Direction direction, RankContext& context) {
  return get_csr({direction, WeightMerge::min, false, NeighborOrder::by_weight}, context);
}

const PullIndex& Graph::get_pull_index(Direction direction, RankContext& context) {
  const EdgeView source = get_default_view(direction);
  return get_storable_view<PullIndex>(
      get_derived_view_name(kStoredPullIndex, source), context,
      [&] { return build_pull_index(get_csr(source, context), fragment_.links, context.pool); });
}

const EllAdjacency& Graph::get_ell_adjacency(Direction direction, bool is_weighted,
                                             RankContext& context) {
  const EdgeView source =
      is_weighted ? normalize_view({direction, WeightMerge::min, false, NeighborOrder::by_weight})
                  : get_default_view(direction);
  return get_storable_view<EllAdjacency>(
      get_derived_view_name(kStoredEllAdjacency, source), context,
      [&] { return build_ell_adjacency(get_csr(source, context), context.pool); });
}

const Tiles& Graph::get_tiles(bool is_weighted, RankContext& context) {
  is_weighted = is_weighted && fragment_.description.weighted;
  const auto& tiles =
      get_storable_view<Tiles>(get_stored_view_name(kStoredTiles, is_weighted), context, [&] {
        get_records(context);
        return build_tiles(fragment_, {.is_weighted = is_weighted, .should_normalize = true},
                           context);
      });
  statistics_.counts = tiles.counts;
  return tiles;
}

const Tiles* Graph::find_tiles() const {
  const auto* weighted = views_.find<Tiles>(get_stored_view_name(kStoredTiles, 1));
  return weighted != nullptr ? weighted : views_.find<Tiles>(get_stored_view_name(kStoredTiles, 0));
}

const OrientedCsr& Graph::get_oriented_csr(RankContext& context) {
  constexpr std::string_view kName = "oriented";
  const auto* view = views_.find<OrientedCsr>(kName);
  if (view != nullptr) return *view;
  run_as_layout(context, [&] {
    const Csr& csr = get_csr(EdgeView{Direction::both}, context);
    view = &views_.insert(kName, build_oriented_csr(fragment_, csr, context),
                          2 * count_view_bytes(csr));
  });
  return *view;
}

WeightScale Graph::get_weight_scale(const Csr& sample, RankContext& context) {
  if (!statistics_.weight_scale) {
    run_as_layout(context,
                  [&] { statistics_.weight_scale = sample_weights(sample, context.comm); });
  }
  return *statistics_.weight_scale;
}

DiameterClass Graph::get_diameter_class(const Csr& sample, RankContext& context) {
  if (!statistics_.diameter_class) {
    run_as_layout(context,
                  [&] { statistics_.diameter_class = probe_diameter(fragment_, sample, context); });
  }
  return *statistics_.diameter_class;
}

EdgeCounts Graph::get_edge_counts(RankContext& context) {
  if (statistics_.counts) return *statistics_.counts;
  run_as_layout(context, [&] {
    if (const Csr* unsorted = find_lossless_csr()) {
      statistics_.counts =
          count_edges(*unsorted, self_loops_, fragment_.description.directed, context);
    } else {
      get_records(context);
      statistics_.counts = count_edges(fragment_, context);
    }
  });
  return *statistics_.counts;
}

const Csr* Graph::find_lossless_csr(Direction* direction) const {
  for (const Direction candidate : {Direction::out, Direction::in}) {
    const EdgeView view = normalize_view(make_unsorted_view(candidate));
    if (const auto* csr = views_.find<Csr>(get_csr_name(view))) {
      if (direction != nullptr) *direction = view.direction;
      return csr;
    }
  }
  return nullptr;
}

Csr Graph::build_unsorted_csr(EdgeView view, RankContext& context) {
  const GraphDescription& description = fragment_.description;
  CsrInput input = make_csr_input(fragment_);
  input.omitted_self_loops = &self_loops_;
  // A directed traversal needs the records for both its out-edges and its in-edges.
  const bool should_release = can_release_records_ && context.comm.size() == 1 && !stored_part_ &&
                              !description.weighted && description.edge_schema.empty() &&
                              (!description.directed || find_lossless_csr() != nullptr);
  if (should_release) {
    input.release_records = [this](std::size_t begin, std::size_t end) {
      for (std::size_t chunk = begin; chunk < end; ++chunk) fragment_.records[chunk] = {};
    };
  }
  Csr csr = build_csr(input, view, context);
  are_records_released_ = should_release;
  return csr;
}

void Graph::restore_records(ThreadPool& pool) {
  constexpr std::uint64_t kArcsPerChunk = 1 << 17;
  Direction direction = Direction::out;
  const Csr& csr = *find_lossless_csr(&direction);
  std::vector<EdgeChunk> records(csr.arc_count() / kArcsPerChunk + 2);
  pool.parallel_for_ranges(
      csr.arc_count(), kArcsPerChunk, [&](std::size_t begin, std::size_t end, int) {
        std::vector<Edge<LocalId>> edges;
        LocalId row = std::ranges::upper_bound(csr.offsets, begin) - csr.offsets.begin() - 1;
        for (std::size_t arc = begin; arc < end; ++arc) {
          while (csr.offsets[row + 1] <= arc) ++row;
          const LocalId neighbor = csr.neighbors[arc];
          if (direction == Direction::in) {
            edges.push_back({neighbor, row});
          } else if (direction == Direction::out || row < neighbor) {
            edges.push_back({row, neighbor});
          }
        }
        records[begin / kArcsPerChunk].narrow = Array<Edge<LocalId>>::copy_of(edges);
      });
  records.back().narrow = tabulate_array(pool, self_loops_.size(), [&](std::size_t i) {
    return Edge<LocalId>{self_loops_[i], self_loops_[i]};
  });
  fragment_.records = std::move(records);
  are_records_released_ = false;
}

std::uint64_t Graph::count_record_bytes() const {
  std::uint64_t byte_count = 0;
  for (const EdgeChunk& chunk : fragment_.records) {
    byte_count += chunk.narrow.span().size_bytes() + chunk.weights.span().size_bytes();
  }
  return byte_count;
}

void Graph::begin_computation(bool is_single_pass, RankContext& context) {
  // Several times what any one built-in algorithm uses, so that repeating it builds nothing.
  constexpr std::uint64_t kViewBytesPerRecordByte = 12;
  constexpr std::uint64_t kViewBytesPerVertex = 256;
  constexpr std::uint64_t kMinViewBudgetBytes = std::uint64_t{256} << 20;
  evict_views(kViewBytesPerRecordByte * count_record_bytes() +
                  kViewBytesPerVertex * fragment_.local_count() + kMinViewBudgetBytes,
              context);
  uses_unsorted_views_ = is_single_pass && !has_used_unsorted_views_ &&
                         !has_csr({Direction::out}) && !has_csr({Direction::both});
  has_used_unsorted_views_ |= is_single_pass;
}

void Graph::evict_views(std::uint64_t max_bytes, RankContext& context) {
  if (are_records_released_) get_records(context);
  views_.erase_prefix(kUnsortedViewPrefix);
  views_.evict(max_bytes, context.comm);
}

void Graph::discard_partial_views(RankContext& context) {
  Communicator& comm = context.comm;
  end_computation();
  views_.discard_partial(comm);
  const auto discard_if_partial = [&](auto& statistic) {
    if (!all_min(comm, statistic.has_value())) statistic.reset();
  };
  discard_if_partial(statistics_.weight_scale);
  discard_if_partial(statistics_.counts);
  discard_if_partial(statistics_.diameter_class);
  are_records_validated_ = all_min(comm, are_records_validated_);
  has_used_unsorted_views_ = all_max(comm, has_used_unsorted_views_);
}

}  // namespace hubwire
