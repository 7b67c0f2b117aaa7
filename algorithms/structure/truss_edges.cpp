#include "algorithms/structure/truss_edges.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/operators/intersect_neighbors.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/error.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {
namespace {

/// Calls `visit(vertex, neighbor, edge, byte_offset)` for each arc, with the offset of its state in
/// the encoded strings.
template <class Visit>
void for_each_encoded_state(const Engine& engine, const TrussLists& lists, const Visit& visit) {
  const Csr& rows = lists.rows;
  RowRanges(rows.offsets.span()).for_each(engine.pool(), [&](LocalId begin, LocalId end, auto...) {
    std::vector<std::pair<GlobalId, std::uint64_t>> arcs;
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      arcs.clear();
      for (std::uint64_t arc = rows.offsets[vertex]; arc < rows.offsets[vertex + 1]; ++arc) {
        arcs.emplace_back(engine.fragment().global_ids[rows.neighbors[arc]], arc);
      }
      std::ranges::sort(arcs);
      for (std::size_t i = 0; i < arcs.size(); ++i) {
        visit(vertex, rows.neighbors[arcs[i].second], lists.edges[arcs[i].second],
              (rows.offsets[vertex] + i) * sizeof(TrussEdgeState));
      }
    }
  });
}

}  // namespace

TrussEdges::TrussEdges(Engine& engine) {
  const OrientedCsr& oriented = engine.graph.get_oriented_csr(engine.context);
  const LocalId owned_count = engine.fragment().owned_count;
  const Array<std::uint64_t> supports = intersect_neighbors(engine, IntersectionSum::by_arc);
  source_offsets = tabulate_offsets(engine.pool(), owned_count, [&](LocalId vertex) {
    return std::count_if(supports.data() + oriented.offsets[vertex],
                         supports.data() + oriented.offsets[vertex + 1],
                         [](std::uint64_t support) { return support > 0; });
  });
  endpoints = Array<Edge<LocalId>>(checked_cast<TrussEdgeId>(source_offsets[owned_count], "edges"));
  states = Array<TrussEdgeState>(endpoints.size());
  RowRanges(oriented.offsets.span())
      .for_each(engine.pool(), [&](LocalId begin, LocalId end, auto...) {
        std::size_t edge = source_offsets[begin];
        for (LocalId vertex = begin; vertex < end; ++vertex) {
          for (std::uint64_t arc = oriented.offsets[vertex]; arc < oriented.offsets[vertex + 1];
               ++arc) {
            if (supports[arc] == 0) continue;
            endpoints[edge] = {vertex, oriented.lists[arc]};
            states[edge++] = {static_cast<std::uint32_t>(supports[arc]), TrussStatus::remaining};
          }
        }
      });
  if (engine.rank_count() > 1) add_replicas(engine, oriented.local_ids);
}

void TrussEdges::add_replicas(const Engine& engine, const LocalIdIndex& local_ids) {
  struct Replica {
    GlobalId source;
    LocalId target;
    TrussEdgeId edge;
    std::uint32_t support;
    int rank;
  };
  const Fragment& fragment = engine.fragment();
  ThreadPool& pool = engine.pool();
  const std::size_t own_count = endpoints.size();
  const Array<Replica> replicas = shuffle_items<Replica>(
      engine.context, own_count, kArrayGrain,
      [&](TrussEdgeId begin, TrussEdgeId end, ShuffleWriter<Replica>& writer) {
        for (TrussEdgeId edge = begin; edge < end; ++edge) {
          const auto [source, target] = endpoints[edge];
          if (target < fragment.owned_count) continue;
          const GhostAddress address = fragment.ghost_addresses[target - fragment.owned_count];
          writer.emit(address.rank, {fragment.global_ids[source], address.vertex, edge,
                                     states[edge].support, engine.rank()});
        }
      });
  const auto count = checked_cast<TrussEdgeId>(own_count + replicas.size(), "edges");
  endpoints = tabulate_array(pool, count, [&](std::size_t edge) -> Edge<LocalId> {
    if (edge < own_count) return endpoints[edge];
    return {local_ids.find(replicas[edge - own_count].source), replicas[edge - own_count].target};
  });
  states = tabulate_array(pool, count, [&](std::size_t edge) -> TrussEdgeState {
    if (edge < own_count) return states[edge];
    return {replicas[edge - own_count].support, TrussStatus::remaining};
  });
  replica_ids = Array<TrussEdgeId>(count);
  using IdPair = Edge<TrussEdgeId>;
  const Array<IdPair> replies = shuffle_items<IdPair>(
      engine.context, replicas.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<IdPair>& writer) {
        for (std::size_t i = begin; i < end; ++i) {
          replica_ids[own_count + i] = replicas[i].edge;
          writer.emit(replicas[i].rank,
                      {replicas[i].edge, static_cast<TrussEdgeId>(own_count + i)});
        }
      });
  pool.parallel_for(replies.size(),
                    [&](std::size_t i) { replica_ids[replies[i].source] = replies[i].target; });
}

TrussLists TrussEdges::build_lists(const Engine& engine) const {
  ThreadPool& pool = engine.pool();
  // The edge ids pass through the CSR builder as weights.
  const EdgeChunk records{.narrow = endpoints.share(),
                          .weights = tabulate_array(pool, endpoints.size(), [](std::size_t edge) {
                            return static_cast<double>(edge);
                          })};
  CsrInput input = make_csr_input(engine.fragment());
  input.records = {&records, 1};
  input.is_directed = false;
  TrussLists lists{.rows = build_csr(input, {Direction::both, WeightMerge::min}, engine.context)};
  Csr& rows = lists.rows;
  lists.edges = tabulate_array(pool, rows.arc_count(), [&](std::size_t arc) {
    return static_cast<TrussEdgeId>(rows.weights[arc]);
  });
  rows.weights = {};
  lists.sizes = tabulate_array(pool, rows.row_count(), [&](LocalId vertex) {
    return static_cast<std::uint32_t>(rows.degree(vertex));
  });
  return lists;
}

StringTable TrussEdges::encode_states(const Engine& engine) const {
  const TrussLists lists = build_lists(engine);
  const auto get_end = [&](std::size_t vertex) -> std::uint64_t {
    return lists.rows.offsets[vertex + 1] * sizeof(TrussEdgeState);
  };
  StringTable strings{.ends = tabulate_array(engine.pool(), lists.sizes.size(), get_end),
                      .bytes = Array<char>(lists.edges.size() * sizeof(TrussEdgeState))};
  for_each_encoded_state(
      engine, lists, [&](LocalId, LocalId, TrussEdgeId edge, std::size_t offset) {
        std::memcpy(&strings.bytes[offset], &states[edge], sizeof(TrussEdgeState));
      });
  return strings;
}

void TrussEdges::decode_states(const Engine& engine, const StringTable& strings) {
  const TrussLists lists = build_lists(engine);
  if (strings.bytes.size() != lists.edges.size() * sizeof(TrussEdgeState)) {
    throw InputError("the checkpoint's edge count differs from the graph's");
  }
  for_each_encoded_state(
      engine, lists, [&](LocalId vertex, LocalId neighbor, TrussEdgeId edge, std::size_t offset) {
        if (vertex > neighbor) return;
        std::memcpy(&states[edge], &strings.bytes[offset], sizeof(TrussEdgeState));
      });
}

AnswerColumns make_truss_rows(Engine& engine, const TrussEdges& edges) {
  struct Row {
    GlobalId source;
    GlobalId target;
    std::uint64_t value;
  };
  ThreadPool& pool = engine.pool();
  const Fragment& fragment = engine.fragment();
  const OrientedCsr& oriented = engine.graph.get_oriented_csr(engine.context);
  Array<Row> rows(oriented.lists.size() - fragment.owned_count);
  RowRanges(oriented.offsets.span()).for_each(pool, [&](LocalId begin, LocalId end, auto...) {
    std::size_t row = oriented.offsets[begin] - begin;
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      std::size_t edge = edges.source_offsets[vertex];
      for (const LocalId neighbor : oriented.get_list(vertex)) {
        const bool has_triangle =
            edge < edges.source_offsets[vertex + 1] && edges.endpoints[edge].target == neighbor;
        const GlobalId a = fragment.global_ids[vertex];
        const GlobalId b = fragment.global_ids[neighbor];
        rows[row++] = {std::min(a, b), std::max(a, b),
                       2 + (has_triangle ? edges.states[edge++].support : 0)};
      }
    }
  });
  if (engine.rank_count() == 1) {
    // This is faster than the job's comparison sort, which it makes unnecessary.
    radix_sort_array(pool, rows, [count = fragment.total_vertices()](const Row& row) {
      return row.source * count + row.target;
    });
  }
  const auto get_column = [&](auto field) {
    return tabulate_array(pool, rows.size(), [&](std::size_t i) { return rows[i].*field; });
  };
  return make_columns(VertexReferences{get_column(&Row::source)},
                      VertexReferences{get_column(&Row::target)}, get_column(&Row::value));
}

}  // namespace hubwire
