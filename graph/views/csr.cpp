// A CSR is built in two steps: arcs are partitioned into buckets of rows (arc_buckets.cpp), and
// each bucket is then sorted and deduplicated in cache, and stored at its final offset.

#include "graph/views/csr.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cassert>
#include <numeric>
#include <type_traits>
#include <utility>

#include "graph/views/arc_buckets.hpp"
#include "platform/error.hpp"
#include "platform/radix_sort.hpp"

namespace hubwire {
namespace {

/// An arc's key is its row within the bucket, its neighbor, and a direction bit.
struct UnweightedArc {
  std::uint64_t key;
};
struct WeightedArc {
  std::uint64_t key;
  double weight;
};

struct ArcCounters {
  std::uint64_t stored_count = 0;
  /// Distinct arcs in the direction of their record, without self-loops.
  std::uint64_t forward_count = 0;
  std::uint64_t self_loop_count = 0;

  ArcCounters operator+(const ArcCounters& other) const {
    return {stored_count + other.stored_count, forward_count + other.forward_count,
            self_loop_count + other.self_loop_count};
  }
};

/// Passed by value into loops, so that the compiler keeps it in registers.
struct ArcKeyLayout {
  LocalId first_row = 0;
  int row_shift = 0;
  std::uint16_t direction_mask = 0;

  LocalId decode_row(std::uint16_t tag) const {
    return ((tag >> 1) - first_row) % ArcBuckets::kMaxRowCount;
  }
  std::uint64_t make_key(std::uint16_t tag, LocalId neighbor) const {
    return std::uint64_t{decode_row(tag)} << row_shift | std::uint64_t{neighbor} << 1 |
           (tag & direction_mask);
  }
  std::uint64_t get_row(std::uint64_t key) const { return key >> row_shift; }
  LocalId get_neighbor(std::uint64_t key) const {
    return static_cast<LocalId>((key & ((std::uint64_t{1} << row_shift) - 1)) >> 1);
  }
};

std::size_t count_bucket_arcs(const ArcBuckets& buckets, std::size_t bucket) {
  std::size_t count = 0;
  for (const ArcBatch& batch : buckets.batches) {
    count += batch.first_arcs[bucket + 1] - batch.first_arcs[bucket];
  }
  return count;
}

/// Sorts one bucket at a time and merges its duplicate arcs. Each thread has its own.
template <class Arc>
class alignas(64) SortingBucketBuilder {
  static constexpr bool kIsWeighted = std::is_same_v<Arc, WeightedArc>;

 public:
  SortingBucketBuilder(const CsrInput& input, EdgeView view)
      : view_(view),
        allows_negative_weights_(input.allows_negative_weights &&
                                 view.order != NeighborOrder::by_weight),
        layout_{.row_shift = static_cast<int>(std::bit_width(input.column_count)) + 1,
                .direction_mask = input.is_directed && view.direction == Direction::both} {}

  /// Copies the bucket to scratch memory, and builds its rows there.
  ArcCounters load(const ArcBuckets& buckets, std::size_t bucket) {
    const std::size_t size = count_bucket_arcs(buckets, bucket);
    layout_.first_row = buckets.first_rows[bucket];
    row_count_ = buckets.first_rows[bucket + 1] - layout_.first_row;
    if (scratch_.size() < 2 * size) {
      scratch_ = Array<Arc>(2 * size + size / 2);
      if (!kIsWeighted && layout_.direction_mask != 0) {
        multiplicity_ = Array<std::uint8_t>(scratch_.size() / 2);
      }
    }
    arcs_ = scratch_.span().first(size);
    std::span<Arc> buffer = scratch_.span().subspan(size, size);
    Arc* next = arcs_.data();
    for (const ArcBatch& batch : buckets.batches) next = load_batch(batch, bucket, next);

    radix_sort(arcs_, buffer, [](const Arc& arc) { return arc.key; });
    const ArcCounters counters = merge_duplicates();
    arcs_ = arcs_.first(counters.stored_count);
    buffer = buffer.first(counters.stored_count);
    if constexpr (kIsWeighted) {
      if (view_.order == NeighborOrder::by_weight) {
        radix_sort(arcs_, buffer, [](Arc arc) { return std::bit_cast<std::uint64_t>(arc.weight); });
        radix_sort(arcs_, buffer, [layout = layout_](Arc arc) { return layout.get_row(arc.key); });
      }
    }
    return counters;
  }

  /// Writes the loaded rows to `csr`, starting at arc `offset`.
  void store(Csr& csr, std::uint64_t offset) const {
    const ArcKeyLayout layout = layout_;
    const std::span<const Arc> arcs = arcs_;
    std::uint64_t* const ends = csr.offsets.data() + layout.first_row + 1;
    LocalId* const neighbors = csr.neighbors.data() + offset;
    std::fill_n(ends, row_count_, offset);
    for (std::size_t i = 0; i < arcs.size(); ++i) {
      neighbors[i] = layout.get_neighbor(arcs[i].key);
      ends[layout.get_row(arcs[i].key)] = offset + i + 1;
      if constexpr (kIsWeighted) csr.weights[offset + i] = arcs[i].weight;
    }
    for (LocalId row = 1; row < row_count_; ++row) ends[row] = std::max(ends[row], ends[row - 1]);
    if (!csr.multiplicity.empty()) {
      std::copy_n(multiplicity_.data(), arcs.size(), csr.multiplicity.data() + offset);
    }
  }

 private:
  Arc* load_batch(const ArcBatch& batch, std::size_t bucket, Arc* next) const {
    const ArcKeyLayout layout = layout_;
    const std::uint16_t* const tags = batch.tags.data();
    const LocalId* const neighbors = batch.neighbors.data();
    const std::uint64_t end = batch.first_arcs[bucket + 1];
    for (std::uint64_t i = batch.first_arcs[bucket]; i < end; ++i, ++next) {
      next->key = layout.make_key(tags[i], neighbors[i]);
      if constexpr (kIsWeighted) {
        // Adding zero turns -0 into +0, whose bits sort first.
        next->weight = batch.weights[i] + 0.0;
        if (!(next->weight >= 0) && !allows_negative_weights_) {
          throw InputError("the graph has a negative or NaN weight");
        }
      }
    }
    return next;
  }

  double merge_weights(double a, double b) const {
    if (view_.merge == WeightMerge::sum) return a + b;
    return view_.merge == WeightMerge::min ? std::min(a, b) : std::max(a, b);
  }

  ArcCounters merge_duplicates() {
    const ArcKeyLayout layout = layout_;
    const bool has_self_loops = view_.has_self_loops;
    const bool keeps_duplicates = kIsWeighted && view_.merge == WeightMerge::keep_all;
    const std::span<Arc> arcs = arcs_;
    std::uint8_t* const multiplicity = multiplicity_.data();
    ArcCounters counters;
    std::uint64_t previous_key = ~std::uint64_t{0};
    for (const Arc arc : arcs) {
      const bool is_new_arc = (arc.key ^ previous_key) > 1;
      const bool is_new_key = arc.key != std::exchange(previous_key, arc.key);
      if (layout.first_row + layout.get_row(arc.key) == layout.get_neighbor(arc.key)) [[unlikely]] {
        counters.self_loop_count += is_new_arc;
        if (!has_self_loops) continue;
      } else {
        counters.forward_count += is_new_key && arc.key % 2 == 0;
      }
      if constexpr (kIsWeighted) {
        if (!is_new_arc && !keeps_duplicates) {
          double& weight = arcs[counters.stored_count - 1].weight;
          weight = merge_weights(weight, arc.weight);
        }
      }
      arcs[counters.stored_count] = arc;
      counters.stored_count += is_new_arc | keeps_duplicates;
      if (multiplicity != nullptr && is_new_key) {
        multiplicity[counters.stored_count - 1] = is_new_arc ? 1 : 2;
      }
    }
    return counters;
  }

  EdgeView view_;
  bool allows_negative_weights_;
  ArcKeyLayout layout_;
  LocalId row_count_ = 0;
  Array<Arc> scratch_;
  Array<std::uint8_t> multiplicity_;
  std::span<Arc> arcs_;
};

/// Groups one bucket at a time by row, with one counting sort. Each thread has its own.
class alignas(64) UnsortedBucketBuilder {
 public:
  ArcCounters load(const ArcBuckets& buckets, std::size_t bucket) {
    layout_.first_row = buckets.first_rows[bucket];
    ends_.assign(buckets.first_rows[bucket + 1] - layout_.first_row, 0);
    std::uint64_t* const ends = ends_.data();
    for_each_arc(
        buckets, bucket, [ends](LocalId row, LocalId) { ++ends[row]; },
        [this](LocalId vertex) { self_loops_.push_back(vertex); });
    std::uint64_t size = 0;
    for (std::uint64_t& end : ends_) size += std::exchange(end, size);
    if (scratch_.size() < size) scratch_ = Array<LocalId>(size + size / 4);
    LocalId* const neighbors = scratch_.data();
    for_each_arc(
        buckets, bucket, [=](LocalId row, LocalId neighbor) { neighbors[ends[row]++] = neighbor; },
        [](LocalId) {});
    // In degree order the lowest id has the highest degree, and a pull step tests it first.
    std::uint64_t begin = 0;
    for (const std::uint64_t end : ends_) {
      if (end - begin > 1) {
        std::iter_swap(neighbors + begin, std::min_element(neighbors + begin, neighbors + end));
      }
      begin = end;
    }
    return {.stored_count = size};
  }

  void store(Csr& csr, std::uint64_t offset) const {
    if (ends_.empty()) return;
    std::copy_n(scratch_.data(), ends_.back(), csr.neighbors.data() + offset);
    std::ranges::transform(ends_, csr.offsets.data() + layout_.first_row + 1,
                           [offset](std::uint64_t end) { return offset + end; });
  }

  const std::vector<LocalId>& self_loops() const { return self_loops_; }

 private:
  template <class VisitArc, class VisitSelfLoop>
  void for_each_arc(const ArcBuckets& buckets, std::size_t bucket, const VisitArc& visit_arc,
                    const VisitSelfLoop& visit_self_loop) const {
    const ArcKeyLayout layout = layout_;
    for (const ArcBatch& batch : buckets.batches) {
      const std::uint16_t* const tags = batch.tags.data();
      const LocalId* const neighbors = batch.neighbors.data();
      const std::uint64_t end = batch.first_arcs[bucket + 1];
      for (std::uint64_t i = batch.first_arcs[bucket]; i < end; ++i) {
        const LocalId row = layout.decode_row(tags[i]);
        if (layout.first_row + row == neighbors[i]) [[unlikely]] {
          visit_self_loop(neighbors[i]);
        } else {
          visit_arc(row, neighbors[i]);
        }
      }
    }
  }

  ArcKeyLayout layout_;
  /// Indexed by row within the bucket.
  std::vector<std::uint64_t> ends_;
  Array<LocalId> scratch_;
  std::vector<LocalId> self_loops_;
};

/// Frees the huge pages of `items` that end within [begin, end). No earlier item is read again.
template <class T>
void discard_consumed_items(Array<T>& items, std::uint64_t begin, std::uint64_t end) {
  constexpr std::uint64_t kHugePageItemCount = (std::uint64_t{2} << 20) / sizeof(T);
  if (!items.empty()) items.discard(begin - std::min(begin, kHugePageItemCount - 1), end);
}

/// Builds the buckets in parallel and in ascending order. Each waits for the end offset of the one
/// before it, which also shows that all earlier buckets have been loaded. So `csr` can overwrite
/// the only batch in place, and no later pass has to close the gaps left by duplicates.
template <class Builder>
ArcCounters build_buckets(ArcBuckets& buckets, std::vector<Builder>& builders, Csr& csr,
                          RankContext& context) {
  constexpr std::uint32_t kPending = 0;
  constexpr std::uint32_t kDone = 1;
  constexpr std::uint32_t kFailed = 2;
  std::vector<std::atomic<std::uint32_t>> states(buckets.count() + 1);
  // Indexed by bucket: the sum over all earlier buckets.
  std::vector<ArcCounters> prefixes(buckets.count() + 1);
  states[0] = kDone;
  std::atomic<std::size_t> next_bucket = 0;
  context.progress.begin("sorting edges", buckets.count());
  context.pool.parallel_for_tasks(buckets.count(), [&](std::size_t, int thread_index) {
    const std::size_t bucket = next_bucket++;
    const auto set_next_state = [&](std::uint32_t state) {
      states[bucket + 1] = state;
      states[bucket + 1].notify_one();
    };
    ArcCounters counters;
    try {
      counters = builders[thread_index].load(buckets, bucket);
    } catch (...) {
      set_next_state(kFailed);
      throw;
    }
    states[bucket].wait(kPending);
    if (states[bucket] == kFailed) return set_next_state(kFailed);
    prefixes[bucket + 1] = prefixes[bucket] + counters;
    set_next_state(kDone);
    builders[thread_index].store(csr, prefixes[bucket].stored_count);
    for (ArcBatch& batch : buckets.batches) {
      if (buckets.batches.size() == 1) break;
      const std::uint64_t begin = batch.first_arcs[bucket];
      const std::uint64_t end = batch.first_arcs[bucket + 1];
      discard_consumed_items(batch.neighbors, begin, end);
      discard_consumed_items(batch.tags, begin, end);
      discard_consumed_items(batch.weights, begin, end);
    }
    context.progress.advance(1);
  });
  return prefixes.back();
}

Csr allocate_csr(const CsrInput& input, EdgeView view, const ArcBuckets& buckets) {
  std::uint64_t capacity = Csr::kPadding;
  for (const ArcBatch& batch : buckets.batches) capacity += batch.first_arcs.back();
  const bool is_weighted = view.merge != WeightMerge::none;
  Csr csr{.offsets = Array<std::uint64_t>(std::size_t{input.row_count} + 1)};
  csr.offsets[0] = 0;
  if (buckets.batches.size() == 1) {
    csr.neighbors = buckets.batches[0].neighbors.share();
    csr.weights = buckets.batches[0].weights.share();
  } else {
    csr.neighbors = Array<LocalId>(capacity);
    csr.weights = Array<double>(is_weighted ? capacity : 0);
  }
  if (input.is_directed && view.direction == Direction::both && !is_weighted &&
      view.order != NeighborOrder::unsorted) {
    csr.multiplicity = Array<std::uint8_t>(capacity);
  }
  return csr;
}

template <class T>
void truncate_with_padding(Array<T>& items, std::uint64_t size) {
  if (items.empty()) return;
  std::fill_n(items.data() + size, Csr::kPadding, T{});
  items.discard(size + Csr::kPadding, items.size());
  items.truncate(size + Csr::kPadding);
}

template <class Arc>
ArcCounters build_sorted_buckets(const CsrInput& input, EdgeView view, ArcBuckets& buckets,
                                 Csr& csr, RankContext& context) {
  std::vector<SortingBucketBuilder<Arc>> builders;
  builders.reserve(context.pool.size());
  for (int thread = 0; thread < context.pool.size(); ++thread) builders.emplace_back(input, view);
  return build_buckets(buckets, builders, csr, context);
}

}  // namespace

CsrInput make_csr_input(const Fragment& fragment) {
  return {.records = fragment.records,
          .row_count = fragment.owned_count,
          .column_count = fragment.local_count(),
          .is_directed = fragment.description.directed,
          .degrees = fragment.degrees.span()};
}

Csr build_csr(const CsrInput& input, EdgeView view, RankContext& context) {
  context.progress.begin("grouping edges");
  ArcBuckets buckets = bucket_arcs(input, view, context.pool);
  Csr csr = allocate_csr(input, view, buckets);
  ArcCounters counters;
  if (view.order == NeighborOrder::unsorted) {
    assert(view.merge == WeightMerge::none && !view.has_self_loops);
    std::vector<UnsortedBucketBuilder> builders(context.pool.size());
    counters = build_buckets(buckets, builders, csr, context);
    if (std::vector<LocalId>* const self_loops = input.omitted_self_loops) {
      self_loops->clear();
      for (const UnsortedBucketBuilder& builder : builders) {
        self_loops->insert(self_loops->end(), builder.self_loops().begin(),
                           builder.self_loops().end());
      }
    }
  } else if (view.merge == WeightMerge::none) {
    counters = build_sorted_buckets<UnweightedArc>(input, view, buckets, csr, context);
  } else {
    counters = build_sorted_buckets<WeightedArc>(input, view, buckets, csr, context);
  }
  truncate_with_padding(csr.neighbors, counters.stored_count);
  truncate_with_padding(csr.weights, counters.stored_count);
  truncate_with_padding(csr.multiplicity, counters.stored_count);

  counters = all_reduce(context.comm, counters);
  csr.total_arc_count = counters.stored_count;
  csr.counts = {
      .edges = counters.forward_count / (input.is_directed ? 1 : 2) + counters.self_loop_count,
      .self_loops = counters.self_loop_count};
  return csr;
}

Csr build_summed_arcs(const Fragment& fragment, Direction direction, bool is_weighted,
                      const SymmetricHubBlock* hub_block, RankContext& context) {
  CsrInput input = make_csr_input(fragment);
  input.row_count = fragment.local_count();
  input.allows_negative_weights = false;
  input.summing_fragment = &fragment;
  input.hub_block = hub_block;
  return build_csr(input, {direction, is_weighted ? WeightMerge::sum : WeightMerge::none, true},
                   context);
}

}  // namespace hubwire
