#include "job/vertex_program/program_arcs.hpp"

#include <atomic>
#include <numeric>

#include "platform/radix_sort.hpp"

namespace hubwire {
namespace {

constexpr LocalId kBlockStep = 32;
constexpr LocalId kMaxBlockTargets = 1 << 15;

#pragma pack(push, 2)
struct BlockArc {
  LocalId source;
  std::uint16_t target_offset;
};
struct RecordArc : BlockArc {
  std::uint64_t record;
};
#pragma pack(pop)

/// Calls `visit(source, target, code)` for the chunk's arcs into owned vertices. `code` is twice
/// the record's index in the chunk, plus 1 if the arc opposes a directed record.
template <class Visit>
void for_each_arc_in(const EdgeChunk& chunk, const Fragment& fragment, MessageDirection direction,
                     const Visit& visit) {
  const bool is_directed = fragment.description.directed;
  const bool has_forward_arcs = direction != MessageDirection::in;
  const bool has_reverse_arcs = !is_directed || direction != MessageDirection::out;
  const LocalId owned_count = fragment.owned_count;
  const std::span<const Edge<LocalId>> edges = chunk.narrow.span();
  for (std::size_t index = 0; index < edges.size(); ++index) {
    const auto [source, target] = edges[index];
    if (has_forward_arcs && target < owned_count) visit(source, target, 2 * index);
    if (has_reverse_arcs && source < owned_count && (is_directed || source != target)) {
      visit(target, source, 2 * index + (is_directed ? 1 : 0));
    }
  }
}

/// Blocks of targets with few enough arcs to balance the runners' load.
struct TargetBlocks {
  TargetBlocks(std::span<const std::uint32_t> degrees, int runner_count) {
    const std::uint64_t degree_sum =
        std::accumulate(degrees.begin(), degrees.end(), std::uint64_t{0});
    const std::uint64_t arc_limit =
        std::clamp<std::uint64_t>(degree_sum / 8 / runner_count, 1 << 12, 1 << 22);
    std::uint64_t pending_arc_count = 0;
    for (LocalId target = 0; target < degrees.size(); ++target) {
      if (target % kBlockStep == 0) {
        if (target == 0 || pending_arc_count >= arc_limit ||
            target - first_targets.back() == kMaxBlockTargets) {
          first_targets.push_back(target);
          pending_arc_count = 0;
        }
        step_blocks.push_back(first_targets.size() - 1);
      }
      pending_arc_count += degrees[target];
    }
  }

  std::uint32_t get_block(LocalId target) const { return step_blocks[target / kBlockStep]; }

  std::vector<LocalId> first_targets;
  std::vector<std::uint32_t> step_blocks;
};

/// The arcs grouped by block, in record order. `starts` receives the blocks' offsets.
template <class Arc>
Array<Arc> bucket_arcs_by_block(const Fragment& fragment, MessageDirection direction,
                                const TargetBlocks& blocks, std::vector<std::uint64_t>& starts,
                                ThreadPool& pool) {
  const std::vector<EdgeChunk>& chunks = fragment.records;
  std::vector<std::uint64_t> first_record(chunks.size());
  std::transform_exclusive_scan(chunks.begin(), chunks.end(), first_record.begin(), std::size_t{0},
                                std::plus(), std::mem_fn(&EdgeChunk::size));
  const std::size_t part_count = std::size_t{4} * pool.size();
  std::vector next(part_count, std::vector<std::uint64_t>(blocks.first_targets.size()));
  const auto visit_arcs = [&](const auto& visit) {
    pool.parallel_for_tasks(part_count, [&](std::size_t part, int) {
      std::uint64_t* const slots = next[part].data();
      for (auto i = chunks.size() * part / part_count; i < chunks.size() * (part + 1) / part_count;
           ++i) {
        for_each_arc_in(chunks[i], fragment, direction,
                        [&](LocalId source, LocalId target, std::size_t code) {
                          const std::uint32_t block = blocks.get_block(target);
                          visit(slots[block]++, source, target - blocks.first_targets[block],
                                2 * first_record[i] + code);
                        });
      }
    });
  };
  visit_arcs([](auto...) {});
  std::uint64_t total = 0;
  for (std::size_t block = 0; block < blocks.first_targets.size(); ++block) {
    starts.push_back(total);
    for (auto& part : next) total += std::exchange(part[block], total);
  }
  starts.push_back(total);
  Array<Arc> arcs(total);
  visit_arcs([bucketed = arcs.data()](std::uint64_t slot, LocalId source, LocalId offset,
                                      [[maybe_unused]] std::uint64_t record) {
    bucketed[slot].source = source;
    bucketed[slot].target_offset = offset;
    if constexpr (std::is_same_v<Arc, RecordArc>) bucketed[slot].record = record;
  });
  return arcs;
}

}  // namespace

ProgramArcs::ProgramArcs(const Fragment& fragment, MessageDirection direction, SharedFile& file,
                         RankContext& context)
    : arrays_(file), direction_(direction), source_count_(fragment.local_count()) {
  const GraphDescription& description = fragment.description;
  if (description.weighted || !description.edge_schema.empty() ||
      direction == MessageDirection::both) {
    build_layout<RecordArc>(fragment, context.pool);
  } else {
    build_layout<BlockArc>(fragment, context.pool);
  }
  count_out_arcs(fragment, context);
  if (direction != MessageDirection::out) count_out_degrees(fragment, context.pool);
}

template <class Arc>
void ProgramArcs::build_layout(const Fragment& fragment, ThreadPool& pool) {
  constexpr bool kHasRecords = std::is_same_v<Arc, RecordArc>;
  const TargetBlocks blocks(fragment.degrees.span().first(fragment.owned_count), pool.size());
  std::vector<std::uint64_t> starts;
  Array<Arc> bucketed = bucket_arcs_by_block<Arc>(fragment, direction_, blocks, starts, pool);
  codes_ = arrays_.add<std::uint32_t>("arc_codes", bucketed.size());
  const auto records = arrays_.add<std::uint64_t>("arc_records", kHasRecords ? bucketed.size() : 0);

  std::vector<std::vector<ArcRun>> block_tiles(blocks.first_targets.size());
  std::vector<Array<Arc>> sort_buffers(pool.size());
  pool.parallel_for_tasks(block_tiles.size(), [&](std::size_t block, int thread_index) {
    std::span<Arc> arcs = bucketed.span().subspan(starts[block], starts[block + 1] - starts[block]);
    if (sort_buffers[thread_index].size() < arcs.size())
      sort_buffers[thread_index] = Array<Arc>(2 * arcs.size());
    std::span<Arc> scratch = sort_buffers[thread_index].span().first(arcs.size());
    radix_sort(arcs, scratch, [](const Arc& arc) { return LocalId{arc.source}; });
    std::vector<ArcRun>& tiles = block_tiles[block];
    std::uint64_t position = starts[block];
    for (const Arc& arc : arcs) {
      const LocalId first_source = arc.source & ~kOffsetMask;
      if (tiles.empty() || tiles.back().first_source != first_source) {
        tiles.push_back({first_source, blocks.first_targets[block], position, position});
      }
      codes_[position] = arc.source << kOffsetBits | arc.target_offset;
      if constexpr (kHasRecords) records[position] = arc.record;
      tiles.back().end = ++position;
    }
    bucketed.discard(starts[block], starts[block + 1]);
  });
  for (const auto& tiles : block_tiles) tiles_.insert(tiles_.end(), tiles.begin(), tiles.end());
}

/// Calls `visit(source, arc, begins_run)`. One thread sees all arcs of a source, in order.
template <class Visit>
void ProgramArcs::for_each_arc(ThreadPool& pool, const Visit& visit) const {
  std::vector<std::vector<ArcRun>> by_segment((source_count_ >> kOffsetBits) + 1);
  for (const ArcRun& tile : tiles_) by_segment[tile.first_source >> kOffsetBits].push_back(tile);
  pool.parallel_for_tasks(by_segment.size(), [&](std::size_t segment, int) {
    for (const ArcRun tile : by_segment[segment]) {
      std::uint32_t previous = kOffsetMask + 1;
      for (std::uint64_t arc = tile.begin; arc < tile.end; ++arc) {
        const std::uint32_t offset = codes_[arc] >> kOffsetBits;
        visit(tile.first_source + offset, arc, offset != std::exchange(previous, offset));
      }
    }
  });
}

void ProgramArcs::count_out_arcs(const Fragment& fragment, RankContext& context) {
  const auto arc_counts = arrays_.add<std::uint64_t>("arc_counts", source_count_);
  for_each_arc(context.pool, [&](LocalId source, std::uint64_t, bool) { ++arc_counts[source]; });
  source_links_ =
      fragment.build_halo_plan([&](LocalId ghost) { return arc_counts[ghost] > 0; }, context);
  reduce_ghosts(context, source_links_, arc_counts.data());
}

/// Needed only where they differ from the arc counts.
void ProgramArcs::count_out_degrees(const Fragment& fragment, ThreadPool& pool) {
  const auto out_degrees = arrays_.add<std::uint64_t>("out_degrees", fragment.owned_count);
  pool.parallel_for_tasks(fragment.records.size(), [&](std::size_t chunk, int) {
    for (const Edge<LocalId> edge : fragment.records[chunk].narrow) {
      if (edge.source >= out_degrees.size()) continue;
      std::atomic_ref(out_degrees[edge.source]).fetch_add(1, std::memory_order_relaxed);
    }
  });
}

void ProgramArcs::build_run_index(ThreadPool& pool) {
  // Counting at source + 2 and filling through source + 1 leaves each start at index source.
  Array<std::uint64_t> offsets(std::size_t{source_count_} + 2, 0);
  for_each_arc(pool, [&](std::size_t source, std::uint64_t, bool begins_run) {
    offsets[source + 2] += begins_run;
  });
  std::inclusive_scan(offsets.begin(), offsets.end(), offsets.begin());
  run_begins_ = Array<std::uint64_t>(offsets[offsets.size() - 1]);
  for_each_arc(pool, [&](std::size_t source, std::uint64_t arc, bool begins_run) {
    if (begins_run) run_begins_[offsets[source + 1]++] = arc;
  });
  run_offsets_ = std::move(offsets);
}

std::span<const ArcRun> ProgramArcs::find_runs(std::span<const LocalId> sources, ThreadPool& pool) {
  if (run_offsets_.empty()) build_run_index(pool);
  std::vector<std::uint64_t> found;
  for (const LocalId source : sources) {
    found.insert(found.end(), run_begins_.data() + run_offsets_[source],
                 run_begins_.data() + run_offsets_[source + 1]);
  }
  Array<std::uint64_t> sort_buffer(found.size());
  std::span<std::uint64_t> begins = found;
  std::span<std::uint64_t> scratch = sort_buffer.span();
  radix_sort(begins, scratch, std::identity());

  selected_runs_.clear();
  auto tile = tiles_.begin();
  for (const std::uint64_t begin : begins) {
    if (begin >= tile->end) tile = std::ranges::upper_bound(tiles_, begin, {}, &ArcRun::end);
    std::uint64_t end = begin + 1;
    while (end < tile->end && (codes_[end] ^ codes_[begin]) <= kOffsetMask) ++end;
    selected_runs_.push_back({tile->first_source, tile->first_target, begin, end});
  }
  return selected_runs_;
}

}  // namespace hubwire
