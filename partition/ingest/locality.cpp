#include "partition/ingest/locality.hpp"

#include <algorithm>
#include <functional>
#include <random>
#include <utility>

#include "graph/record_ranges.hpp"
#include "graph/views/diameter.hpp"
#include "partition/ingest/local_id_table.hpp"
#include "platform/bitmap.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// The sample does not depend on how the records are divided into chunks.
std::vector<Edge<LocalId>> sample_records(const Fragment& fragment) {
  constexpr std::size_t kSampleSize = 256;
  std::vector<std::uint64_t> chunk_ends;
  chunk_ends.reserve(fragment.records.size());
  std::uint64_t record_count = 0;
  for (const EdgeChunk& chunk : fragment.records)
    chunk_ends.push_back(record_count += chunk.size());
  std::vector<Edge<LocalId>> sample(kSampleSize);
  std::mt19937_64 rng(record_count);
  for (Edge<LocalId>& edge : sample) {
    const std::uint64_t record = rng() % record_count;
    const std::size_t index = std::ranges::upper_bound(chunk_ends, record) - chunk_ends.begin();
    const EdgeChunk& chunk = fragment.records[index];
    edge = chunk.narrow[chunk.size() - (chunk_ends[index] - record)];
  }
  return sample;
}

/// Marks in `visited` the neighbors of the vertices in `previous`, and returns how many are new.
std::size_t expand_by_scanning(const Fragment& fragment, const Bitmap& previous, Bitmap& visited,
                               ThreadPool& pool) {
  const std::vector<RecordRange> ranges = split_records(fragment.records);
  const auto scan_range = [&](std::size_t index, std::size_t) {
    const std::uint64_t* const words = previous.words.data();
    std::size_t added_count = 0;
    for (const auto [source, target] :
         ranges[index].slice(fragment.records[ranges[index].chunk].narrow)) {
      if (((words[source / 64] >> source % 64 ^ words[target / 64] >> target % 64) & 1) == 0)
        continue;
      added_count += int{visited.test_and_set(source)} + int{visited.test_and_set(target)};
    }
    return added_count;
  };
  return pool.parallel_reduce(ranges.size(), std::size_t{0}, scan_range, std::plus<>(), 1);
}

/// Whether a BFS of depth 9 from some edges of `sample` visits few vertices. No order helps a
/// small-world graph, and scanning the records detects one for much less than a CSR would cost.
bool has_small_neighborhoods(const Fragment& fragment, std::span<const Edge<LocalId>> sample,
                             ThreadPool& pool) {
  constexpr int kProbeDepth = 9;
  constexpr std::size_t kMaxVisitedPerSeed = 3000;
  constexpr std::size_t kMaxSeedCount = 64;
  // Few enough that their neighborhoods cannot cover the graph.
  const std::size_t seed_count =
      std::clamp<std::size_t>(fragment.owned_count >> 15, 4, kMaxSeedCount);
  Bitmap previous(fragment.owned_count);
  Bitmap visited(fragment.owned_count);
  for (const Edge<LocalId> seed : sample.first(seed_count)) {
    visited.set(seed.source);
    visited.set(seed.target);
  }
  std::size_t visited_count = 0;
  std::size_t level_size = 0;
  for (int depth = 1; depth <= kProbeDepth; ++depth) {
    copy_items<std::uint64_t>(pool, visited.words.span(), previous.words.data());
    const std::size_t previous_level_size =
        std::exchange(level_size, expand_by_scanning(fragment, previous, visited, pool));
    visited_count += level_size;
    // From depth 4 on, the levels of a mesh in up to three dimensions no longer double.
    const bool is_exponential =
        depth >= 4 && seed_count == kMaxSeedCount && level_size > 2 * previous_level_size;
    if (is_exponential || visited_count > kMaxVisitedPerSeed * seed_count) return false;
  }
  return true;
}

Array<LocalId> compute_bfs_order(const Csr& csr) {
  constexpr std::size_t kPrefetchDistance = 12;
  Array<LocalId> order(std::size_t{csr.row_count()} + 1);
  Bitmap visited(csr.row_count());
  std::size_t end = 0;
  const auto visit = [&](LocalId vertex) {
    order[end] = vertex;
    end += !visited.test(vertex);
    visited.set(vertex);
  };
  std::size_t next = 0;
  for (LocalId root = 0; root < csr.row_count(); ++root) {
    for (visit(root); next < end; ++next) {
      if (next + 2 * kPrefetchDistance < end) {
        __builtin_prefetch(&csr.offsets[order[next + 2 * kPrefetchDistance]]);
        __builtin_prefetch(csr[order[next + kPrefetchDistance]].data());
      }
      for (const LocalId neighbor : csr[order[next]]) visit(neighbor);
    }
  }
  order.truncate(csr.row_count());
  return order;
}

}  // namespace

void reorder_breadth_first(Fragment& fragment, RankContext& context) {
  constexpr std::uint64_t kMaxRecordsPerVertex = 12;
  if (fragment.is_degree_ordered || fragment.owned_count <= kFarApart ||
      fragment.total_record_count == 0 ||
      fragment.total_record_count > kMaxRecordsPerVertex * fragment.owned_count) {
    return;
  }
  ThreadPool& pool = context.pool;
  const std::vector<Edge<LocalId>> sample = sample_records(fragment);
  const std::size_t far_count = std::ranges::count_if(
      sample, [](Edge<LocalId> edge) { return are_far_apart(edge.source, edge.target); });
  if (!is_scattered(far_count, sample.size()) || !has_small_neighborhoods(fragment, sample, pool)) {
    return;
  }

  const Array<LocalId> order = compute_bfs_order(
      build_csr(make_csr_input(fragment),
                {.direction = Direction::both, .order = NeighborOrder::unsorted}, context));
  const auto permute = [&](auto& items) {
    items = tabulate_array(pool, order.size(), [&](std::size_t i) { return items[order[i]]; });
  };
  permute(fragment.global_ids);
  permute(fragment.degrees);
  Array<LocalId> new_ids(order.size());
  pool.parallel_for(order.size(), [&](std::size_t i) { new_ids[order[i]] = i; });
  relabel_records(fragment.records, new_ids.span(), pool);
}

}  // namespace hubwire
