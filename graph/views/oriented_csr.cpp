#include "graph/views/oriented_csr.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "graph/views/row_ranges.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// A total order of the vertices that is the same on all ranks. Checkpoints depend on it.
class DegreeOrder {
 public:
  DegreeOrder(const Fragment& fragment, ThreadPool& pool)
      : degrees_(fragment.degrees.data()),
        ids_(fragment.global_ids.data()),
        min_degree_(fragment.is_degree_ordered ? 0 : kSmallDegree) {
    is_local_id_order_ = is_true_for_all(pool, fragment.local_count(), [this](LocalId vertex) {
      return vertex == 0 || precedes(vertex - 1, vertex);
    });
  }

  bool precedes(LocalId a, LocalId b) const {
    if (is_local_id_order_) return a < b;
    const std::uint32_t degree_a = std::max(degrees_[a], min_degree_);
    const std::uint32_t degree_b = std::max(degrees_[b], min_degree_);
    return degree_a != degree_b ? degree_a > degree_b : ids_[a] < ids_[b];
  }

 private:
  /// Without hubs, vertices up to this degree stay in id order, which keeps neighbors close.
  static constexpr std::uint32_t kSmallDegree = 128;

  const std::uint32_t* degrees_;
  const GlobalId* ids_;
  std::uint32_t min_degree_;
  /// The order equals that of the local ids, as is usual on one rank.
  bool is_local_id_order_ = false;
};

void orient_edges(const Fragment& fragment, const Csr& edges, ThreadPool& pool,
                  OrientedCsr& oriented) {
  const DegreeOrder order(fragment, pool);
  const RowRanges ranges(edges.offsets.span());
  oriented.offsets = Array<std::uint64_t>(std::size_t{fragment.owned_count} + 1);
  oriented.offsets[fragment.owned_count] = 0;
  ranges.for_each(pool, [&](LocalId begin, LocalId end, std::size_t, int) {
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      oriented.offsets[vertex] = 1 + std::ranges::count_if(edges[vertex], [&](LocalId neighbor) {
                                   return order.precedes(neighbor, vertex);
                                 });
    }
  });
  oriented.lists = Array<LocalId>(scan_counts(pool, oriented.offsets.span()));
  if (fragment.description.directed) {
    oriented.multiplicity = Array<std::uint8_t>(oriented.lists.size());
  }

  ranges.for_each(pool, [&](LocalId begin, LocalId end, std::size_t, int) {
    std::vector<const LocalId*> arcs;
    const auto is_ordered = [&](const LocalId* a, const LocalId* b) {
      return order.precedes(*a, *b);
    };
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      std::uint64_t offset = oriented.offsets[vertex];
      arcs.resize(oriented.get_list(vertex).size());
      const LocalId* next = edges[vertex].data();
      for (std::size_t kept_count = 0; kept_count < arcs.size(); ++next) {
        arcs[kept_count] = next;
        kept_count += order.precedes(*next, vertex);
      }
      if (!std::is_sorted(arcs.begin(), arcs.end(), is_ordered)) {
        std::sort(arcs.begin(), arcs.end(), is_ordered);
      }
      oriented.lists[offset] = vertex;
      for (const LocalId* arc : arcs) {
        oriented.lists[++offset] = *arc;
        if (oriented.multiplicity.empty()) continue;
        oriented.multiplicity[offset] = edges.multiplicity[arc - edges.neighbors.data()];
      }
    }
  });
}

/// Ranges of fewer than 2^16 pivots each, whose prefixes fit a core's cache.
struct PivotBuckets {
  /// Buckets consist of whole groups of 2^group_shift vertices, which keeps the table small.
  int group_shift;
  Array<std::uint32_t> group_buckets;
  /// Each bucket's first pivot, and then the vertex count.
  std::vector<LocalId> first_pivots;

  std::size_t size() const { return first_pivots.size() - 1; }
};

PivotBuckets split_pivots(const Fragment& fragment, ThreadPool& pool) {
  const std::size_t vertex_count = fragment.local_count();
  const int shift = fragment.is_degree_ordered ? 3 : 9;
  const std::size_t group_count = (vertex_count >> shift) + 1;
  const auto get_first_vertex = [&](std::size_t group) {
    return std::min(group << shift, vertex_count);
  };
  // A vertex's degree bounds its prefix count.
  const Array<std::uint64_t> degree_sums =
      tabulate_offsets(pool, group_count, [&](std::size_t group) {
        return std::accumulate(fragment.degrees.data() + get_first_vertex(group),
                               fragment.degrees.data() + get_first_vertex(group + 1),
                               std::uint64_t{0});
      });
  const std::uint64_t bucket_cost =
      std::max<std::uint64_t>(degree_sums[group_count] / 512, 1 << 15);
  PivotBuckets buckets{shift, tabulate_array(pool, group_count, [&](std::size_t group) {
                         return static_cast<std::uint32_t>(degree_sums[group] / bucket_cost +
                                                           (get_first_vertex(group) >> 15));
                       })};
  const Array<std::uint32_t>& table = buckets.group_buckets;
  for (std::uint32_t bucket = 0; bucket <= table[group_count - 1] + 1; ++bucket) {
    buckets.first_pivots.push_back(
        get_first_vertex(std::ranges::lower_bound(table, bucket) - table.begin()));
  }
  return buckets;
}

/// Calls `visit(bucket, pivot, prefix)` for the non-empty prefixes of the lists in [begin, end).
template <class Visit>
void for_each_prefix(const OrientedCsr& oriented, const PivotBuckets& buckets, LocalId begin,
                     LocalId end, const Visit& visit) {
  const std::uint32_t* const group_buckets = buckets.group_buckets.data();
  const int shift = buckets.group_shift;
  for (LocalId vertex = begin; vertex < end; ++vertex) {
    const std::uint64_t offset = oriented.offsets[vertex];
    const std::span<const LocalId> list = oriented.get_list(vertex);
    for (std::uint64_t i = 1; i < list.size(); ++i) {
      visit(group_buckets[list[i] >> shift], list[i], OrientedCsr::NeighborPrefix{offset, i});
    }
  }
}

/// Sorts prefixes [begin, end), which are those of `bucket`, by pivot and sets their offsets.
void sort_pivot_bucket(const PivotBuckets& buckets, std::size_t bucket, std::uint64_t begin,
                       std::uint64_t end, const std::uint16_t* pivot_tags, OrientedCsr& oriented) {
  const LocalId first_pivot = buckets.first_pivots[bucket];
  const std::span<std::uint64_t> cursors = oriented.prefix_offsets.span().subspan(
      first_pivot + 1, buckets.first_pivots[bucket + 1] - first_pivot);
  const auto get_cursor = [=](std::uint64_t i) -> std::uint64_t& {
    return cursors[static_cast<std::uint16_t>(pivot_tags[i] - first_pivot)];
  };
  std::ranges::fill(cursors, 0);
  for (std::uint64_t i = begin; i < end; ++i) ++get_cursor(i);
  std::uint64_t offset = begin;
  for (std::uint64_t& cursor : cursors) offset += std::exchange(cursor, offset);
  OrientedCsr::NeighborPrefix* const prefixes = oriented.prefixes.data();
  const std::vector unsorted(prefixes + begin, prefixes + end);
  // Each cursor ends at the next pivot's offset, where it is stored.
  for (std::uint64_t i = begin; i < end; ++i) prefixes[get_cursor(i)++] = unsorted[i - begin];
}

/// A two-level counting sort, which needs no atomics and reads each list twice.
void group_prefixes(const Fragment& fragment, ThreadPool& pool, OrientedCsr& oriented) {
  const PivotBuckets buckets = split_pivots(fragment, pool);
  const RowRanges ranges(oriented.offsets.span(),
                         std::max<std::size_t>(1 << 15, 128 * buckets.size()));
  // Indexed by bucket, then by range.
  Array<std::uint64_t> offsets(buckets.size() * ranges.size() + 1);
  offsets[offsets.size() - 1] = 0;
  ranges.for_each(pool, [&](LocalId begin, LocalId end, std::size_t range, int) {
    std::vector<std::uint64_t> counts(buckets.size());
    for_each_prefix(oriented, buckets, begin, end,
                    [data = counts.data()](std::uint32_t bucket, auto...) { ++data[bucket]; });
    for (std::size_t b = 0; b < counts.size(); ++b) offsets[b * ranges.size() + range] = counts[b];
  });
  const std::uint64_t prefix_count = scan_counts(pool, offsets.span());

  oriented.prefixes = Array<OrientedCsr::NeighborPrefix>(prefix_count + OrientedCsr::kPadding);
  std::ranges::fill(oriented.prefixes.span().subspan(prefix_count), OrientedCsr::NeighborPrefix{});
  // The low bits of each prefix's pivot.
  Array<std::uint16_t> pivot_tags(prefix_count);
  ranges.for_each(pool, [&](LocalId begin, LocalId end, std::size_t range, int) {
    std::vector<std::uint64_t> cursors(buckets.size());
    for (std::size_t b = 0; b < cursors.size(); ++b)
      cursors[b] = offsets[b * ranges.size() + range];
    for_each_prefix(
        oriented, buckets, begin, end,
        [next = cursors.data(), prefixes = oriented.prefixes.data(), tags = pivot_tags.data()](
            std::uint32_t bucket, LocalId pivot, OrientedCsr::NeighborPrefix prefix) {
          const std::uint64_t index = next[bucket]++;
          prefixes[index] = prefix;
          tags[index] = static_cast<std::uint16_t>(pivot);
        });
  });

  oriented.prefix_offsets = Array<std::uint64_t>(std::size_t{fragment.local_count()} + 1);
  oriented.prefix_offsets[0] = 0;
  pool.parallel_for_tasks(buckets.size(), [&](std::size_t bucket, int) {
    sort_pivot_bucket(buckets, bucket, offsets[bucket * ranges.size()],
                      offsets[(bucket + 1) * ranges.size()], pivot_tags.data(), oriented);
  });
}

}  // namespace

OrientedCsr build_oriented_csr(const Fragment& fragment, const Csr& edges, RankContext& context) {
  context.progress.begin("orienting edges");
  OrientedCsr oriented;
  orient_edges(fragment, edges, context.pool, oriented);
  group_prefixes(fragment, context.pool, oriented);
  const Array<std::uint64_t>& offsets = oriented.prefix_offsets;
  oriented.pivots = fragment.build_halo_plan(
      [&](LocalId ghost) { return offsets[ghost + 1] > offsets[ghost]; }, context);
  if (fragment.local_count() > fragment.owned_count) {
    oriented.local_ids = LocalIdIndex(fragment, context.pool);
  }
  return oriented;
}

}  // namespace hubwire
