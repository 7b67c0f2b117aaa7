#include "graph/views/arc_buckets.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "graph/record_ranges.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Maps a row to its bucket. Buckets consist of whole row groups, which keeps the table in cache.
/// Each of the first rows is a group by itself, because in degree order they are the largest hubs.
struct RowGroupTable {
  static constexpr LocalId kSingleRowGroupCount = 1024;

  int shift;
  const std::uint32_t* buckets = nullptr;

  LocalId find_group(LocalId row) const {
    return std::min(row, kSingleRowGroupCount + (row >> shift));
  }
  std::uint64_t get_first_row(std::uint64_t group) const {
    return group <= kSingleRowGroupCount ? group
                                         : std::max(group, (group - kSingleRowGroupCount) << shift);
  }
  std::uint32_t find_bucket(LocalId row) const { return buckets[find_group(row)]; }
};

/// Calls `visit(row, neighbor, is_reversed, record_index)` for the selected arcs of `range`.
template <class Visit>
void for_each_selected_arc(const CsrInput& input, Direction direction, const RecordRange& range,
                           const Visit& visit) {
  const bool has_forward = !input.is_directed || direction != Direction::in;
  const bool has_backward = !input.is_directed || direction != Direction::out;
  const Fragment* const fragment = input.summing_fragment;
  const bool has_mirrors = fragment != nullptr && fragment->mirror_degree != Fragment::kNoMirrors;
  const LocalId owned_count = fragment != nullptr ? fragment->owned_count : input.row_count;
  const SymmetricHubBlock* const hub_block = input.hub_block;
  const bool should_orient = input.should_orient_records;
  const Edge<LocalId>* const edges = input.records[range.chunk].narrow.data();
  if (hub_block == nullptr && !has_mirrors && !should_orient) {
    // The common case has its own loop, whose state fits the registers.
    const LocalId forward_row_count = has_forward ? owned_count : 0;
    const LocalId backward_row_count = has_backward ? owned_count : 0;
    for (std::size_t i = range.begin, end = range.end; i < end; ++i) {
      const auto [source, target] = edges[i];
      if (source < forward_row_count) visit(source, target, 0, i);
      if (target < backward_row_count && (source != target || !has_forward))
        visit(target, source, 1, i);
    }
    return;
  }
  for (std::size_t i = range.begin, end = range.end; i < end; ++i) {
    auto [source, target] = edges[i];
    // Swaps by a mask, because a branch would be unpredictable.
    const auto swap_if = [](bool condition, LocalId& a, LocalId& b) {
      const LocalId difference = (a ^ b) & -LocalId{condition};
      a ^= difference;
      b ^= difference;
    };
    bool is_paired = false;
    if (hub_block != nullptr) {
      swap_if(hub_block->get_hub_index(source) < hub_block->get_hub_index(target), source, target);
      is_paired = hub_block->is_paired(source, target);
    } else if (should_orient) {
      swap_if((source < target) == (std::max(source, target) < owned_count), source, target);
    }
    const auto is_selected = [&](LocalId row, LocalId neighbor) {
      return has_mirrors ? fragment->is_summed_here(neighbor, row) : row < owned_count;
    };
    if (has_forward && is_selected(source, target)) visit(source, target, 0, i);
    if (has_backward && !is_paired && is_selected(target, source) &&
        !(has_forward && source == target)) {
      visit(target, source, 1, i);
    }
  }
}

/// Splits the rows into about 1,000 buckets; more would thrash the cache during the scatter. Fills
/// `group_buckets`, and returns each bucket's first row.
std::vector<LocalId> split_rows(const CsrInput& input, RowGroupTable groups,
                                std::vector<std::uint32_t>& group_buckets, ThreadPool& pool) {
  if (input.row_count == 0) return {0, 0};
  const std::size_t group_count = std::size_t{groups.find_group(input.row_count - 1)} + 1;
  const auto get_first_row = [&](std::size_t group) {
    return static_cast<LocalId>(
        std::min<std::uint64_t>(groups.get_first_row(group), input.row_count));
  };
  const std::uint64_t record_count = count_records(input.records);
  std::vector<std::uint64_t> arc_counts(group_count);
  pool.parallel_for_ranges(group_count, 256, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t group = begin; group < end; ++group) {
      const LocalId first = get_first_row(group);
      const LocalId last = get_first_row(group + 1);
      arc_counts[group] = input.degrees.empty()
                              ? (last - first) * (record_count / input.row_count + 1)
                              : std::accumulate(input.degrees.begin() + first,
                                                input.degrees.begin() + last, std::uint64_t{0});
    }
  });
  const std::uint64_t target_arc_count =
      std::max<std::uint64_t>(std::reduce(arc_counts.begin(), arc_counts.end()) / 1024, 1 << 15);
  std::vector<LocalId> first_rows{0};
  std::uint64_t arc_count = 0;
  group_buckets.resize(group_count);
  for (std::size_t group = 0; group < group_count; ++group) {
    if (arc_count >= target_arc_count ||
        get_first_row(group + 1) - first_rows.back() > ArcBuckets::kMaxRowCount) {
      first_rows.push_back(get_first_row(group));
      arc_count = 0;
    }
    arc_count += arc_counts[group];
    group_buckets[group] = first_rows.size() - 1;
  }
  first_rows.push_back(input.row_count);
  return first_rows;
}

/// Writes the arcs of `ranges` at the `cursors` of their buckets. Write-combining buffers avoid the
/// TLB miss that nearly every arc would cause if it were written directly.
template <bool kIsWeighted>
void scatter_arcs(const CsrInput& input, Direction direction, std::span<const RecordRange> ranges,
                  RowGroupTable groups, std::span<std::uint64_t> cursors, ArcBatch& batch) {
  constexpr std::uint32_t kBufferSize = kIsWeighted ? 24 : 48;
  struct WriteCombiningBuffer {
    std::array<LocalId, kBufferSize> neighbors;
    std::array<std::uint16_t, kBufferSize> tags;
    std::array<double, kIsWeighted ? kBufferSize : 0> weights;
  };
  Array<WriteCombiningBuffer> buffers(cursors.size());
  std::vector<std::uint32_t> sizes(cursors.size());
  const auto flush_buffer = [&](std::size_t bucket, std::uint32_t size) {
    const WriteCombiningBuffer& buffer = buffers[bucket];
    const std::uint64_t offset = std::exchange(cursors[bucket], cursors[bucket] + size);
    std::copy_n(buffer.neighbors.data(), size, batch.neighbors.data() + offset);
    std::copy_n(buffer.tags.data(), size, batch.tags.data() + offset);
    if (kIsWeighted) std::copy_n(buffer.weights.data(), size, batch.weights.data() + offset);
    sizes[bucket] = 0;
  };
  for (const RecordRange& range : ranges) {
    const std::span<const double> weights = input.records[range.chunk].weights.span();
    const auto append_arc = [&, groups, all = buffers.data(), counts = sizes.data() ](
        LocalId row, LocalId neighbor, unsigned is_reversed, std::size_t record)
        __attribute__((always_inline)) {
      const std::uint32_t bucket = groups.find_bucket(row);
      const std::uint32_t slot = counts[bucket]++;
      all[bucket].neighbors[slot] = neighbor;
      all[bucket].tags[slot] = static_cast<std::uint16_t>(row << 1 | is_reversed);
      if constexpr (kIsWeighted) all[bucket].weights[slot] = weights.empty() ? 1 : weights[record];
      if (slot == kBufferSize - 1) flush_buffer(bucket, kBufferSize);
    };
    for_each_selected_arc(input, direction, range, append_arc);
  }
  for (std::size_t bucket = 0; bucket < cursors.size(); ++bucket) {
    flush_buffer(bucket, sizes[bucket]);
  }
}

ArcBatch bucket_batch(const CsrInput& input, EdgeView view, std::span<const RecordRange> ranges,
                      RowGroupTable groups, std::size_t bucket_count, ThreadPool& pool) {
  // A part is a sequence of ranges, with its own segment of each bucket.
  const std::size_t part_count = std::min<std::size_t>(ranges.size(), 8 * pool.size());
  const auto get_ranges = [&](std::size_t part) {
    const std::size_t first = ranges.size() * part / part_count;
    return ranges.subspan(first, ranges.size() * (part + 1) / part_count - first);
  };
  // Indexed by bucket, then by part.
  std::vector<std::uint64_t> offsets(bucket_count * part_count + 1);
  pool.parallel_for_tasks(part_count, [&](std::size_t part, int) {
    std::vector<std::uint64_t> counts(bucket_count);
    const auto count_arc = [data = counts.data(), groups](LocalId row, auto...) {
      ++data[groups.find_bucket(row)];
    };
    for (const RecordRange& range : get_ranges(part)) {
      for_each_selected_arc(input, view.direction, range, count_arc);
    }
    for (std::size_t b = 0; b < bucket_count; ++b) offsets[b * part_count + part] = counts[b];
  });

  const std::uint64_t arc_count = scan_counts(pool, offsets);
  const bool is_weighted = view.merge != WeightMerge::none;
  ArcBatch batch{.neighbors = Array<LocalId>(arc_count + Csr::kPadding),
                 .tags = Array<std::uint16_t>(arc_count),
                 .weights = Array<double>(is_weighted ? arc_count + Csr::kPadding : 0)};
  for (std::size_t b = 0; b <= bucket_count; ++b)
    batch.first_arcs.push_back(offsets[b * part_count]);
  const auto scatter = is_weighted ? scatter_arcs<true> : scatter_arcs<false>;
  pool.parallel_for_tasks(part_count, [&](std::size_t part, int) {
    std::vector<std::uint64_t> cursors(bucket_count);
    for (std::size_t b = 0; b < bucket_count; ++b) cursors[b] = offsets[b * part_count + part];
    scatter(input, view.direction, get_ranges(part), groups, cursors, batch);
  });
  return batch;
}

}  // namespace

ArcBuckets bucket_arcs(const CsrInput& input, EdgeView view, ThreadPool& pool) {
  // Hubs are adjacent in degree order, so a large group would put too many arcs in one bucket.
  const bool starts_with_hubs = !input.degrees.empty() && input.degrees.front() > 256;
  RowGroupTable groups{.shift = starts_with_hubs ? 5 : 9};
  std::vector<std::uint32_t> group_buckets;
  ArcBuckets buckets{.first_rows = split_rows(input, groups, group_buckets, pool)};
  groups.buckets = group_buckets.data();

  constexpr std::size_t kMaxBatchCount = 8;
  const std::vector<RecordRange> ranges = split_records(input.records);
  const std::size_t chunk_count = input.records.size();
  const std::size_t batch_count =
      input.release_records ? std::clamp<std::size_t>(chunk_count, 1, kMaxBatchCount) : 1;
  for (std::size_t batch = 0; batch < batch_count; ++batch) {
    const std::size_t begin = chunk_count * batch / batch_count;
    const std::size_t end = chunk_count * (batch + 1) / batch_count;
    const std::span batch_ranges(std::ranges::lower_bound(ranges, begin, {}, &RecordRange::chunk),
                                 std::ranges::lower_bound(ranges, end, {}, &RecordRange::chunk));
    buckets.batches.push_back(
        bucket_batch(input, view, batch_ranges, groups, buckets.count(), pool));
    if (input.release_records) input.release_records(begin, end);
  }
  return buckets;
}

}  // namespace hubwire
