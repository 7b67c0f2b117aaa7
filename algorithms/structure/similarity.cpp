// Neighborhood similarity, ignoring direction. This file has the metrics and `--pairs`.

#include "algorithms/structure/similarity.hpp"

#include <bit>
#include <utility>
#include <vector>

#include "algorithms/structure/streamed_rows.hpp"
#include "core/intersection/intersect_sorted.hpp"
#include "core/operators/distributed_array.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"
#include "core/operators/shuffle_lists.hpp"
#include "graph/local_id_index.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/concatenate_arrays.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// Intersects each pair's lists on the rank of the longer one.
class PairSimilarity {
 public:
  PairSimilarity(Engine& engine, const Parameters& parameters,
                 std::span<const Edge<GlobalId>> pairs)
      : engine_(engine),
        pool_(engine.pool()),
        pairs_(pairs),
        edges_(engine.graph.get_csr(EdgeView{Direction::both}, engine.context)),
        metric_(engine, edges_, parameters.get_choice("metric")) {
    if (engine.rank_count() > 1) local_ids_ = LocalIdIndex(engine.fragment(), pool_);
  }

  Array<SimilarityRow> compute_rows() {
    const std::uint64_t max_batch_size = engine_.rank_count() == 1
                                             ? std::uint64_t{1} << 30
                                             : std::max((1 << 25) / engine_.rank_count(), 1 << 18);
    const Array<Task> tasks = assign_tasks();
    const Array<std::uint64_t> offsets = tabulate_offsets(
        pool_, tasks.size(), [&](std::size_t i) { return edges_.degree(tasks[i].shorter); });
    engine_.edges_examined += offsets[tasks.size()];
    engine_.context.progress.begin("computing", tasks.size());
    std::vector<Array<SimilarityRow>> parts;
    std::size_t begin = 0;
    run_iterations(engine_, {}, [&](std::uint64_t) {
      if (reduce_ranks(engine_, tasks.size() - begin) == 0) return false;
      const std::size_t count = find_batch_end(offsets.span(), begin, max_batch_size) - begin;
      const std::span<const Task> batch = tasks.span().subspan(begin, count);
      parts.push_back(compute_local_rows(batch));
      if (engine_.rank_count() > 1) parts.push_back(compute_remote_rows(batch));
      begin += count;
      ++engine_.rounds;
      engine_.context.progress.advance(count);
      return true;
    });
    return concatenate_arrays(pool_, std::move(parts));
  }

 private:
  static constexpr std::size_t kPairGrain = 256;

  /// A pair, on the owner of the vertex with the shorter list.
  struct Task {
    std::uint32_t pair;
    LocalId shorter;
    GhostAddress longer;
  };

  Array<Task> assign_tasks() const {
    struct Endpoint {
      GhostAddress address;
      std::uint32_t degree;
    };
    const auto pair_count = checked_cast<std::uint32_t>(pairs_.size(), "pairs");
    const std::size_t first = get_even_start(engine_, pair_count, engine_.rank());
    const std::size_t count = get_even_start(engine_, pair_count, engine_.rank() + 1) - first;
    const Array<Endpoint> owned = tabulate_array(
        pool_, engine_.fragment().owned_count, [&, rank = engine_.rank()](LocalId vertex) {
          return Endpoint{{rank, vertex}, metric_.get_degree(vertex)};
        });
    const Array<GlobalId> ids = tabulate_array(pool_, 2 * count, [&](std::size_t i) {
      return i % 2 == 0 ? pairs_[first + i / 2].source : pairs_[first + i / 2].target;
    });
    const Array<Endpoint> endpoints = gather_values(engine_, owned, ids.span());
    return shuffle_items<Task>(
        engine_.context, count, kArrayGrain,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<Task>& writer) {
          for (std::size_t i = begin; i < end; ++i) {
            const bool is_target_shorter = endpoints[2 * i + 1].degree < endpoints[2 * i].degree;
            const GhostAddress shorter = endpoints[2 * i + is_target_shorter].address;
            writer.emit(shorter.rank, {static_cast<std::uint32_t>(first + i), shorter.vertex,
                                       endpoints[2 * i + !is_target_shorter].address});
          }
        });
  }

  SimilarityRow make_row(std::uint32_t pair, std::uint64_t sum, std::size_t degree_a,
                         std::size_t degree_b) const {
    return {pairs_[pair].source, pairs_[pair].target,
            sum == 0 ? 0
                     : metric_.compute_value(sum, static_cast<double>(degree_a),
                                             static_cast<double>(degree_b))};
  }

  Array<SimilarityRow> compute_local_rows(std::span<const Task> tasks) const {
    const int rank = engine_.rank();
    const auto compute = [&](std::size_t begin, std::size_t end, std::vector<SimilarityRow>& rows) {
      rows.reserve(end - begin);
      for (std::size_t i = begin; i < end; ++i) {
        if (const Task& ahead = tasks[std::min(i + 4, end - 1)]; ahead.longer.rank == rank) {
          __builtin_prefetch(edges_[ahead.shorter].data());
          __builtin_prefetch(edges_[ahead.longer.vertex].data());
        }
        if (tasks[i].longer.rank != rank) continue;
        const std::span<const LocalId> shorter = edges_[tasks[i].shorter];
        const std::span<const LocalId> longer = edges_[tasks[i].longer.vertex];
        std::uint64_t sum = 0;
        intersect_sorted(shorter, longer, [&](std::size_t index, std::size_t) {
          sum += metric_.get_weight(shorter[index]);
          return true;
        });
        rows.push_back(make_row(tasks[i].pair, sum, shorter.size(), longer.size()));
      }
    };
    return collect_items<SimilarityRow>(pool_, tasks.size(), kPairGrain, compute);
  }

  /// A message is the receiver's local id of the longer list, and then the shorter list.
  Array<SimilarityRow> compute_remote_rows(std::span<const Task> tasks) const {
    const Fragment& fragment = engine_.fragment();
    const Array<std::uint32_t> remote = select_indices<std::uint32_t>(
        pool_, tasks.size(), [&](std::size_t i) { return tasks[i].longer.rank != engine_.rank(); });
    const Array<ListMessage> messages = tabulate_array(pool_, remote.size(), [&](std::size_t i) {
      const Task& task = tasks[remote[i]];
      return ListMessage{task.longer.rank, {task.pair, 1 + metric_.get_degree(task.shorter)}};
    });
    const ReceivedLists received = shuffle_lists(
        engine_.context, messages.span(),
        static_cast<int>(std::bit_width(fragment.total_vertices())),
        [&](std::size_t i, std::span<std::uint64_t> items) {
          items[0] = tasks[remote[i]].longer.vertex;
          std::ranges::transform(edges_[tasks[remote[i]].shorter], items.begin() + 1,
                                 [&](LocalId neighbor) { return fragment.global_ids[neighbor]; });
        });
    const auto compute = [&](std::size_t begin, std::size_t end, std::vector<SimilarityRow>& rows) {
      std::vector<std::uint64_t> items;
      for (std::size_t list = begin; list < end; ++list) {
        received.unpack(list, items);
        const std::span<const LocalId> longer = edges_[items[0]];
        std::uint64_t sum = 0;
        for (const GlobalId id : std::span(items).subspan(1)) {
          const LocalId neighbor = local_ids_.find(id);
          if (std::ranges::binary_search(longer, neighbor)) sum += metric_.get_weight(neighbor);
        }
        rows.push_back(make_row(received.headers[list].key, sum, items.size() - 1, longer.size()));
      }
    };
    return collect_items<SimilarityRow>(pool_, received.size(), kPairGrain, compute);
  }

  Engine& engine_;
  ThreadPool& pool_;
  std::span<const Edge<GlobalId>> pairs_;
  const Csr& edges_;
  SimilarityMetric metric_;
  LocalIdIndex local_ids_;
};

Answer compute_similarity(Engine& engine, const Parameters& parameters, const Sources& sources) {
  if (sources.pairs.empty()) return stream_most_similar(engine, parameters, sources);
  if (sources.total > 0) {
    throw InputError("--pairs and --source or --sources exclude each other; give one of them");
  }
  Answer answer;
  answer.columns = make_similarity_columns(
      engine.pool(), PairSimilarity(engine, parameters, sources.pairs).compute_rows().span());
  return answer;
}

}  // namespace

SimilarityMetric::SimilarityMetric(const Engine& engine, const Csr& edges, std::string_view name)
    : degrees_(engine) {
  if (name == "overlap") kind_ = Kind::overlap;
  if (name == "cosine") kind_ = Kind::cosine;
  if (name == "adamic-adar") kind_ = Kind::adamic_adar;
  for_each_vertex(engine, [&](LocalId vertex) { degrees_[vertex] = edges.degree(vertex); });
  update_ghosts(engine, degrees_);
  if (is_count()) return;
  // A weight is below 2, so the longest sum fits 63 bits.
  const std::uint32_t max_degree = reduce_vertices(
      engine, [&](LocalId vertex) { return degrees_[vertex]; }, Maximum());
  weight_unit_ = std::ldexp(1.0, static_cast<int>(std::bit_width(max_degree)) - 62);
  weights_ = tabulate_array(engine.pool(), degrees_.size(), [&](LocalId vertex) -> std::uint64_t {
    if (degrees_[vertex] < 2) return 0;
    return std::llround(1 / std::log(static_cast<double>(degrees_[vertex])) / weight_unit_);
  });
}

AnswerColumns make_similarity_columns(ThreadPool& pool, std::span<const SimilarityRow> rows) {
  const auto get_column = [&](auto field) {
    return tabulate_array(pool, rows.size(), [&](std::size_t i) { return rows[i].*field; });
  };
  return make_columns(VertexReferences{get_column(&SimilarityRow::source)},
                      VertexReferences{get_column(&SimilarityRow::target)},
                      get_column(&SimilarityRow::value));
}

AlgorithmSpec make_similarity_spec() {
  return {.name = "similarity",
          .compute = compute_similarity,
          .sources = Use::if_given,
          .pairs = Use::if_given,
          .summary = "Similarity of neighbor sets: each vertex's best matches, or listed pairs",
          .options = {{.name = "metric",
                       .type = OptionType::choice,
                       .help = "How common neighbors are scored",
                       .default_value = "jaccard",
                       .choices = {"jaccard", "overlap", "cosine", "adamic-adar"}},
                      make_top_option("10"),
                      make_max_rows_option()},
          .row_key = RowKey::pair,
          .columns = {{"source"}, {"target"}, {"value"}}};
}

}  // namespace hubwire
