#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "core/operators/filter_graph.hpp"
#include "core/operators/reduce_by_key.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"
#include "core/operators/sort_items.hpp"
#include "core/operators/vertex_array.hpp"
#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

using ::testing::ElementsAreArray;

TEST(UpdateGhosts, CopiesAllOrOnlyChangedValues) {
  for_each_test_graph([](const TestGraph&, Engine& engine) {
    const Fragment& fragment = engine.fragment();
    for (const GlobalId modulus : {1, 3, 500}) {
      VertexArray<GlobalId> values(engine, 0);
      for_each_vertex(engine, [&](LocalId v) { values[v] = fragment.global_ids[v] + 1; });
      const auto is_changed = [&](LocalId v) { return fragment.global_ids[v] % modulus == 0; };
      Frontier changed = filter_vertices(engine, is_changed);
      const Array<LocalId> updated = update_ghosts(engine, values, changed);
      std::set<LocalId> expected;
      for (LocalId ghost = fragment.owned_count; ghost < values.size(); ++ghost) {
        EXPECT_EQ(values[ghost], is_changed(ghost) ? fragment.global_ids[ghost] + 1 : 0);
        if (is_changed(ghost)) expected.insert(ghost);
      }
      EXPECT_EQ(std::set(updated.begin(), updated.end()), expected);
      update_ghosts(engine, values);
      for (LocalId v = 0; v < values.size(); ++v) EXPECT_EQ(values[v], fragment.global_ids[v] + 1);
    }
  });
}

TEST(ReduceGhosts, CompletesInDegrees) {
  for_each_test_graph([](const TestGraph& graph, Engine& engine) {
    const Fragment& fragment = engine.fragment();
    VertexArray<std::uint64_t> degrees(engine, 0);
    for (const EdgeChunk& chunk : fragment.records) {
      for (const auto edge : chunk.narrow)
        degrees[edge.target] += edge.source < fragment.owned_count;
    }
    reduce_ghosts(engine, degrees);
    std::vector<std::uint64_t> expected(graph.vertices);
    for (const TestEdge& edge : graph.edges) ++expected[edge.target];
    std::vector<GlobalId> all_vertices(graph.vertices);
    std::iota(all_vertices.begin(), all_vertices.end(), 0);
    EXPECT_TRUE(std::ranges::equal(gather_values(engine, degrees, all_vertices), expected));
    EXPECT_EQ(reduce_vertices(engine, [&](LocalId v) { return degrees[v]; }), graph.edges.size());
  });
}

TEST(Frontier, ListAndBitmapHoldTheSameVertices) {
  for_each_test_graph([](const TestGraph&, Engine& engine) {
    Frontier dense = filter_vertices(engine, [](LocalId v) { return v % 7 < 2; });
    Frontier sparse(Array<LocalId>::copy_of(dense.get_list(engine)));
    EXPECT_EQ(sparse.size(), dense.size());
    EXPECT_TRUE(std::ranges::is_sorted(dense.get_list(engine)));
    const Bitmap& bitmap = sparse.get_bitmap(engine);
    for (LocalId v = 0; v < engine.fragment().owned_count; ++v)
      EXPECT_EQ(bitmap.test(v), v % 7 < 2);
  });
}

TEST(ReduceByKey, MatchesSerialMap) {
  for_each_test_graph([](const TestGraph& graph, Engine& engine) {
    std::map<GlobalId, std::uint64_t> expected;
    for (const TestEdge& edge : graph.edges) expected[edge.target] += edge.source;
    const auto sums = reduce_by_key<GlobalId, std::uint64_t>(
        engine.context, graph.edges.size(), [&](std::size_t index, const auto& emit) {
          if (std::cmp_not_equal(index % engine.rank_count(), engine.rank())) return;
          emit(graph.edges[index].target, graph.edges[index].source);
        });
    EXPECT_EQ(reduce_ranks(engine, sums.get_entries().size()), expected.size());
    std::vector<GlobalId> keys(graph.vertices + 1);
    std::iota(keys.rbegin(), keys.rend(), 0);
    const auto values = sums.gather_values(engine.context, keys, UINT64_MAX);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      EXPECT_EQ(values[i], expected.contains(keys[i]) ? expected[keys[i]] : UINT64_MAX);
    }
  });
}

TEST(SortItems, MatchesSerialSortAndTopK) {
  for_each_test_graph([](const TestGraph& graph, Engine& engine) {
    std::vector<std::uint64_t> expected;
    std::vector<std::uint64_t> own;
    for (const TestEdge& edge : graph.edges) {
      expected.push_back(edge.target);
      if (std::cmp_equal(edge.source % engine.rank_count(), engine.rank()))
        own.push_back(edge.target);
    }
    std::ranges::sort(expected);
    const auto shard = sort_items(engine.context, Array<std::uint64_t>::copy_of(own));
    EXPECT_EQ(gather_ranks(engine, shard.span()), expected);
    expected.resize(std::min<std::size_t>(expected.size(), 5));
    EXPECT_EQ(select_top_k<std::uint64_t>(engine.context, own.size(), 5,
                                          [&](std::size_t i) { return std::optional(own[i]); }),
              expected);
  });
}

TEST(FilterGraph, KeepsExactlyTheAcceptedEdges) {
  for_each_test_graph([](const TestGraph& graph, Engine& engine) {
    const auto& ids = engine.fragment().global_ids;
    Graph filtered = filter_graph(engine, [&](LocalId source, LocalId target, double) {
      return (ids[source] + ids[target]) % 3 != 0;
    });
    std::vector<std::set<GlobalId>> expected(graph.vertices);
    for (const TestEdge& arc : graph.arcs()) {
      if ((arc.source + arc.target) % 3 != 0 && arc.source != arc.target) {
        expected[arc.source].insert(arc.target);
      }
    }
    const Csr& csr = filtered.get_csr(Direction::out, engine.context);
    for (LocalId vertex = 0; vertex < csr.row_count(); ++vertex) {
      std::set<GlobalId> neighbors;
      for (const LocalId neighbor : csr[vertex]) neighbors.insert(ids[neighbor]);
      EXPECT_EQ(neighbors, expected[ids[vertex]]);
    }
  });
}

/// Saves after every iteration, and resumes from iteration 2.
struct RecordingCheckpoints : Checkpoints {
  bool is_due() const override { return true; }
  void save(std::uint64_t step, std::vector<VertexColumn>) override { saved_steps.push_back(step); }
  std::optional<std::uint64_t> restore(std::vector<VertexColumn>) override { return 2; }

  std::vector<std::uint64_t> saved_steps;
};

TEST(RunIterations, ResumesAndSavesBetweenIterations) {
  for_each_test_graph([](const TestGraph&, Engine& engine) {
    RecordingCheckpoints checkpoints;
    engine.checkpoints = &checkpoints;
    std::vector<std::uint64_t> iterations;
    const CheckpointState state{[] { return std::vector<VertexColumn>(); }};
    run_iterations(engine, state, [&](std::uint64_t iteration) {
      EXPECT_EQ(engine.checkpoints, nullptr);
      iterations.push_back(iteration);
      return iteration < 4;
    });
    EXPECT_THAT(iterations, ElementsAreArray({2, 3, 4}));
    EXPECT_THAT(checkpoints.saved_steps, ElementsAreArray({3, 4}));
  });
}

}  // namespace
}  // namespace hubwire
