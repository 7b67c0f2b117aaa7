#include "core/multi_source/source_list.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"
#include "platform/counter_random.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {

std::vector<GlobalId> sample_global_ids(std::uint64_t limit, std::uint64_t count,
                                        std::uint64_t seed) {
  // Floyd's algorithm.
  absl::flat_hash_set<GlobalId> sample;
  for (GlobalId last = limit - count; last < limit; ++last) {
    if (!sample.insert(CounterRandom(seed, last).draw_below(last + 1)).second) sample.insert(last);
  }
  std::vector<GlobalId> sorted(sample.begin(), sample.end());
  std::ranges::sort(sorted);
  return sorted;
}

SourceList::SourceList(const Engine& engine, std::vector<GlobalId> global_ids)
    : global_ids_(std::move(global_ids)),
      size_(global_ids_.empty() ? engine.fragment().total_vertices() : global_ids_.size()) {
  const Fragment& fragment = engine.fragment();
  const auto collect_range = [&](std::size_t begin, std::size_t end,
                                 std::vector<OwnedVertex>& owned) {
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      const GlobalId global_id = fragment.global_ids[vertex];
      if (contains(global_id)) owned.push_back({global_id, vertex});
    }
  };
  owned_ =
      collect_items<OwnedVertex>(engine.pool(), fragment.owned_count, kArrayGrain, collect_range);
  radix_sort_array(engine.pool(), owned_, [](const OwnedVertex& owned) { return owned.global_id; });
}

SourceList SourceList::draw_sample(const Engine& engine, std::uint64_t count, std::uint64_t seed) {
  const std::uint64_t vertex_count = engine.fragment().total_vertices();
  if (count >= vertex_count) return {engine, {}};
  return {engine, sample_global_ids(vertex_count, count, seed)};
}

bool SourceList::contains(GlobalId vertex) const {
  return global_ids_.empty() || std::ranges::binary_search(global_ids_, vertex);
}

std::vector<LocalId> SourceList::get_batch(std::uint64_t first, std::size_t max_count) const {
  std::vector<LocalId> batch(std::min<std::uint64_t>(max_count, size_ - first), kNotOwned);
  const OwnedVertex* next =
      std::ranges::lower_bound(owned_, (*this)[first], {}, &OwnedVertex::global_id);
  for (std::size_t lane = 0; lane < batch.size() && next != owned_.end(); ++lane) {
    if (next->global_id == (*this)[first + lane]) batch[lane] = next++->local_id;
  }
  return batch;
}

void report_source_progress(const Engine& engine, const SourceList& sources,
                            std::uint64_t done_count) {
  Progress& progress = engine.context.progress;
  // Building a view or writing rows replaces the stage.
  if (progress.total() != sources.size() || progress.done() > done_count) {
    progress.begin("searching", sources.size());
  }
  progress.advance(done_count - progress.done());
}

void run_source_batches(Engine& engine, const SourceList& sources,
                        const std::vector<VertexColumn>& columns,
                        absl::FunctionRef<std::size_t(std::uint64_t)> search_batch) {
  std::uint64_t done_count = 0;
  // The iteration number does not give `done_count`, since batch sizes vary.
  Array<std::uint64_t> done_counts;
  const auto get_columns = [&] {
    done_counts = make_filled_array(engine.pool(), engine.fragment().owned_count, done_count);
    std::vector<VertexColumn> saved = columns;
    saved.emplace_back(done_counts);
    return saved;
  };
  const auto on_restore = [&] {
    done_count = reduce_ranks(engine, done_counts.empty() ? 0 : done_counts[0], Maximum());
  };
  run_iterations(engine, {get_columns, on_restore}, [&](std::uint64_t) {
    report_source_progress(engine, sources, done_count);
    if (done_count < sources.size()) done_count += search_batch(done_count);
    return done_count < sources.size();
  });
}

}  // namespace hubwire
