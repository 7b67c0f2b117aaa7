// Every simple cycle of at most --max-length edges. For a batch of roots, paths grow one vertex at
// a time along the arcs of a CycleIndex. The paths of one length are a distributed array in
// lexicographic order, and are extended in slices, depth first, which bounds the memory. Batches
// and slices depend only on totals over all ranks, so the cycles' order does not depend on the
// ranks.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/structure/cycle_index.hpp"
#include "algorithms/structure/streamed_rows.hpp"
#include "core/operators/distributed_array.hpp"
#include "core/operators/request_values.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/counter_random.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// One rank's shard of a list of paths that have the same length.
struct PathList {
  std::size_t length = 1;
  Array<VertexNumber> vertices;
  /// How many paths each stands for, in a sample.
  double weight = 1;

  std::size_t size() const { return vertices.size() / length; }
  std::span<const VertexNumber> operator[](std::size_t index) const {
    return vertices.span().subspan(index * length, length);
  }
};

/// Enumerates the cycles of some roots. All methods but is_finished() are collective.
class CycleSearch {
 public:
  /// With `is_sampled`, only a random subset of the paths of each length is extended.
  CycleSearch(Engine& engine, const CycleGraph& graph, SearchArcs successors,
              std::span<const VertexNumber> roots, std::uint32_t max_length, bool is_sampled)
      : engine_(engine),
        pool_(engine.pool()),
        graph_(graph),
        successors_(std::move(successors)),
        max_length_(max_length),
        is_sampled_(is_sampled),
        sample_seed_(roots.front()) {
    const std::size_t begin = get_even_start(engine, roots.size(), engine.rank());
    const std::size_t end = get_even_start(engine, roots.size(), engine.rank() + 1);
    push_level({.vertices = Array<VertexNumber>::copy_of(roots.subspan(begin, end - begin))});
  }

  bool is_finished() const { return levels_.empty(); }
  /// The paths so far, on all ranks. It is an estimate if they are sampled.
  double get_path_count() const { return path_count_; }

  /// Extends the next slice of the longest paths, and returns those of them that are cycles.
  PathList extend_paths() {
    const auto [paths, ranges] = take_slice();
    const Array<std::uint64_t> offsets = tabulate_offsets(
        pool_, paths.size(), [data = ranges.data()](std::size_t i) { return data[i].count; });
    const Array<VertexNumber> successors = request_successors(paths, ranges, offsets);
    engine_.edges_examined += successors.size();
    push_level(append_successors(paths, offsets, successors));
    return select_cycles(paths, offsets, successors);
  }

 private:
  using ArcRange = RootedVertexTable::Range;

  static constexpr std::uint64_t kSliceVertexCount = 1 << 21;
  static constexpr std::uint64_t kSampleSize = 256;
  static constexpr std::size_t kPathGrain = 4096;

  struct Level {
    PathList paths;
    /// Parallel to `paths`: the arcs that can extend each, on the rank of its last vertex.
    Array<ArcRange> ranges;
    /// A path costs 1, and 1 for each of those arcs.
    Array<std::uint64_t> cost_offsets;
    BlockDistribution costs;
    std::uint64_t next_cost = 0;
  };

  template <class Predicate>
  PathList filter_paths(const PathList& paths, const Predicate& predicate) const {
    const auto select = [&](std::size_t begin, std::size_t end, std::vector<VertexNumber>& kept) {
      for (std::size_t i = begin; i < end; ++i) {
        if (predicate(i)) kept.insert(kept.end(), paths[i].begin(), paths[i].end());
      }
    };
    return {paths.length, collect_items<VertexNumber>(pool_, paths.size(), kPathGrain, select),
            paths.weight};
  }

  void push_level(PathList paths) {
    const BlockDistribution distribution = scan_ranks(engine_, paths.size());
    if (distribution.total() == 0) return;
    path_count_ += paths.weight * static_cast<double>(distribution.total());
    if (is_sampled_ && distribution.total() > kSampleSize) {
      const std::uint64_t first = distribution.start(engine_.rank());
      ++sample_seed_;
      paths = filter_paths(paths, [&](std::size_t i) {
        return CounterRandom(sample_seed_, first + i).draw_below(distribution.total()) <
               kSampleSize;
      });
      paths.weight *= static_cast<double>(distribution.total()) / kSampleSize;
    }
    const Array<std::uint64_t> keys = tabulate_array(pool_, paths.size(), [&](std::size_t i) {
      return SearchArcs::make_key(paths[i].front(), paths[i].back());
    });
    const auto max_distance = static_cast<std::uint32_t>(max_length_ - paths.length);
    Level& level = levels_.emplace_back(Level{.paths = std::move(paths)});
    level.ranges = request_values(
        engine_.context, keys.span(),
        [&](std::uint64_t key) {
          return graph_.out_edges.get_rank(static_cast<VertexNumber>(key));
        },
        [&](std::uint64_t key) { return successors_.find_arcs(key, max_distance); });
    level.cost_offsets = tabulate_offsets(pool_, keys.size(),
                                          [&](std::size_t i) { return 1 + level.ranges[i].count; });
    level.costs = scan_ranks(engine_, level.cost_offsets[keys.size()]);
  }

  std::pair<PathList, Array<ArcRange>> take_slice() {
    Level& level = levels_.back();
    const std::size_t length = level.paths.length;
    const auto find_path = [&](std::uint64_t cost) -> std::size_t {
      const std::uint64_t first_cost = level.costs.start(engine_.rank());
      const Array<std::uint64_t>& offsets = level.cost_offsets;
      return std::lower_bound(offsets.begin(), offsets.end() - 1,
                              cost - std::min(cost, first_cost)) -
             offsets.begin();
    };
    const std::size_t begin = find_path(level.next_cost);
    level.next_cost += kSliceVertexCount / (length + 1) + 1;
    const std::size_t count = find_path(level.next_cost) - begin;
    PathList paths{
        length,
        rebalance_items<VertexNumber>(
            engine_, level.paths.vertices.span().subspan(begin * length, count * length), length),
        level.paths.weight};
    Array<ArcRange> ranges =
        rebalance_items<ArcRange>(engine_, level.ranges.span().subspan(begin, count));
    if (level.next_cost >= level.costs.total()) levels_.pop_back();
    return {std::move(paths), std::move(ranges)};
  }

  Array<VertexNumber> request_successors(const PathList& paths, const Array<ArcRange>& ranges,
                                         const Array<std::uint64_t>& offsets) const {
    struct Request {
      int rank;
      std::uint32_t arc;
    };
    Array<Request> requests(offsets[paths.size()]);
    RowRanges(offsets.span()).for_each(pool_, [&](std::size_t begin, std::size_t end, auto...) {
      for (std::size_t path = begin; path < end; ++path) {
        const int rank = graph_.out_edges.get_rank(paths[path].back());
        for (std::uint32_t i = 0; i < ranges[path].count; ++i) {
          requests[offsets[path] + i] = {rank, ranges[path].first + i};
        }
      }
    });
    return request_values<Request>(
        engine_.context, requests.span(), [](Request request) { return request.rank; },
        [&](Request request) { return successors_.arcs[request.arc].neighbor; });
  }

  /// An undirected cycle is found in both directions. This selects one, and rejects a single edge.
  bool is_canonical_end(std::span<const VertexNumber> path, VertexNumber last) const {
    return graph_.is_directed || (path.size() > 1 && path[1] < last);
  }

  PathList append_successors(const PathList& paths, const Array<std::uint64_t>& offsets,
                             const Array<VertexNumber>& successors) const {
    const bool is_last_vertex = paths.length + 1 == max_length_;
    const auto append = [&](std::size_t begin, std::size_t end, std::vector<VertexNumber>& longer) {
      longer.resize((end - begin) * (paths.length + 1));
      VertexNumber* next = longer.data();
      for_each_row_item(offsets.span(), begin, end, [&](std::size_t index, std::size_t i) {
        const std::span<const VertexNumber> path = paths[index];
        const VertexNumber successor = successors[offsets[index] + i];
        bool is_valid = !is_last_vertex || is_canonical_end(path, successor);
        for (std::size_t k = 0; k < path.size(); ++k) {
          next[k] = path[k];
          is_valid &= path[k] != successor;
        }
        next[path.size()] = successor;
        next += is_valid ? path.size() + 1 : 0;
      });
      longer.resize(next - longer.data());
    };
    return {paths.length + 1,
            collect_items<VertexNumber>(pool_, successors.size(), kPathGrain, append),
            paths.weight};
  }

  PathList select_cycles(const PathList& paths, const Array<std::uint64_t>& offsets,
                         const Array<VertexNumber>& successors) const {
    // The root has distance 0, so it is the first successor if it is one.
    return filter_paths(paths, [&](std::size_t i) {
      return offsets[i] < offsets[i + 1] && successors[offsets[i]] == paths[i].front() &&
             (paths.length == 1 || is_canonical_end(paths[i], paths[i].back()));
    });
  }

  Engine& engine_;
  ThreadPool& pool_;
  const CycleGraph& graph_;
  SearchArcs successors_;
  std::uint32_t max_length_;
  bool is_sampled_;
  std::uint64_t sample_seed_;
  double path_count_ = 0;
  std::vector<Level> levels_;
};

class CycleStream {
 public:
  CycleStream(Engine& engine, Parameters parameters)
      : engine_(engine),
        parameters_(std::move(parameters)),
        vertex_count_(engine.fragment().total_vertices()),
        max_length_(std::min(parameters_.get_count("max-length"), vertex_count_)),
        max_row_count_(parameters_.get_count("max-rows")) {}

  bool advance(std::optional<AnswerColumns>& batch) {
    if (!graph_) {
      graph_ = build_cycle_graph(engine_);
      validate_estimated_size();
      engine_.context.progress.begin("computing", vertex_count_);
    } else if (search_ && !search_->is_finished()) {
      batch = make_rows(search_->extend_paths());
    } else {
      search_.reset();
      if (next_root_ == vertex_count_) return false;
      start_search();
    }
    return true;
  }

 private:
  static constexpr std::uint64_t kNoMaxCost = std::numeric_limits<std::uint64_t>::max();
  static constexpr std::string_view kRemedy = "lower --max-length";

  /// Knuth's estimator, on a few roots of each range of numbers. The ranges grow geometrically,
  /// because the first roots have the most cycles.
  void validate_estimated_size() {
    constexpr std::uint64_t kRootsPerRange = 3;
    const auto max_row_count = static_cast<double>(max_row_count_);
    const double max_path_count = 100 * std::max(max_row_count, 1e10);
    double row_count = 0;
    double path_count = 0;
    for (std::uint64_t first = 0; first < vertex_count_; first = 4 * first + kRootsPerRange) {
      const std::uint64_t size = std::min(3 * first + kRootsPerRange, vertex_count_ - first);
      std::vector<VertexNumber> roots(std::min(size, kRootsPerRange));
      for (std::size_t i = 0; i < roots.size(); ++i) {
        roots[i] = first + (2 * i + 1) * size / (2 * roots.size());
      }
      const double weight = static_cast<double>(size) / static_cast<double>(roots.size());
      CycleIndex index = *build_cycle_index(engine_, *graph_, roots, max_length_, kNoMaxCost);
      CycleSearch search(engine_, *graph_, std::move(index.successors), roots, max_length_, true);
      while (!search.is_finished()) {
        const PathList cycles = search.extend_paths();
        row_count += weight * cycles.weight *
                     static_cast<double>(scan_ranks(engine_, cycles.vertices.size()).total());
        // The margin allows for the estimate's error. make_rows() enforces the exact limit.
        if (row_count > 2 * max_row_count) {
          reject_row_count("an estimated minimum of", row_count, parameters_, kRemedy);
        }
        if (path_count + weight * search.get_path_count() > max_path_count) {
          throw InputError(fmt::format(
              "cycles would search more than the limit of {:.0f} paths; {}, or raise --max-rows",
              max_path_count, kRemedy));
        }
      }
      path_count += weight * search.get_path_count();
    }
  }

  /// Adapts the number of roots so that their index costs about kTargetCost.
  void start_search() {
    constexpr std::uint64_t kTargetCost = 1 << 21;
    const std::uint64_t count = std::min(batch_root_count_, vertex_count_ - next_root_);
    const Array<VertexNumber> roots = tabulate_array(engine_.pool(), count, [&](std::size_t i) {
      return static_cast<VertexNumber>(next_root_ + i);
    });
    std::optional<CycleIndex> index = build_cycle_index(engine_, *graph_, roots.span(), max_length_,
                                                        count > 1 ? 3 * kTargetCost : kNoMaxCost);
    if (!index) {
      batch_root_count_ = count / 4 + (count < 4);
      return;
    }
    batch_root_count_ = std::clamp<std::uint64_t>(count * kTargetCost / index->cost, 1, 16 * count);
    search_.emplace(engine_, *graph_, std::move(index->successors), roots.span(), max_length_,
                    false);
    next_root_ += count;
    engine_.context.progress.advance(count);
  }

  /// Starts each cycle at its smallest id, and in an undirected graph towards the smaller neighbor.
  std::optional<AnswerColumns> make_rows(const PathList& cycles) {
    const BlockDistribution distribution = scan_ranks(engine_, cycles.size());
    if (distribution.total() == 0) return std::nullopt;
    const std::size_t length = cycles.length;
    row_count_ += distribution.total() * length;
    if (row_count_ > max_row_count_) {
      reject_row_count("at least", static_cast<double>(row_count_), parameters_, kRemedy);
    }
    const std::uint64_t first_cycle = cycle_count_ + distribution.start(engine_.rank());
    cycle_count_ += distribution.total();
    ThreadPool& pool = engine_.pool();
    Array<std::uint64_t> numbers = tabulate_array(pool, cycles.vertices.size(), [&](std::size_t i) {
      return std::uint64_t{cycles.vertices[i]};
    });
    Array<GlobalId> ids = graph_->id_distribution.gather<GlobalId>(
        numbers.span(), graph_->global_ids.span(), engine_.context);
    Array<std::uint64_t> steps(ids.size());
    pool.parallel_for_ranges(cycles.size(), 4096, [&](std::size_t begin, std::size_t end, int) {
      for (std::size_t i = begin; i < end; ++i) {
        const std::span<GlobalId> cycle = ids.span().subspan(i * length, length);
        std::ranges::rotate(cycle, std::ranges::min_element(cycle));
        if (!graph_->is_directed && length > 2 && cycle[1] > cycle.back()) {
          std::ranges::reverse(cycle.subspan(1));
        }
        for (std::size_t step = 0; step < length; ++step) {
          numbers[i * length + step] = first_cycle + i;
          steps[i * length + step] = step;
        }
      }
    });
    return make_columns(std::move(numbers), std::move(steps), VertexReferences{std::move(ids)});
  }

  Engine& engine_;
  Parameters parameters_;
  std::uint64_t vertex_count_;
  std::uint32_t max_length_;
  std::uint64_t max_row_count_;
  std::optional<CycleGraph> graph_;
  std::optional<CycleSearch> search_;
  std::uint64_t next_root_ = 0;
  std::uint64_t batch_root_count_ = 64;
  std::uint64_t cycle_count_ = 0;
  std::uint64_t row_count_ = 0;
};

Answer compute_cycles(Engine& engine, const Parameters& parameters, const Sources&) {
  const auto stream = std::make_shared<CycleStream>(engine, parameters);
  return stream_rows(
      engine, make_columns(Array<std::uint64_t>(), Array<std::uint64_t>(), VertexReferences()),
      [stream](std::optional<AnswerColumns>& batch) { return stream->advance(batch); });
}

}  // namespace

AlgorithmSpec make_cycles_spec() {
  return {.name = "cycles",
          .compute = compute_cycles,
          .summary = "Every simple cycle up to a length, from its smallest id",
          .options = {{.name = "max-length",
                       .type = OptionType::count,
                       .help = "Maximum number of edges in a cycle",
                       .min = 1,
                       .is_required = true},
                      make_max_rows_option()},
          .row_key = RowKey::step,
          .columns = {{"cycle"}, {"step"}, {"vertex"}}};
}

}  // namespace hubwire
