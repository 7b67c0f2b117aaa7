#include "core/operators/contract_graph.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/operators/request_values.hpp"
#include "core/operators/row_chunks.hpp"
#include "core/operators/vertex_flags.hpp"
#include "platform/hot.hpp"

namespace hubwire {
namespace {

/// A partial sum of the arcs from one cluster to another, on its way to the former's owner.
struct CoarseArc {
  /// A coarse index, and after number_ghosts() a local id.
  std::uint64_t neighbor;
  std::int64_t weight;
  LocalId row;
};

/// Items grouped by a key: those of key k are [offsets[k], offsets[k + 1]).
template <class T>
struct Groups {
  Array<T> items;
  Array<std::uint64_t> offsets;

  std::span<const T> operator[](std::size_t key) const {
    return items.span().subspan(offsets[key], offsets[key + 1] - offsets[key]);
  }
};

template <class T, class GetKey>
Groups<T> group_by_key(ThreadPool& pool, Array<T> items, std::size_t key_count,
                       const GetKey& get_key) {
  radix_sort_array(pool, items, get_key);
  Array<std::uint64_t> offsets(key_count + 1);
  pool.parallel_for(items.size() + 1, [&](std::size_t i) {
    const std::size_t last_key = i < items.size() ? get_key(items[i]) : key_count;
    for (std::size_t key = i > 0 ? get_key(items[i - 1]) + 1 : 0; key <= last_key; ++key)
      offsets[key] = i;
  });
  return {std::move(items), std::move(offsets)};
}

template <class Predicate>
Array<std::uint32_t> collect_indices(ThreadPool& pool, std::size_t first, std::size_t last,
                                     const Predicate& predicate) {
  return collect_items<std::uint32_t>(pool, last - first, kArrayGrain,
                                      [&](std::size_t begin, std::size_t end, auto& indices) {
                                        for (std::size_t i = first + begin; i < first + end; ++i) {
                                          if (predicate(i)) indices.push_back(i);
                                        }
                                      });
}

/// A key numbers the clusters of this rank's local vertices: first those that it will own, as their
/// local ids, then the others.
class Contraction {
 public:
  Contraction(Engine& engine, const WeightedRows& rows, const VertexClustering& clustering)
      : engine_(engine), pool_(engine.pool()), rows_(rows), accumulators_(pool_.size()) {
    number_clusters(clustering);
    group_members();
  }

  ContractedGraph contract(const VertexClustering& clustering) {
    Array<CoarseArc> arcs = send_partial_rows();
    Fragment fragment{.dictionary = {.distribution = distribution_}, .owned_count = owned_count_};
    const Array<LocalId> local_ids = number_ghosts(arcs, fragment);
    Array<std::uint64_t> coarse_indices =
        tabulate_array(pool_, engine_.fragment().owned_count,
                       [&](std::size_t vertex) { return coarse_indices_[keys_[vertex]]; });
    if (engine_.rank_count() > 1) {
      pool_.parallel_for(keys_.size(), [&](std::size_t v) { keys_[v] = local_ids[keys_[v]]; });
    }
    const std::size_t local_count = owned_count_ + fragment.ghost_addresses.size();
    WeightedRows rows = merge_rows(group_by_key(pool_, std::move(arcs), owned_count_,
                                                [](const CoarseArc& arc) { return arc.row; }),
                                   local_count);

    fragment.links = fragment.build_halo_plan([](LocalId) { return true; }, engine_.context);
    fragment.global_ids = Array<GlobalId>(local_count);
    Array<std::int64_t> vertex_weights(local_count);
    pool_.parallel_for(owned_count_, [&](std::size_t vertex) {
      fragment.global_ids[vertex] = engine_.fragment().global_ids[founders_[vertex]];
      vertex_weights[vertex] = clustering.get_clusters()[founders_[vertex]].weight;
    });
    update_ghosts(engine_.context, fragment.links, fragment.global_ids.data());
    update_ghosts(engine_.context, fragment.links, vertex_weights.data());
    return {Graph(std::move(fragment)), std::move(rows), std::move(vertex_weights),
            std::move(founders_), std::move(coarse_indices)};
  }

 private:
  /// A cluster with more arcs is summed in pieces by several threads.
  static constexpr std::uint64_t kMaxSerialArcCount = 1 << 17;

  void number_clusters(const VertexClustering& clustering) {
    const Array<std::uint32_t>& assignment = clustering.get_assignment();
    const std::size_t cluster_count = clustering.get_clusters().size();
    const LocalId first_remote = engine_.fragment().owned_count;
    Array<std::uint8_t> is_used(cluster_count);
    fill_array<std::uint8_t>(pool_, is_used.span(), 0);
    pool_.parallel_for(assignment.size(), [&](std::size_t v) { set_flag(is_used[assignment[v]]); });
    const auto test_used = [&](std::size_t cluster) { return is_used[cluster] != 0; };
    const Array<std::uint32_t> remote =
        collect_indices(pool_, first_remote, cluster_count, test_used);
    const Array<GhostAddress> addresses = tabulate_array(pool_, remote.size(), [&](std::size_t i) {
      return clustering.get_founder(remote[i]).address;
    });
    const auto get_rank = [](GhostAddress address) { return address.rank; };
    request_values(engine_.context, addresses.span(), get_rank, [&](GhostAddress address) {
      set_flag(is_used[address.vertex]);
      return true;
    });
    founders_ = collect_indices(pool_, 0, first_remote, test_used);
    owned_count_ = founders_.size();
    distribution_ = BlockDistribution(owned_count_, engine_.comm());
    first_index_ = distribution_.start(engine_.rank());

    Array<std::uint32_t> cluster_keys(cluster_count);
    pool_.parallel_for(owned_count_, [&](std::size_t key) { cluster_keys[founders_[key]] = key; });
    pool_.parallel_for(remote.size(),
                       [&](std::size_t i) { cluster_keys[remote[i]] = owned_count_ + i; });
    const Array<std::uint64_t> remote_indices = request_values(
        engine_.context, addresses.span(), get_rank,
        [&](GhostAddress address) { return first_index_ + cluster_keys[address.vertex]; });
    coarse_indices_ = tabulate_array(pool_, owned_count_ + remote.size(), [&](std::size_t key) {
      return key < owned_count_ ? first_index_ + key : remote_indices[key - owned_count_];
    });
    keys_ = tabulate_array(pool_, assignment.size(),
                           [&](std::size_t vertex) { return cluster_keys[assignment[vertex]]; });
  }

  void group_members() {
    const Groups<std::uint64_t> pairs = group_by_key(
        pool_,
        tabulate_array(
            pool_, engine_.fragment().owned_count,
            [&](std::uint64_t vertex) { return std::uint64_t{keys_[vertex]} << 32 | vertex; }),
        coarse_indices_.size(), [](std::uint64_t pair) { return pair >> 32; });
    members_ = {tabulate_array(pool_, pairs.items.size(),
                               [&](std::size_t i) { return static_cast<LocalId>(pairs.items[i]); }),
                pairs.offsets.share()};
    arc_offsets_ = tabulate_array(pool_, members_.items.size() + 1, [&](std::size_t i) {
      return i < members_.items.size() ? rows_.get_degree(members_.items[i]) : 0;
    });
    engine_.edges_examined += scan_counts(pool_, arc_offsets_.span());
  }

  std::uint64_t count_member_arcs(std::size_t key) const {
    return arc_offsets_[members_.offsets[key + 1]] - arc_offsets_[members_.offsets[key]];
  }
  bool is_summed_in_pieces(std::size_t key) const {
    return key >= owned_count_ || count_member_arcs(key) > kMaxSerialArcCount;
  }

  void add_member_arcs(std::span<const LocalId> members, WeightAccumulator& accumulator,
                       WeightAccumulator::Sums& sums) const {
    gather_neighbor_keys(
        rows_, members, keys_.data(), accumulator, [](std::uint32_t) {},
        [&](std::size_t, const std::uint32_t* keys, const std::int64_t* weights,
            std::size_t count) { add_weights(sums, keys, weights, count); });
  }

  Array<CoarseArc> send_partial_rows() {
    const auto find_member = [&](std::uint64_t arc) -> std::size_t {
      return std::lower_bound(arc_offsets_.begin(), arc_offsets_.end() - 1, arc) -
             arc_offsets_.begin();
    };
    const auto emit_rows = [&](std::size_t first_arc, std::size_t last_arc,
                               ShuffleWriter<CoarseArc>& writer) {
      WeightAccumulator& accumulator = accumulators_[writer.get_thread_index()];
      const std::size_t end = find_member(last_arc);
      std::size_t first = find_member(first_arc);
      for (std::uint32_t key = first < end ? keys_[members_.items[first]] : 0; first < end; ++key) {
        const std::size_t last = std::min(end, members_.offsets[key + 1]);
        if (is_summed_in_pieces(key) && first < last) {
          auto sums =
              accumulator.open(arc_offsets_[last] - arc_offsets_[first], coarse_indices_.size());
          add_member_arcs(members_.items.span().subspan(first, last - first), accumulator, sums);
          const int rank = distribution_.find_rank(coarse_indices_[key]);
          const auto row = static_cast<LocalId>(coarse_indices_[key] - distribution_.start(rank));
          sums.drain([&](std::uint32_t neighbor, std::int64_t weight) {
            if (neighbor != key) writer.emit(rank, {coarse_indices_[neighbor], weight, row});
          });
        }
        first = last;
      }
    };
    return shuffle_items<CoarseArc>(engine_.context, arc_offsets_[members_.items.size()],
                                    kMaxSerialArcCount / 2, emit_rows);
  }

  /// Fills in the ghosts, gives `arcs` local ids, and returns each key's local id. It takes a bit
  /// for each cluster of all ranks, which is far cheaper than sorting the arcs' neighbors.
  Array<LocalId> number_ghosts(Array<CoarseArc>& arcs, Fragment& fragment) {
    if (engine_.rank_count() == 1) return {};
    const auto is_owned = [&](std::uint64_t index) { return index - first_index_ < owned_count_; };
    Bitmap is_ghost(distribution_.total());
    const auto mark_ghost = [&](std::uint64_t index) {
      if (!is_owned(index)) is_ghost.test_and_set(index);
    };
    pool_.parallel_for(coarse_indices_.size(),
                       [&](std::size_t key) { mark_ghost(coarse_indices_[key]); });
    pool_.parallel_for(arcs.size(), [&](std::size_t i) { mark_ghost(arcs[i].neighbor); });
    Array<std::uint64_t> ghost_offsets =
        tabulate_array(pool_, is_ghost.words.size(), [&](std::size_t word) {
          return static_cast<std::uint64_t>(std::popcount(is_ghost.words[word]));
        });
    fragment.ghost_addresses = Array<GhostAddress>(scan_counts(pool_, ghost_offsets.span()));
    checked_cast<LocalId>(owned_count_ + fragment.ghost_addresses.size() + 1, "clusters");
    pool_.parallel_for(ghost_offsets.size(), [&](std::size_t word) {
      std::uint64_t ghost = ghost_offsets[word];
      for_each_bit(is_ghost.words[word], 64 * word, [&](std::uint64_t index) {
        const int rank = distribution_.find_rank(index);
        fragment.ghost_addresses[ghost++] = {
            rank, static_cast<LocalId>(index - distribution_.start(rank))};
      });
    });
    const auto get_local_id = [&](std::uint64_t index) -> LocalId {
      if (is_owned(index)) return index - first_index_;
      return owned_count_ + ghost_offsets[index / 64] +
             std::popcount(is_ghost.words[index / 64] & (Bitmap::bit(index) - 1));
    };
    pool_.parallel_for(arcs.size(),
                       [&](std::size_t i) { arcs[i].neighbor = get_local_id(arcs[i].neighbor); });
    return tabulate_array(pool_, coarse_indices_.size(),
                          [&](std::size_t key) { return get_local_id(coarse_indices_[key]); });
  }

  /// Writes rows [begin, end) from arc 0 of `merged` on, and returns their arc count.
  HUBWIRE_HOT std::uint64_t merge_row_range(LocalId begin, LocalId end,
                                            const Groups<CoarseArc>& arcs, std::size_t local_count,
                                            WeightAccumulator& accumulator,
                                            WeightedRows& merged) const {
    LocalId* const neighbors = merged.neighbors.data();
    std::int64_t* const weights = merged.weights.data();
    std::uint64_t next_arc = 0;
    WeightAccumulator::Sums sums{};
    LocalId row = begin;
    const auto open_row = [&] {
      sums = accumulator.open(count_row_inputs(row, arcs), local_count);
      for (const CoarseArc& arc : arcs[row]) sums.add(arc.neighbor, arc.weight);
    };
    const auto close_row = [&] {
      merged.begins[row] = next_arc;
      sums.drain([&](std::uint32_t neighbor, std::int64_t weight) {
        neighbors[next_arc] = neighbor;
        weights[next_arc] = weight;
        next_arc += neighbor != row;
      });
      merged.ends[row] = next_arc;
      if (++row < end) open_row();
    };
    if (row < end) open_row();
    while (row < end) {
      // One gather serves a run of small clusters, whose members are consecutive.
      LocalId run_end = row;
      while (run_end < end && !is_summed_in_pieces(run_end)) ++run_end;
      const std::uint64_t first = members_.offsets[row];
      gather_neighbor_keys(
          rows_, members_.items.span().subspan(first, members_.offsets[run_end] - first),
          keys_.data(), accumulator, [](std::uint32_t) {},
          [&](std::size_t index, const std::uint32_t* keys, const std::int64_t* arc_weights,
              std::size_t count) {
            while (first + index >= members_.offsets[row + 1]) close_row();
            add_weights(sums, keys, arc_weights, count);
          });
      while (row <= run_end && row < end) close_row();
    }
    return next_arc;
  }

  std::uint64_t count_row_inputs(LocalId row, const Groups<CoarseArc>& arcs) const {
    return (is_summed_in_pieces(row) ? 0 : count_member_arcs(row)) + arcs[row].size();
  }

  WeightedRows merge_rows(const Groups<CoarseArc>& arcs, std::size_t local_count) {
    Array<std::uint64_t> input_offsets = tabulate_array(
        pool_, owned_count_ + 1,
        [&](std::size_t row) { return row < owned_count_ ? count_row_inputs(row, arcs) : 0; });
    // The input size is an upper bound, and pages that are never written cost no memory.
    const std::uint64_t max_arc_count = scan_counts(pool_, input_offsets.span());
    WeightedRows merged{Array<std::uint64_t>(owned_count_), Array<std::uint64_t>(owned_count_),
                        Array<LocalId>(max_arc_count + Csr::kPadding)};
    merged.weights = Array<std::int64_t>(merged.neighbors.size());
    std::vector<WeightedRows> buffers(pool_.size());
    std::atomic<std::uint64_t> arc_count = 0;
    for_each_row_chunk(
        pool_, input_offsets.span(), [&](LocalId begin, LocalId end, int thread_index) {
          WeightedRows& buffer = buffers[thread_index];
          const std::size_t capacity =
              std::min<std::uint64_t>(input_offsets[end] - input_offsets[begin],
                                      (end - begin) * local_count) +
              1;
          if (buffer.neighbors.size() < capacity) {
            buffer = {merged.begins.share(), merged.ends.share(), Array<LocalId>(2 * capacity),
                      Array<std::int64_t>(2 * capacity)};
          }
          const std::uint64_t count =
              merge_row_range(begin, end, arcs, local_count, accumulators_[thread_index], buffer);
          const std::uint64_t first_arc = arc_count.fetch_add(count);
          std::copy_n(buffer.neighbors.data(), count, merged.neighbors.data() + first_arc);
          std::copy_n(buffer.weights.data(), count, merged.weights.data() + first_arc);
          for (LocalId row = begin; row < end; ++row) {
            merged.begins[row] += first_arc;
            merged.ends[row] += first_arc;
          }
        });
    std::fill_n(merged.neighbors.data() + arc_count, Csr::kPadding, 0);
    merged.neighbors.truncate(arc_count + Csr::kPadding);
    merged.weights.truncate(merged.neighbors.size());
    return merged;
  }

  Engine& engine_;
  ThreadPool& pool_;
  const WeightedRows& rows_;
  std::vector<WeightAccumulator> accumulators_;
  Array<LocalId> founders_;
  LocalId owned_count_ = 0;
  BlockDistribution distribution_;
  std::uint64_t first_index_ = 0;
  /// Indexed by key.
  Array<std::uint64_t> coarse_indices_;
  /// Indexed by the finer graph's local id. They become local ids once the ghosts are numbered.
  Array<std::uint32_t> keys_;
  /// The finer graph's owned vertices by key, and the running sum of their degrees.
  Groups<LocalId> members_;
  Array<std::uint64_t> arc_offsets_;
};

}  // namespace

Array<GlobalId> ContractedGraph::project_to_finer_graph(std::span<const GlobalId> values,
                                                        RankContext& context) const {
  return graph.fragment().dictionary.distribution.gather<GlobalId>(coarse_indices.span(), values,
                                                                   context);
}

ContractedGraph contract_graph(Engine& engine, const WeightedRows& rows,
                               const VertexClustering& clustering) {
  return Contraction(engine, rows, clustering).contract(clustering);
}

}  // namespace hubwire
