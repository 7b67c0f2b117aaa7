#include "core/operators/edge_map.hpp"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>

#include "core/operators/reductions.hpp"
#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

/// Records a sum, a count and a maximum weight of what reaches each vertex. Its message is larger
/// than a unit of the transport.
struct RecordArcs {
  struct Message {
    std::uint64_t checksum;
    std::uint64_t arc_count;
    double max_weight;
    std::array<std::uint64_t, 7> padding;

    bool operator==(const Message&) const = default;
  };
  static constexpr Message kIdentity{};

  const GlobalId* global_ids;
  Message* received;

  Message make_message(LocalId source) const { return {global_ids[source] + 1, 1}; }
  Message traverse(const Message& sent, LocalId source, LocalId target, double weight) const {
    if (sent.arc_count == 0) return kIdentity;
    return {sent.checksum * global_ids[target] + global_ids[source], 1, weight};
  }
  static Message combine(const Message& a, const Message& b) {
    return {a.checksum + b.checksum, a.arc_count + b.arc_count,
            std::max(a.max_weight, b.max_weight)};
  }
  bool apply(LocalId target, const Message& message) const {
    EXPECT_EQ(std::exchange(received[target], message).arc_count, 0U);
    return global_ids[target] % 3 != 1;
  }
};

/// Reachability, which stops pulling at the first message.
struct MarkReached {
  using Message = bool;
  static constexpr Message kIdentity = false;

  bool* is_reached;

  static Message make_message(LocalId) { return true; }
  static Message combine(Message a, Message b) { return a || b; }
  bool is_complete(LocalId target, Message combined) const {
    return combined || is_reached[target];
  }
  bool apply(LocalId target, Message) const { return !std::exchange(is_reached[target], true); }
};

/// The minimum weight of each distinct arc, by its endpoints.
std::map<std::pair<GlobalId, GlobalId>, double> merge_test_arcs(const TestGraph& graph,
                                                                Direction direction) {
  std::map<std::pair<GlobalId, GlobalId>, double> arcs;
  const auto add_arc = [&](GlobalId source, GlobalId target, double weight) {
    double& merged = arcs.try_emplace({source, target}, weight).first->second;
    merged = std::min(merged, weight);
  };
  for (const auto& [source, target, weight] : graph.arcs()) {
    if (source == target) continue;
    if (direction != Direction::in) add_arc(source, target, weight);
    if (direction != Direction::out) add_arc(target, source, weight);
  }
  return arcs;
}

void check_edge_map_steps(const TestGraph& graph, Engine& engine, Direction direction) {
  const Fragment& fragment = engine.fragment();
  const auto arcs = merge_test_arcs(graph, direction);
  std::vector<EdgeMap<RecordArcs>> edge_maps;
  for (const auto strategy :
       {EdgeMapStrategy::automatic, EdgeMapStrategy::push, EdgeMapStrategy::pull}) {
    edge_maps.emplace_back(engine, EdgeView{direction, WeightMerge::min}, strategy);
  }
  for (const GlobalId modulus : {1, 100}) {
    std::vector<RecordArcs::Message> expected(graph.vertices);
    for (const auto& [endpoints, weight] : arcs) {
      const auto [source, target] = endpoints;
      if (source % modulus != 0) continue;
      expected[target] =
          RecordArcs::combine(expected[target], {(source + 1) * target + source, 1, weight});
    }
    for (EdgeMap<RecordArcs>& edge_map : edge_maps) {
      VertexArray<RecordArcs::Message> received(engine, {});
      Frontier frontier =
          filter_vertices(engine, [&](LocalId v) { return fragment.global_ids[v] % modulus == 0; });
      EXPECT_EQ(edge_map.advance(frontier, {fragment.global_ids.data(), received.data()}),
                graph.vertices > 0);
      std::size_t expected_size = 0;
      std::size_t mismatch_count = 0;
      for (LocalId vertex = 0; vertex < fragment.owned_count; ++vertex) {
        const GlobalId id = fragment.global_ids[vertex];
        const bool is_next = expected[id].arc_count > 0 && id % 3 != 1;
        expected_size += is_next;
        mismatch_count += received[vertex] != expected[id];
        mismatch_count += frontier.get_bitmap(engine).test(vertex) != is_next;
      }
      EXPECT_EQ(mismatch_count, 0U) << "strategy " << &edge_map - edge_maps.data();
      EXPECT_EQ(frontier.size(), expected_size);
    }
  }
}

TEST(EdgeMap, DeliversEachArcOnceByPushAndPull) {
  std::mt19937_64 rng(3);
  for_each_test_graph(make_assorted_graphs(200, rng), [](const TestGraph& graph, Engine& engine) {
    for (const Direction direction : {Direction::out, Direction::in, Direction::both}) {
      check_edge_map_steps(graph, engine, direction);
    }
  });
}

TEST(EdgeMap, DeliversEachArcOnceWithSplitHubLists) {
  TestGraph graph{.vertices = 20'000, .directed = false};
  for (std::uint32_t vertex = 2; vertex < graph.vertices; ++vertex) {
    graph.edges.push_back({0, vertex});
    if (vertex % 2 == 0) graph.edges.push_back({1, vertex});
  }
  for_each_test_graph({graph}, [](const TestGraph& hubs, Engine& engine) {
    check_edge_map_steps(hubs, engine, Direction::out);
  });
}

TEST(EdgeMap, TraversalOfPathExaminesEachArcOnce) {
  TestGraph graph{.vertices = 500};
  for (std::uint32_t vertex = 1; vertex < graph.vertices; ++vertex) {
    graph.edges.push_back({vertex - 1, vertex});
  }
  for_each_test_graph({graph}, [](const TestGraph& path, Engine& engine) {
    VertexArray<bool> is_reached(engine, false);
    const MarkReached op{is_reached.data()};
    Frontier frontier =
        filter_vertices(engine, [&](LocalId v) { return engine.fragment().global_ids[v] == 0; });
    frontier = edge_map(engine, {}, std::move(frontier), op);
    for (EdgeMap<MarkReached> steps(engine, {}); steps.advance(frontier, op);) {
    }
    EXPECT_EQ(reduce_vertices(engine, [&](LocalId v) { return std::size_t{is_reached[v]}; }),
              path.edges.size());
    EXPECT_EQ(reduce_ranks(engine, engine.edges_examined), path.edges.size());
  });
}

TEST(ArcChunks, CoverEachArcOnceInBoundedChunks) {
  constexpr std::uint64_t kCost = ArcChunks::kChunkCost;
  std::mt19937_64 rng(5);
  ThreadPool pool(2);
  for (int trial = 0; trial < 50; ++trial) {
    const std::array<std::uint64_t, 8> lengths = {0,     1,         7,         kCost - 4,
                                                  kCost, kCost + 1, 3 * kCost, rng() % (5 * kCost)};
    Csr edges{.offsets = Array<std::uint64_t>(1 + rng() % 30, 0)};
    std::vector<LocalId> vertices;
    for (LocalId row = 0; row < edges.row_count(); ++row) {
      edges.offsets[row + 1] = edges.offsets[row] + lengths[rng() % lengths.size()];
      if (trial % 2 == 0 || rng() % 2 == 0) vertices.push_back(row);
    }
    const ArcChunks chunks = trial % 2 == 0 ? ArcChunks(edges) : ArcChunks(pool, edges, vertices);
    std::vector<std::uint64_t> covered_counts(vertices.size());
    for (std::size_t index = 0; index < chunks.size(); ++index) {
      const ArcChunk chunk = chunks[index];
      std::uint64_t arc_count = 0;
      for (std::size_t list = chunk.begin; list < chunk.end; ++list) {
        covered_counts[list] += edges.degree(vertices[list]);
        arc_count += edges.degree(vertices[list]);
      }
      for (const auto& [list, first_arc, end_arc] : chunk.get_segments()) {
        EXPECT_EQ(first_arc, edges.offsets[vertices[list]] + covered_counts[list]);
        covered_counts[list] += end_arc - first_arc;
        arc_count += end_arc - first_arc;
      }
      EXPECT_LT(arc_count, 2 * kCost);
    }
    for (std::size_t list = 0; list < vertices.size(); ++list) {
      EXPECT_EQ(covered_counts[list], edges.degree(vertices[list]));
    }
  }
}

}  // namespace
}  // namespace hubwire
