// `similarity --top`. Each rank scores its owned vertices against a batch of sources, for which it
// needs only those neighbors of a source that it has as local vertices. The job then keeps the best
// rows of all ranks.

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "algorithms/structure/similarity.hpp"
#include "algorithms/structure/similarity_search.hpp"
#include "algorithms/structure/streamed_rows.hpp"
#include "core/operators/reductions.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// The lists of Direction::both, with a row for each ghost too.
const Csr& get_local_rows(Engine& engine) {
  if (engine.rank_count() == 1)
    return engine.graph.get_csr(EdgeView{Direction::both}, engine.context);
  return engine.graph.get_or_build_view<Csr>("local-rows", engine.context, [&] {
    CsrInput input = make_csr_input(engine.fragment());
    input.row_count = engine.fragment().local_count();
    input.is_directed = false;
    return build_csr(input, {Direction::both}, engine.context);
  });
}

/// For each owned vertex, its indices in the halo plan: one for each rank that has it as a ghost.
const Csr& get_halo_indices(Engine& engine) {
  return engine.graph.get_or_build_view<Csr>("halo-indices", engine.context, [&] {
    const Array<LocalId>& vertices = engine.fragment().links.owned.vertices;
    const auto count = checked_cast<LocalId>(vertices.size(), "ghosts on other ranks");
    const EdgeChunk records{.narrow = tabulate_array(engine.pool(), count, [&](LocalId index) {
                              return Edge<LocalId>{vertices[index], index};
                            })};
    return build_csr({.records = {&records, 1},
                      .row_count = engine.fragment().owned_count,
                      .column_count = count},
                     {.has_self_loops = true}, engine.context);
  });
}

class SimilarityStream {
 public:
  SimilarityStream(Engine& engine, const Parameters& parameters, const Sources& sources)
      : engine_(engine),
        pool_(engine.pool()),
        fragment_(engine.fragment()),
        edges_(get_local_rows(engine)),
        halo_indices_(engine.rank_count() > 1 ? &get_halo_indices(engine) : nullptr),
        metric_(engine, edges_, parameters.get_choice("metric")),
        targets_(engine, edges_, metric_),
        sources_(sources.total > 0
                     ? Array<LocalId>::copy_of(sources.owned)
                     : tabulate_array(pool_, fragment_.owned_count, [](LocalId v) { return v; })),
        batch_id_count_(fragment_.total_vertices()) {
    const std::uint64_t top_count = parameters.get_count("top");
    radix_sort_array(pool_, sources_, [&](LocalId source) { return fragment_.global_ids[source]; });
    const Array<std::uint64_t> row_bounds =
        tabulate_array(pool_, sources_.size(), [&](std::size_t i) {
          const std::uint64_t max_count = std::min(top_count, fragment_.total_vertices() - 1);
          std::uint64_t count = 0;
          for (const LocalId neighbor : edges_[sources_[i]]) {
            count += metric_.get_degree(neighbor) - 1;
            if (count >= max_count) return max_count;
          }
          return count;
        });
    const std::uint64_t row_bound =
        reduce_items(engine, sources_.size(), [&](std::size_t i) { return row_bounds[i]; });
    if (row_bound > parameters.get_count("max-rows")) {
      reject_row_count("up to", static_cast<double>(row_bound), parameters, "lower --top");
    }
    cost_offsets_ = tabulate_offsets(pool_, sources_.size(), [&](std::size_t i) {
      return 1 + edges_.degree(sources_[i]) / 2 + row_bounds[i];
    });
    for (int thread = 0; thread < pool_.size(); ++thread) {
      searches_.emplace_back(fragment_, targets_, metric_, top_count);
    }
    engine.context.progress.begin("computing", sources_.size());
  }

  bool compute_batch(std::optional<AnswerColumns>& batch) {
    if (reduce_ranks(engine_, sources_.size() - next_source_) == 0) return false;
    const std::span<const LocalId> owned = take_sources();
    Array<LocalId> received_neighbors;
    const Array<SimilaritySource> sources =
        engine_.rank_count() > 1
            ? distribute_sources(owned, received_neighbors)
            : tabulate_array(pool_, owned.size(), [&](std::size_t i) {
                return SimilaritySource{fragment_.global_ids[owned[i]],
                                        metric_.get_degree(owned[i]), edges_[owned[i]]};
              });
    const int rank = engine_.rank();
    const Array<SimilarityRow> rows = shuffle_items<SimilarityRow>(
        engine_.context, sources.size(), fragment_.is_degree_ordered ? 16 : 256,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<SimilarityRow>& writer) {
          SimilaritySearch& search = searches_[writer.get_thread_index()];
          for (const SimilaritySource& source : sources.span().subspan(begin, end - begin)) {
            for (const SimilaritySearch::Match& match : search.find_matches(source)) {
              writer.emit(rank, {source.id, match.id, match.value});
            }
          }
        });
    for (SimilaritySearch& search : searches_)
      engine_.edges_examined += search.take_examined_count();
    batch = make_similarity_columns(pool_, rows.span());
    engine_.context.progress.advance(owned.size());
    return true;
  }

 private:
  struct SourceArc {
    GlobalId source;
    std::uint32_t degree;
    LocalId neighbor;
  };

  /// The owned sources in the next range of global ids, whose size adapts to their cost.
  std::span<const LocalId> take_sources() {
    constexpr std::uint64_t kMaxBatchCost = 1 << 21;
    for (;; batch_id_count_ /= 2) {
      const std::size_t end =
          std::ranges::lower_bound(sources_, next_id_ + batch_id_count_, {},
                                   [&](LocalId source) { return fragment_.global_ids[source]; }) -
          sources_.begin();
      const std::uint64_t cost =
          reduce_ranks(engine_, cost_offsets_[end] - cost_offsets_[next_source_]);
      if (cost > kMaxBatchCost && batch_id_count_ > 1) continue;
      next_id_ += batch_id_count_;
      if (2 * cost < kMaxBatchCost) batch_id_count_ *= 2;
      const std::size_t begin = std::exchange(next_source_, end);
      return sources_.span().subspan(begin, end - begin);
    }
  }

  /// Sends each arc of `sources` to the owner of its neighbor.
  Array<SourceArc> send_to_owners(std::span<const LocalId> sources) const {
    const Array<std::uint64_t> offsets = tabulate_offsets(
        pool_, sources.size(), [&](std::size_t i) { return edges_.degree(sources[i]); });
    return shuffle_items<SourceArc>(
        engine_.context, offsets[sources.size()], kArrayGrain,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<SourceArc>& writer) {
          for_each_row_item(offsets.span(), begin, end, [&](std::size_t row, std::size_t i) {
            const LocalId source = sources[row];
            const LocalId neighbor = edges_[source][i];
            if (metric_.get_degree(neighbor) < 2) return;
            const GhostAddress owner =
                neighbor < fragment_.owned_count
                    ? GhostAddress{engine_.rank(), neighbor}
                    : fragment_.ghost_addresses[neighbor - fragment_.owned_count];
            writer.emit(owner.rank,
                        {fragment_.global_ids[source], metric_.get_degree(source), owner.vertex});
          });
        });
  }

  /// Copies each of `arcs` to every rank that has its neighbor as a local vertex.
  Array<SourceArc> send_to_ghosts(const Array<SourceArc>& arcs) const {
    const HaloExchangePlan& plan = fragment_.links;
    const int own_rank = engine_.rank();
    ShuffleResult<SourceArc> received = shuffle_items_with_offsets<SourceArc>(
        engine_.context, arcs.size(), 4096,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<SourceArc>& writer) {
          const Array<std::uint64_t>& starts = plan.owned.starts;
          for (const SourceArc& arc : arcs.span().subspan(begin, end - begin)) {
            writer.emit(own_rank, arc);
            for (const LocalId index : (*halo_indices_)[arc.neighbor]) {
              const auto rank =
                  static_cast<int>(std::ranges::upper_bound(starts, index) - starts.begin() - 1);
              writer.emit(rank,
                          {arc.source, arc.degree, static_cast<LocalId>(index - starts[rank])});
            }
          }
        });
    pool_.parallel_for_ranges(
        received.items.size(), kArrayGrain, [&](std::size_t begin, std::size_t end, int) {
          for_each_row_item(received.sender_offsets, begin, end, [&](int sender, std::size_t i) {
            LocalId& neighbor = received.items[received.sender_offsets[sender] + i].neighbor;
            if (sender != own_rank) neighbor = plan.ghosts[sender][neighbor];
          });
        });
    return std::move(received.items);
  }

  /// All ranks' sources that have a local neighbor here. Their lists point into `neighbors`.
  Array<SimilaritySource> distribute_sources(std::span<const LocalId> owned,
                                             Array<LocalId>& neighbors) const {
    Array<SourceArc> arcs = send_to_ghosts(send_to_owners(owned));
    radix_sort_array(pool_, arcs, [](const SourceArc& arc) { return arc.source; });
    neighbors = tabulate_array(pool_, arcs.size(), [&](std::size_t i) { return arcs[i].neighbor; });
    const Array<std::uint64_t> starts = select_indices<std::uint64_t>(
        pool_, arcs.size(),
        [&](std::size_t i) { return i == 0 || arcs[i].source != arcs[i - 1].source; });
    return tabulate_array(pool_, starts.size(), [&](std::size_t i) {
      const std::size_t end = i + 1 < starts.size() ? starts[i + 1] : arcs.size();
      return SimilaritySource{arcs[starts[i]].source, arcs[starts[i]].degree,
                              neighbors.span().subspan(starts[i], end - starts[i])};
    });
  }

  Engine& engine_;
  ThreadPool& pool_;
  const Fragment& fragment_;
  const Csr& edges_;
  /// Null on one rank.
  const Csr* halo_indices_;
  SimilarityMetric metric_;
  TargetLists targets_;
  /// The owned sources, by ascending global id.
  Array<LocalId> sources_;
  /// The prefix sums of the memory that they need in a batch.
  Array<std::uint64_t> cost_offsets_;
  std::deque<SimilaritySearch> searches_;
  std::size_t next_source_ = 0;
  GlobalId next_id_ = 0;
  std::uint64_t batch_id_count_;
};

}  // namespace

Answer stream_most_similar(Engine& engine, const Parameters& parameters, const Sources& sources) {
  const auto stream = std::make_shared<SimilarityStream>(engine, parameters, sources);
  return stream_rows(
      engine, make_similarity_columns(engine.pool(), {}),
      [stream](std::optional<AnswerColumns>& batch) { return stream->compute_batch(batch); });
}

}  // namespace hubwire
