// Bounds on the algorithms' work and memory, and resuming from checkpoints.

#include <gtest/gtest.h>

#include "algorithms/registry.hpp"
#include "core/operators/intersect_neighbors.hpp"
#include "partition/placement.hpp"
#include "tests/support/test_graph.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// Runs `check` on each of three ranks, which hold `edges` under hash placement.
void run_on_hash_placed_graph(const std::vector<TestEdge>& edges,
                              const std::function<void(Graph&, RankContext&)>& check) {
  run_job_in_threads({.ranks = 3, .threads = 1, .provider = "shm"}, [&](RankContext& context) {
    EdgeShard shard{.description = {.directed = true}};
    if (context.comm.rank() == 0) {
      EdgeChunk& chunk = shard.chunks.emplace_back();
      chunk.wide = Array<Edge<std::uint64_t>>(edges.size());
      for (std::size_t i = 0; i < edges.size(); ++i) {
        chunk.wide[i] = {edges[i].source, edges[i].target};
      }
    }
    Graph graph(place_graph(std::move(shard), {.placement = Placement::hash}, context).fragment);
    check(graph, context);
  });
}

std::vector<TestEdge> make_edges_with_hubs() {
  std::mt19937_64 rng(1);
  return make_graph(TestShape::hubs, 500, rng).edges;
}

/// A path on which every `length` vertices are closed into a cycle. Ids ascend or descend.
std::vector<TestEdge> make_cycle_chain(std::uint32_t size, std::uint32_t length,
                                       bool is_ascending) {
  const auto get_id = [&](std::uint32_t index) { return is_ascending ? index : size - index; };
  std::vector<TestEdge> edges;
  for (std::uint32_t index = 0; index < size; ++index) {
    edges.push_back({get_id(index), get_id(index + 1)});
    if ((index + 1) % length == 0) edges.push_back({get_id(index), get_id(index + 1 - length)});
  }
  return edges;
}

/// Stops the computation at every save, and keeps it in memory.
class InterruptingCheckpoints : public Checkpoints {
 public:
  struct Stop {};

  bool is_due() const override { return true; }
  void save(std::uint64_t step, std::vector<VertexColumn> columns) override {
    step_ = step;
    saved_.clear();
    for (const auto& column : columns)
      saved_.emplace_back(column.bytes.begin(), column.bytes.end());
    throw Stop();
  }
  std::optional<std::uint64_t> restore(std::vector<VertexColumn> columns) override {
    for (std::size_t i = 0; i < saved_.size(); ++i) {
      std::copy_n(saved_[i].begin(), owned_count * columns[i].item_bytes, columns[i].bytes.begin());
    }
    return step_;
  }

  std::size_t owned_count = 0;

 private:
  std::optional<std::uint64_t> step_;
  std::vector<std::vector<std::byte>> saved_;
};

/// Expects the same values from `compute(engine)` if it is stopped and resumed at every save.
template <class Compute>
void expect_equal_after_resuming(const std::vector<TestEdge>& edges, const Compute& compute) {
  run_on_hash_placed_graph(edges, [&](Graph& graph, RankContext& context) {
    Engine uninterrupted{graph, context};
    const auto expected = compute(uninterrupted);
    InterruptingCheckpoints checkpoints;
    checkpoints.owned_count = graph.fragment().owned_count;
    for (int stop_count = 0;; ++stop_count) {
      try {
        Engine engine{graph, context, Mode::automatic, &checkpoints};
        EXPECT_TRUE(std::ranges::equal(compute(engine), expected));
        EXPECT_GT(stop_count, 1);
        return;
      } catch (const InterruptingCheckpoints::Stop&) {
        ASSERT_LT(stop_count, 500);
      }
    }
  });
}

ColumnValues compute_first_column(std::string_view name, Engine& engine) {
  const AlgorithmSpec& algorithm = find_algorithm(name);
  return std::move(algorithm.compute(engine, bind_parameters(algorithm, {}), {}).columns.front());
}

TEST(IntersectNeighbors, SmallBudgetGivesSameSumsInMoreRounds) {
  run_on_hash_placed_graph(make_edges_with_hubs(), [](Graph& graph, RankContext& context) {
    Engine default_engine{graph, context};
    Engine small_budget_engine{graph, context};
    const auto expected =
        intersect_neighbors(default_engine, IntersectionSum::by_vertex_with_multiplicity);
    EXPECT_TRUE(std::ranges::equal(
        intersect_neighbors(small_budget_engine, IntersectionSum::by_vertex_with_multiplicity, 1),
        expected));
    EXPECT_EQ(default_engine.rounds, 1);
    EXPECT_GT(small_budget_engine.rounds, 20);
  });
}

TEST(Scc, WorkOnChainsAndCyclesIsNearlyLinear) {
  constexpr std::uint32_t kSize = 1500;
  for (const std::uint32_t length : {1, 3, 500}) {
    run_on_hash_placed_graph(
        make_cycle_chain(kSize, length, length != 3), [](Graph& graph, RankContext& context) {
          Engine engine{graph, context, Mode::sync};
          compute_first_column("scc", engine);
          EXPECT_LT(all_reduce(context.comm, engine.edges_examined), 60 * kSize);
        });
  }
}

TEST(IntersectNeighbors, ResumingAtEverySaveGivesSameResult) {
  expect_equal_after_resuming(make_edges_with_hubs(), [](Engine& engine) {
    return intersect_neighbors(engine, IntersectionSum::by_vertex_with_multiplicity, 512);
  });
}

TEST(KCore, ResumingAtEverySaveGivesSameResult) {
  expect_equal_after_resuming(make_edges_with_hubs(), [](Engine& engine) {
    return std::get<Array<std::uint32_t>>(compute_first_column("kcore", engine));
  });
}

TEST(CdlpAndScc, ResumingAtEverySaveGivesSameResult) {
  for (const char* name : {"cdlp", "scc"}) {
    expect_equal_after_resuming(make_cycle_chain(200, 4, true), [=](Engine& engine) {
      return std::get<VertexLabels>(compute_first_column(name, engine)).vertices;
    });
  }
}

}  // namespace
}  // namespace hubwire
