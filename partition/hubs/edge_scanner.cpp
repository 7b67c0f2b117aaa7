#include "partition/hubs/edge_scanner.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "graph/record_ranges.hpp"
#include "partition/ingest/degrees.hpp"
#include "platform/mix_hash.hpp"

namespace hubwire {
namespace {

/// Calls `visit(source, target)` for each record of `range`, with the endpoints as indices into
/// `graph.vertices` and `table`. Their items of `table` have been prefetched.
template <class T, class Visit>
void scan_record_range(const NumberedGraph& graph, const RecordRange& range, const Array<T>& table,
                       const Visit& visit) {
  std::array<Edge<std::uint32_t>, 128> batch;
  for (auto edges = range.slice(graph.records[range.chunk].narrow); !edges.empty();) {
    const std::size_t count = std::min(edges.size(), batch.size());
    for (std::size_t i = 0; i < count; ++i) {
      batch[i] = {graph.get_vertex_index(edges[i].source), graph.get_vertex_index(edges[i].target)};
    }
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(&table[batch[i].source]);
      __builtin_prefetch(&table[batch[i].target]);
    }
    for (std::size_t i = 0; i < count; ++i) visit(batch[i].source, batch[i].target);
    edges = edges.subspan(count);
  }
}

/// scan_record_range() of all records, in parallel.
template <class T, class Visit>
void scan_all_records(const NumberedGraph& graph, const Array<T>& table, ThreadPool& pool,
                      const Visit& visit) {
  const std::vector<RecordRange> ranges = split_records(graph.records);
  pool.parallel_for_tasks(ranges.size(), [&](std::size_t index, int) {
    scan_record_range(graph, ranges[index], table, visit);
  });
}

void store_min_atomically(std::uint64_t& word, std::uint64_t value) {
  const std::atomic_ref shared(word);
  std::uint64_t old = shared.load(std::memory_order_relaxed);
  while (value < old && !shared.compare_exchange_weak(old, value, std::memory_order_relaxed)) {
  }
}

/// Does nothing unless `index` is below 64.
void set_bit_atomically(std::uint64_t& word, std::uint32_t index) {
  if (index >= 64) return;
  const std::atomic_ref shared(word);
  const std::uint64_t bit = std::uint64_t{1} << index;
  if ((shared.load(std::memory_order_relaxed) & bit) == 0) {
    shared.fetch_or(bit, std::memory_order_relaxed);
  }
}

/// Estimates the cost of cutting an edge. Its higher-degree endpoint needs one replica on a rank
/// for any number of neighbors there, so its edges share that cost. A vertex with far more
/// neighbors than there are ranks is replicated nearly everywhere, so only its edges to vertices of
/// very low degree count.
struct CutCostModel {
  static constexpr std::uint32_t kReplicaCost = 4096;
  static constexpr std::uint32_t kMaxLeafDegree = 4;

  std::uint32_t full_replication_degree;

  /// Zero for an edge that can be ignored. Compensates for is_sampled().
  std::uint32_t get_weight(std::uint32_t source_degree, std::uint32_t target_degree) const {
    const auto [min_degree, max_degree] = std::minmax(source_degree, target_degree);
    if (max_degree > full_replication_degree && min_degree > kMaxLeafDegree) return 0;
    return (kReplicaCost / max_degree + 1) * std::max(min_degree, kSampledEdgesPerVertex) /
           kSampledEdgesPerVertex;
  }

  static bool is_sampled(std::uint32_t source_degree, std::uint32_t target_degree,
                         std::uint64_t hash) {
    return pick_below(std::min(source_degree, target_degree), hash) < kSampledEdgesPerVertex;
  }
};

}  // namespace

EdgeScanner::EdgeScanner(const NumberedGraph& graph, std::uint32_t mirror_degree,
                         RankContext& context)
    : graph_(graph),
      mirror_degree_(mirror_degree),
      context_(context),
      plan_(graph.dictionary.distribution, graph.vertices.span(), context) {
  const auto shard_degrees =
      tabulate_array(context.pool, graph.shard_degrees.size(),
                     [&](std::size_t i) { return saturate_degree(graph.shard_degrees[i]); });
  degrees_ = plan_.gather(shard_degrees, context);
}

Array<EdgeScanner::LabeledVertex> EdgeScanner::gather_labels(
    const Array<std::int32_t>& labels) const {
  const Array<std::int32_t> gathered = plan_.gather(labels, context_);
  return tabulate_array(context_.pool, gathered.size(), [&](std::size_t i) {
    return LabeledVertex{degrees_[i], gathered[i]};
  });
}

Array<Load> EdgeScanner::compute_loads() const {
  struct Counter {
    std::uint32_t degree;
    /// Over this rank's records. An overflow would affect only the balance.
    std::uint32_t summed_count;
  };
  ThreadPool& pool = context_.pool;
  auto counters = tabulate_array(pool, degrees_.size(), [&](std::size_t i) {
    return Counter{degrees_[i], 0};
  });
  const auto count_arc = [table = counters.data(), mirror_degree = mirror_degree_](
                             std::uint32_t source, std::uint32_t target) {
    const bool is_at_source =
        Fragment::is_summed_at_source(table[source].degree, table[target].degree, mirror_degree);
    std::atomic_ref(table[is_at_source ? source : target].summed_count)
        .fetch_add(1, std::memory_order_relaxed);
  };
  const bool is_directed = graph_.description.directed;
  scan_all_records(graph_, counters, pool, [=](std::uint32_t first, std::uint32_t second) {
    count_arc(first, second);
    if (!is_directed) count_arc(second, first);
  });

  Array<Load> loads = tabulate_array(pool, graph_.shard_degrees.size(), [&](std::size_t vertex) {
    return Load{.stored = graph_.shard_degrees[vertex] + 1};
  });
  plan_.scatter([&](std::size_t i) { return counters[i].summed_count; }, context_,
                [&](LocalId vertex, std::uint32_t count) { loads[vertex].summed += count; });
  return loads;
}

Array<GlobalId> EdgeScanner::assign_hubs(std::uint64_t hub_threshold,
                                         const Array<std::int32_t>& clusters) const {
  ThreadPool& pool = context_.pool;
  Array<GlobalId> hubs = make_filled_array(pool, graph_.shard_degrees.size(), kNoVertex);
  if (count_high_degree_vertices(hub_threshold, graph_.shard_degrees, context_) == 0) return hubs;
  // A candidate is its degree above its id, so the minimum is the hub of lowest degree, then id.
  const int id_bits = static_cast<int>(std::bit_width(graph_.dictionary.distribution.total() | 1));
  const Array<LabeledVertex> vertices = gather_labels(clusters);
  Array<std::uint64_t> candidates = make_filled_array(pool, vertices.size(), kNoVertex);
  scan_all_records(graph_, vertices, pool, [&](std::uint32_t source, std::uint32_t target) {
    const bool is_source_hub = vertices[source].degree >= hub_threshold;
    if (is_source_hub == (vertices[target].degree >= hub_threshold) ||
        vertices[source].label != vertices[target].label) {
      return;
    }
    const std::uint32_t hub = is_source_hub ? source : target;
    const auto degree = std::min<std::uint64_t>(vertices[hub].degree, (kNoVertex >> id_bits) - 1);
    store_min_atomically(candidates[is_source_hub ? target : source],
                         degree << id_bits | graph_.vertices[hub]);
  });

  plan_.scatter(
      [&](std::size_t i) { return candidates[i]; }, context_,
      [&](LocalId vertex, std::uint64_t hub) { hubs[vertex] = std::min(hubs[vertex], hub); });
  const GlobalId first = graph_.dictionary.distribution.start(context_.comm.rank());
  pool.parallel_for(hubs.size(), [&](std::size_t vertex) {
    if (hubs[vertex] != kNoVertex) hubs[vertex] &= (std::uint64_t{1} << id_bits) - 1;
    if (graph_.shard_degrees[vertex] >= hub_threshold) hubs[vertex] = first + vertex;
  });
  return hubs;
}

Array<CoarseArc> EdgeScanner::sample_arcs(double mean_degree) const {
  const double degree_limit = std::max(24.0 * std::max(8, context_.comm.size()), 4 * mean_degree);
  const CutCostModel model{static_cast<std::uint32_t>(std::min<double>(degree_limit, 1 << 30))};
  const BlockDistribution& distribution = graph_.dictionary.distribution;
  const std::vector<RecordRange> ranges = split_records(graph_.records);
  const auto sample_range = [&](std::size_t index, std::size_t, ShuffleWriter<CoarseArc>& writer) {
    scan_record_range(
        graph_, ranges[index], degrees_, [&](std::uint32_t source, std::uint32_t target) {
          const std::uint32_t weight = model.get_weight(degrees_[source], degrees_[target]);
          if (weight == 0 || source == target) return;
          const auto [low, high] = std::minmax(graph_.vertices[source], graph_.vertices[target]);
          if (!CutCostModel::is_sampled(degrees_[source], degrees_[target], mix_hash(low, high)))
            return;
          emit_coarse_arc(writer, distribution, low, high, weight);
          emit_coarse_arc(writer, distribution, high, low, weight);
        });
  };
  return shuffle_items<CoarseArc>(context_, ranges.size(), 1, sample_range);
}

std::uint64_t EdgeScanner::count_traffic(const Owners& owners) const {
  const Array<LabeledVertex> vertices = gather_labels(owners);
  const auto find_max_owner = [&](std::size_t begin, std::size_t end) {
    return *std::max_element(owners.begin() + begin, owners.begin() + end);
  };
  const int max_owner = all_max(
      context_.comm, context_.pool.parallel_reduce(owners.size(), 0, find_max_owner,
                                                   [](int a, int b) { return std::max(a, b); }));
  std::uint64_t value_count = 0;
  for (int first_rank = 0; first_rank <= max_owner; first_rank += 64) {
    value_count += count_traffic(vertices, first_rank);
  }
  return all_reduce(context_.comm, value_count);
}

std::uint64_t EdgeScanner::count_traffic(const Array<LabeledVertex>& vertices,
                                         int first_rank) const {
  /// A bit for each rank that needs the vertex's value, and for each that has a partial sum for it.
  struct ReplicaMasks {
    std::uint64_t values;
    std::uint64_t sums;
  };
  ThreadPool& pool = context_.pool;
  auto masks = make_filled_array(pool, vertices.size(), ReplicaMasks{});
  const auto count_arc = [&](std::uint32_t source, std::uint32_t target) {
    if (Fragment::is_summed_at_source(vertices[source].degree, vertices[target].degree,
                                      mirror_degree_)) {
      set_bit_atomically(masks[target].sums, vertices[source].label - first_rank);
    } else {
      set_bit_atomically(masks[source].values, vertices[target].label - first_rank);
    }
  };
  scan_all_records(graph_, vertices, pool, [&](std::uint32_t first, std::uint32_t second) {
    if (vertices[first].label == vertices[second].label) return;
    count_arc(first, second);
    if (!graph_.description.directed) count_arc(second, first);
  });

  auto merged = make_filled_array(pool, graph_.shard_degrees.size(), ReplicaMasks{});
  plan_.scatter(
      [&](std::size_t i) { return masks[i]; }, context_,
      [&](LocalId vertex, ReplicaMasks other) {
        merged[vertex] = {merged[vertex].values | other.values, merged[vertex].sums | other.sums};
      });
  return sum_terms(pool, merged.size(), [&](std::size_t vertex) {
    return std::popcount(merged[vertex].values) + std::popcount(merged[vertex].sums);
  });
}

}  // namespace hubwire
