#include "core/operators/intersect_neighbors.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <vector>

#include "core/operators/shuffle_lists.hpp"
#include "graph/local_id_index.hpp"
#include "platform/mix_hash.hpp"
#include "tests/support/harness.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// For each vertex, the multiplicity of the edge to each neighbor.
using MultiplicityMaps = std::vector<std::map<GlobalId, std::uint64_t>>;

MultiplicityMaps build_multiplicity_maps(const TestGraph& graph) {
  std::set<std::pair<GlobalId, GlobalId>> arcs;
  for (const TestEdge& edge : graph.edges) arcs.emplace(edge.source, edge.target);
  MultiplicityMaps maps(graph.vertices);
  for (const auto& [a, b] : arcs) {
    if (a != b) maps[a][b] = maps[b][a] = graph.directed && arcs.contains({b, a}) ? 2 : 1;
  }
  return maps;
}

/// Sums over the common neighbors of `a` and `b` the multiplicity of the edge to `b`, or 1.
std::uint64_t sum_common_neighbors(const MultiplicityMaps& maps, GlobalId a, GlobalId b,
                                   bool is_weighted) {
  std::uint64_t sum = 0;
  for (const auto& [vertex, multiplicity] : maps[b]) {
    if (maps[a].contains(vertex)) sum += is_weighted ? multiplicity : 1;
  }
  return sum;
}

TEST(IntersectNeighbors, SumsMatchSetIntersections) {
  for_each_test_graph([](const TestGraph& graph, Engine& engine) {
    const MultiplicityMaps maps = build_multiplicity_maps(graph);
    const Array<GlobalId>& ids = engine.fragment().global_ids;
    const std::size_t budget_bytes = 8 * graph.edges.size() / 5;
    const auto counts = intersect_neighbors(engine, IntersectionSum::by_vertex);
    const auto weights =
        intersect_neighbors(engine, IntersectionSum::by_vertex_with_multiplicity, budget_bytes);
    const auto arc_counts = intersect_neighbors(engine, IntersectionSum::by_arc, budget_bytes);
    const OrientedCsr& oriented = engine.graph.get_oriented_csr(engine.context);
    std::uint64_t arc_count = 0;
    for (LocalId vertex = 0; vertex < engine.fragment().owned_count; ++vertex) {
      std::uint64_t expected_count = 0;
      std::uint64_t expected_weight = 0;
      for (const auto& neighbor : maps[ids[vertex]]) {
        expected_count += sum_common_neighbors(maps, ids[vertex], neighbor.first, false);
        expected_weight += sum_common_neighbors(maps, ids[vertex], neighbor.first, true);
      }
      EXPECT_EQ(2 * counts[vertex], expected_count);
      EXPECT_EQ(2 * weights[vertex], expected_weight);
      std::uint64_t arc = oriented.offsets[vertex];
      for (const LocalId neighbor : oriented.get_list(vertex)) {
        EXPECT_EQ(arc_counts[++arc], sum_common_neighbors(maps, ids[vertex], ids[neighbor], false));
        ++arc_count;
      }
    }
    std::uint64_t degree_sum = 0;
    for (const auto& neighbors : maps) degree_sum += neighbors.size();
    EXPECT_EQ(2 * all_reduce(engine.comm(), arc_count), degree_sum);
  });
}

TEST(IntersectNeighbors, SharedSumsOfManyThreadsMatchOneThread) {
  std::mt19937_64 rng(3);
  const TestGraph graph = make_graph(TestShape::hubs, 6000, rng);
  std::vector<std::map<GlobalId, std::uint64_t>> results;
  for (const int thread_count : {1, 16}) {
    run_job_in_threads({.ranks = 1, .threads = thread_count}, [&](RankContext& context) {
      LoadedGraph loaded = load_test_graph(graph, Placement::hash, context);
      Engine engine{loaded.graph, context};
      const auto counts = intersect_neighbors(engine, IntersectionSum::by_vertex);
      auto& result = results.emplace_back();
      for (LocalId vertex = 0; vertex < counts.size(); ++vertex) {
        result[engine.fragment().global_ids[vertex]] = counts[vertex];
      }
    });
  }
  EXPECT_EQ(results[0], results[1]);
}

TEST(ShuffleLists, ListsOfEveryItemWidthArriveUnchanged) {
  run_job_in_threads({.ranks = 3, .threads = 2, .provider = "shm"}, [](RankContext& context) {
    const int rank = context.comm.rank();
    std::vector<ListMessage> messages(40);
    for (std::uint32_t i = 0; i < messages.size(); ++i) {
      messages[i] = {static_cast<int>((rank + 1 + i % 2) % 3), {i, 3 * i}};
    }
    for (int bits = 1; bits <= 56; ++bits) {
      const auto make_item = [&](int sender, std::size_t key, std::size_t i) {
        return mix_hash(1000 * key + i, sender) >> (64 - bits);
      };
      const ReceivedLists received = shuffle_lists(
          context, messages, bits, [&](std::size_t key, std::span<std::uint64_t> items) {
            for (std::size_t i = 0; i < items.size(); ++i) items[i] = make_item(rank, key, i);
          });
      EXPECT_EQ(received.size(), messages.size());
      std::vector<std::uint64_t> items;
      for (std::size_t list = 0; list < received.size(); ++list) {
        const std::uint32_t key = received.headers[list].key;
        std::vector<std::uint64_t> expected(3 * key);
        for (std::size_t i = 0; i < expected.size(); ++i) {
          expected[i] = make_item(received.find_sender(list), key, i);
        }
        received.unpack(list, items);
        EXPECT_EQ(items, expected);
      }
    }
  });
}

TEST(LocalIdIndex, FindsExactlyTheLocalVertices) {
  run_job_in_threads({.ranks = 1, .threads = 2}, [](RankContext& context) {
    // The first stride gives a direct table, and the second a hash table.
    for (const std::uint64_t stride : {2, 50}) {
      Fragment fragment;
      fragment.dictionary.distribution = BlockDistribution(500 * stride, context.comm);
      fragment.global_ids =
          tabulate_array(context.pool, 500, [=](std::size_t i) { return i * stride; });
      const LocalIdIndex index(fragment, context.pool);
      for (GlobalId id = 0; id < 500 * stride; ++id) {
        EXPECT_EQ(index.find(id), id % stride == 0 ? id / stride : LocalIdIndex::kAbsent);
      }
    }
  });
}

}  // namespace
}  // namespace hubwire
