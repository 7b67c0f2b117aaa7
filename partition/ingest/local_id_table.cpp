#include "partition/ingest/local_id_table.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "graph/keys/key_index.hpp"
#include "graph/record_ranges.hpp"
#include "platform/bitmap.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kRecordPrefetchDistance = 24;

template <class Id>
std::uint64_t find_max_endpoint(std::span<const Edge<Id>> edges) {
  Id source = 0;
  Id target = 0;
  for (const Edge<Id> edge : edges) {
    source = edge.source > source ? edge.source : source;
    target = edge.target > target ? edge.target : target;
  }
  return std::max(source, target);
}

/// One more than the largest id, if the ids are dense enough to be their own slots.
std::optional<std::uint32_t> count_dense_slots(std::span<const EdgeChunk> records,
                                               std::span<const std::uint64_t> declared,
                                               ThreadPool& pool) {
  const std::uint64_t limit = std::min<std::uint64_t>(
      2 * (count_records(records) + declared.size()) + (1 << 16), UINT32_MAX - 1);
  const auto max = [](std::uint64_t a, std::uint64_t b) { return std::max(a, b); };
  const std::vector<RecordRange> ranges = split_records(records);
  std::atomic<bool> is_sparse = false;
  const auto scan_records = [&](std::size_t index, std::size_t) {
    if (is_sparse.load(std::memory_order_relaxed)) return limit;
    const RecordRange range = ranges[index];
    const EdgeChunk& chunk = records[range.chunk];
    const std::uint64_t max_id = chunk.wide.empty() ? find_max_endpoint(range.slice(chunk.narrow))
                                                    : find_max_endpoint(range.slice(chunk.wide));
    if (max_id >= limit) is_sparse.store(true, std::memory_order_relaxed);
    return max_id;
  };
  const auto scan_declared = [&](std::size_t begin, std::size_t end) {
    return *std::max_element(declared.begin() + begin, declared.begin() + end);
  };
  const std::uint64_t max_id =
      max(pool.parallel_reduce(ranges.size(), std::uint64_t{0}, scan_records, max, 1),
          pool.parallel_reduce(declared.size(), std::uint64_t{0}, scan_declared, max));
  return max_id < limit ? std::optional<std::uint32_t>(max_id + 1) : std::nullopt;
}

/// All ids must fit 32 bits.
void narrow_records(std::vector<EdgeChunk>& records, ThreadPool& pool) {
  pool.parallel_for_tasks(records.size(), [&](std::size_t index, int) {
    const Array<Edge<std::uint64_t>> wide = std::move(records[index].wide);
    if (wide.empty()) return;
    records[index].narrow = Array<Edge<std::uint32_t>>(wide.size());
    std::ranges::transform(wide, records[index].narrow.begin(), [](Edge<std::uint64_t> edge) {
      return Edge<std::uint32_t>{static_cast<std::uint32_t>(edge.source),
                                 static_cast<std::uint32_t>(edge.target)};
    });
  });
}

/// Adds to 8-bit counters, which stay in cache, and carries their overflow into `totals`.
template <bool kIsShared>
void count_range_endpoints(std::span<const Edge<std::uint32_t>> edges, std::uint8_t* counters,
                           std::uint64_t* totals) {
  const auto count = [=](std::uint32_t slot) {
    const std::uint8_t previous =
        kIsShared ? std::atomic_ref(counters[slot]).fetch_add(1, std::memory_order_relaxed)
                  : counters[slot]++;
    if (previous == UINT8_MAX) {
      std::atomic_ref(totals[slot]).fetch_add(256, std::memory_order_relaxed);
    }
  };
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto [source, target] = edges[i];
    const Edge<std::uint32_t> later =
        edges[std::min(i + kRecordPrefetchDistance, edges.size() - 1)];
    __builtin_prefetch(counters + later.source);
    __builtin_prefetch(counters + later.target);
    count(source);
    count(target);
  }
}

/// The number of endpoints of narrow `records` in each slot.
Array<std::uint64_t> count_endpoints(std::span<const EdgeChunk> records, std::size_t slot_count,
                                     ThreadPool& pool) {
  // The tables together take at most a quarter of the records' memory. If that allows a table for
  // only a few of the threads, all threads share the tables and add atomically.
  const std::size_t thread_count = pool.size();
  const std::size_t table_count =
      std::clamp<std::size_t>(2 * count_records(records) / (slot_count + 1), 1, thread_count);
  const bool is_shared = 4 * table_count < thread_count;
  std::vector<Array<std::uint8_t>> tables(table_count);
  for (auto& table : tables) table = make_filled_array<std::uint8_t>(pool, slot_count, 0);
  auto totals = make_filled_array<std::uint64_t>(pool, slot_count, 0);

  const std::vector<RecordRange> ranges = split_records(records);
  const std::size_t task_count = is_shared ? thread_count : table_count;
  const auto count_range = is_shared ? count_range_endpoints<true> : count_range_endpoints<false>;
  pool.parallel_for_tasks(task_count, [&](std::size_t task, int) {
    const std::size_t end = ranges.size() * (task + 1) / task_count;
    for (std::size_t index = ranges.size() * task / task_count; index < end; ++index) {
      pool.check_cancelled();
      count_range(ranges[index].slice(records[ranges[index].chunk].narrow),
                  tables[task % table_count].data(), totals.data());
    }
  });
  pool.parallel_for_ranges(slot_count, kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
    std::uint64_t* const sums = totals.data();
    for (const auto& table : tables) {
      const std::uint8_t* const counters = table.data();
      for (std::size_t slot = begin; slot < end; ++slot) sums[slot] += counters[slot];
    }
  });
  return totals;
}

/// Fills in `declared_indices`, given the slots of the declared vertices.
void index_declared_vertices(LocalIdTable& table, std::span<const std::uint64_t> slots,
                             ThreadPool& pool) {
  table.declared_indices = tabulate_array(pool, slots.size(), [&](std::size_t i) {
    return table.slot_indices.empty() ? static_cast<std::uint32_t>(slots[i])
                                      : table.slot_indices[slots[i]];
  });
}

LocalIdTable build_dense_id_table(std::vector<EdgeChunk>& records,
                                  std::span<const std::uint64_t> declared, std::uint32_t slot_count,
                                  ThreadPool& pool) {
  narrow_records(records, pool);
  LocalIdTable table{.degrees = count_endpoints(records, slot_count, pool)};
  Bitmap is_declared(slot_count);
  pool.parallel_for(declared.size(), [&](std::size_t i) { is_declared.test_and_set(declared[i]); });
  Array<std::uint64_t> keys =
      select_indices<std::uint64_t>(pool, slot_count, [&](std::size_t slot) {
        return (table.degrees[slot] | std::uint64_t{is_declared.test(slot)}) != 0;
      });
  if (keys.size() < slot_count && !keys.empty()) {
    table.slot_indices = make_filled_array<std::uint32_t>(pool, slot_count, 0);
    table.degrees = tabulate_array(pool, keys.size(), [&](std::size_t index) {
      table.slot_indices[keys[index]] = index;
      return table.degrees[keys[index]];
    });
  }
  table.degrees.truncate(keys.size());
  table.keys = std::move(keys);
  index_declared_vertices(table, declared, pool);
  return table;
}

}  // namespace

LocalIdTable build_local_id_table(std::vector<EdgeChunk>& records,
                                  std::span<const std::uint64_t> declared, std::uint64_t order_mask,
                                  ThreadPool& pool) {
  // Dense ids are not negative, so `order_mask` does not change their order.
  if (const auto slot_count = count_dense_slots(records, declared, pool)) {
    return build_dense_id_table(records, declared, *slot_count, pool);
  }
  auto index = index_endpoints(records, declared, pool, order_mask);
  Array<std::uint64_t> degrees = count_endpoints(records, index.keys.size(), pool);
  return {.keys = std::move(index.keys),
          .degrees = std::move(degrees),
          .declared_indices = std::move(index.indices)};
}

LocalIdTable build_local_id_table(std::vector<EdgeChunk>& records,
                                  std::span<const std::uint64_t> declared, StringTable names,
                                  ThreadPool& pool) {
  KeyIndex<StringTable> index = index_keys(names, pool);
  names = {};
  narrow_records(records, pool);
  const Array<std::uint64_t> slot_degrees = count_endpoints(records, index.indices.size(), pool);
  LocalIdTable table{
      .degrees = sum_by_index(index.indices.span(), slot_degrees.span(), index.keys.size(), pool)};
  table.keys = std::move(index.keys);
  table.slot_indices = std::move(index.indices);
  index_declared_vertices(table, declared, pool);
  return table;
}

Array<std::uint64_t> sum_by_index(std::span<const std::uint32_t> indices,
                                  std::span<const std::uint64_t> values, std::size_t index_count,
                                  ThreadPool& pool) {
  const bool is_permutation = indices.size() == index_count;
  Array<std::uint64_t> sums(index_count);
  if (!is_permutation) fill_array<std::uint64_t>(pool, sums.span(), 0);
  pool.parallel_for(indices.size(), [=, output = sums.data()](std::size_t i) {
    __builtin_prefetch(output + indices[std::min(i + kRecordPrefetchDistance, indices.size() - 1)],
                       1);
    if (is_permutation) {
      output[indices[i]] = values[i];
    } else {
      std::atomic_ref(output[indices[i]]).fetch_add(values[i], std::memory_order_relaxed);
    }
  });
  return sums;
}

void relabel_records(std::vector<EdgeChunk>& records, std::span<const std::uint32_t> labels,
                     ThreadPool& pool) {
  const std::vector<RecordRange> ranges = split_records(records);
  pool.parallel_for_tasks(ranges.size(), [&, table = labels.data()](std::size_t index, int) {
    const auto edges = ranges[index].slice(records[ranges[index].chunk].narrow);
    for (std::size_t i = 0; i < edges.size(); ++i) {
      if (i + kRecordPrefetchDistance < edges.size()) {
        __builtin_prefetch(table + edges[i + kRecordPrefetchDistance].source);
        __builtin_prefetch(table + edges[i + kRecordPrefetchDistance].target);
      }
      edges[i] = {table[edges[i].source], table[edges[i].target]};
    }
  });
}

Array<std::uint64_t> number_ghosts(std::vector<EdgeChunk>& records, LocalId owned_count,
                                   ThreadPool& pool) {
  // With every owned id present, those keep their numbers.
  const auto owned_ids = tabulate_array(pool, owned_count, [](std::uint64_t id) { return id; });
  const Array<std::uint64_t> ids = index_endpoints(records, owned_ids.span(), pool).keys;
  return tabulate_array(pool, ids.size() - owned_count,
                        [&](std::size_t ghost) { return ids[owned_count + ghost]; });
}

}  // namespace hubwire
