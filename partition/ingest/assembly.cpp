#include "partition/ingest/assembly.hpp"

#include <algorithm>
#include <utility>

#include "partition/ingest/degrees.hpp"
#include "partition/ingest/local_id_table.hpp"
#include "partition/ingest/record_shuffle.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

struct OwnedVertex {
  GlobalId id;
  std::uint32_t degree;
  /// Local ids are assigned in ascending order of this.
  std::uint32_t sort_key;
};

/// Sends the vertices to their owners, and fills in the owned vertices' ids and degrees.
void assign_local_ids(const NumberedGraph& graph, const Owners& owners,
                      std::span<const std::uint32_t> order, Fragment& fragment,
                      RankContext& context) {
  ThreadPool& pool = context.pool;
  const GlobalId first = graph.dictionary.distribution.start(context.comm.rank());
  const auto make_vertex = [&](std::size_t i) {
    const std::uint32_t degree = saturate_degree(graph.shard_degrees[i]);
    return OwnedVertex{first + i, degree,
                       fragment.is_degree_ordered ? ~degree
                       : order.empty()            ? 0
                                                  : order[i]};
  };
  const auto store_vertices = [&](std::size_t count, const auto& get_vertex) {
    fragment.owned_count = checked_cast<LocalId>(count + 1, "vertices") - 1;
    fragment.global_ids =
        tabulate_array(pool, count, [&](std::size_t i) { return get_vertex(i).id; });
    fragment.degrees =
        tabulate_array(pool, count, [&](std::size_t i) { return get_vertex(i).degree; });
  };
  Array<OwnedVertex> vertices;
  if (context.comm.size() > 1) {
    vertices = shuffle_items<OwnedVertex>(
        context, owners.size(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<OwnedVertex>& writer) {
          for (std::size_t i = begin; i < end; ++i) writer.emit(owners[i], make_vertex(i));
        });
  } else if (fragment.is_degree_ordered || !order.empty()) {
    vertices = tabulate_array(pool, owners.size(), make_vertex);
  } else {
    return store_vertices(owners.size(), make_vertex);
  }
  radix_sort_array(pool, vertices, [](const OwnedVertex& vertex) { return vertex.sort_key; });
  store_vertices(vertices.size(), [&](std::size_t i) { return vertices[i]; });
}

/// On one rank the records stay where they are, and only their endpoints change.
void relabel_in_place(NumberedGraph& graph, bool is_reordered, Fragment& fragment,
                      ThreadPool& pool) {
  fragment.records = std::move(graph.records);
  if (!is_reordered && graph.vertices.size() == fragment.owned_count) {
    if (!graph.slot_indices.empty())
      relabel_records(fragment.records, graph.slot_indices.span(), pool);
    return;
  }
  Array<LocalId> local_ids(fragment.owned_count);
  pool.parallel_for(local_ids.size(),
                    [&](std::size_t vertex) { local_ids[fragment.global_ids[vertex]] = vertex; });
  const bool has_all_vertices = graph.vertices.size() == fragment.owned_count;
  const Array<LocalId> labels = tabulate_array(pool, graph.slot_count(), [&](std::size_t slot) {
    const std::uint32_t index = graph.get_vertex_index(slot);
    return local_ids[has_all_vertices ? index : graph.vertices[index]];
  });
  relabel_records(fragment.records, labels.span(), pool);
}

/// The position, as shuffle_records() defines it, of the vertex in each slot of the records.
Array<std::uint64_t> find_slot_positions(const NumberedGraph& graph, const Fragment& fragment,
                                         const BlockDistribution& owners, RankContext& context) {
  const BlockDistribution& distribution = graph.dictionary.distribution;
  const std::uint64_t first = owners.start(context.comm.rank());
  auto positions = tabulate_array(context.pool, fragment.owned_count,
                                  [first](std::size_t vertex) { return first + vertex; });
  positions = distribution.scatter<std::uint64_t>(fragment.owned_ids(), positions.span(), context);
  positions = distribution.gather<std::uint64_t>(graph.vertices.span(), positions.span(), context);
  if (graph.slot_indices.empty()) return positions;
  return tabulate_array(context.pool, graph.slot_indices.size(),
                        [&](std::size_t slot) { return positions[graph.slot_indices[slot]]; });
}

void distribute_records(NumberedGraph& graph, Fragment& fragment, RankContext& context) {
  const BlockDistribution owners(fragment.owned_count, context.comm);
  {
    const Array<std::uint64_t> slot_positions =
        find_slot_positions(graph, fragment, owners, context);
    graph.vertices = {};
    graph.slot_indices = {};
    fragment.records = shuffle_records(std::move(graph.records), graph.description,
                                       slot_positions.span(), owners, context);
  }
  const Array<std::uint64_t> ghosts =
      number_ghosts(fragment.records, fragment.owned_count, context.pool);
  const std::uint64_t first = owners.start(context.comm.rank());
  fragment.ghost_addresses = tabulate_array(context.pool, ghosts.size(), [&](std::size_t ghost) {
    const std::uint64_t position = (ghosts[ghost] + first) % owners.total();
    const int rank = owners.find_rank(position);
    return GhostAddress{rank, static_cast<LocalId>(position - owners.start(rank))};
  });
}

/// Appends the ghosts' values to the owned vertices' `values`.
template <class T>
void extend_to_ghosts(Array<T>& values, const Fragment& fragment, RankContext& context) {
  Array<T> extended(values.size() + fragment.ghost_addresses.size());
  copy_items<T>(context.pool, values.span(), extended.data());
  update_ghosts(context, fragment.links, extended.data());
  values = std::move(extended);
}

}  // namespace

Fragment assemble_fragment(NumberedGraph graph, const Owners& owners, RankContext& context,
                           std::span<const std::uint32_t> order) {
  context.progress.begin("placing vertices");
  const DegreeSums sums = sum_degrees(graph.shard_degrees, context);
  Fragment fragment{.description = graph.description,
                    .total_record_count = sums.endpoint_count / 2,
                    .is_degree_ordered = sums.has_hubs()};
  assign_local_ids(graph, owners, order, fragment, context);
  graph.shard_degrees = {};

  if (context.comm.size() == 1) {
    relabel_in_place(graph, fragment.is_degree_ordered || !order.empty(), fragment, context.pool);
  } else {
    distribute_records(graph, fragment, context);
  }
  fragment.links = fragment.build_halo_plan([](LocalId) { return true; }, context);
  if (context.comm.size() > 1) {
    extend_to_ghosts(fragment.global_ids, fragment, context);
    extend_to_ghosts(fragment.degrees, fragment, context);
  }
  fragment.dictionary = std::move(graph.dictionary);
  return fragment;
}

}  // namespace hubwire
