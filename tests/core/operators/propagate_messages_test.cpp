#include "core/operators/propagate_messages.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/flood.hpp"
#include "core/operators/filter_arcs.hpp"
#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

/// Idempotent but not monotone in the weight, so every parallel edge counts.
struct MaxWeightResidue {
  using State = std::uint32_t;
  static constexpr Traits kTraits{.weighted = true, .idempotent = true};
  static constexpr State kNothing = 0;

  static State along(State state, double weight) {
    return std::min(state, static_cast<State>(std::fmod(weight * 37, 1000)));
  }
  static State combine(State a, State b) { return std::max(a, b); }
  static std::uint64_t priority(State state) { return 1000 - state; }
};

/// Every vertex sends 1 exactly once, when it gets its first message.
struct MessageCount {
  using State = std::uint32_t;
  static constexpr Traits kTraits{};
  static constexpr State kNothing = 0;

  static State along(State, double) { return 1; }
  static State combine(State a, State b) { return a + b; }
  static bool wakes(State before, State) { return before == 0; }
};

struct MaximumLabel {
  using State = std::uint64_t;
  static constexpr Traits kTraits{.follows = Direction::both, .idempotent = true, .floods = true};
  static constexpr State kNothing = 0;

  static State along(State label, double) { return label; }
  static State combine(State a, State b) { return std::max(a, b); }
};

bool is_propagation_seed(GlobalId vertex) { return vertex % 3 == 0; }

/// A serial worklist. Parallel edges count once unless the program is weighted.
template <class Program>
std::vector<std::uint32_t> propagate_serially(const TestGraph& graph, std::uint32_t start) {
  std::vector<std::multimap<std::uint32_t, double>> out(graph.vertices);
  for (const TestEdge& arc : graph.arcs()) {
    const bool is_duplicate = !Program::kTraits.weighted && out[arc.source].contains(arc.target);
    if (arc.source != arc.target && !is_duplicate) out[arc.source].emplace(arc.target, arc.weight);
  }
  std::vector<std::uint32_t> states(graph.vertices);
  std::vector<std::uint32_t> active;
  for (std::uint32_t vertex = 0; vertex < graph.vertices; ++vertex) {
    if (is_propagation_seed(vertex)) states[active.emplace_back(vertex)] = start;
  }
  for (std::size_t i = 0; i < active.size(); ++i) {
    for (const auto& [target, weight] : out[active[i]]) {
      const std::uint32_t before = states[target];
      states[target] = Program::combine(before, Program::along(states[active[i]], weight));
      if (Program::kTraits.idempotent ? states[target] != before : before == 0)
        active.push_back(target);
    }
  }
  return states;
}

template <class Program>
void expect_serial_states(std::uint32_t start) {
  for_each_test_graph([&](const TestGraph& graph, Engine& engine) {
    const std::vector<std::uint32_t> expected = propagate_serially<Program>(graph, start);
    const std::span<const GlobalId> ids = engine.fragment().owned_ids();
    for (const Mode mode : {Mode::sync, Mode::async}) {
      engine.mode = mode;
      Array<std::uint32_t> states = blank_states<Program>(engine);
      std::vector<LocalId> active;
      for (LocalId vertex = 0; vertex < ids.size(); ++vertex) {
        if (is_propagation_seed(ids[vertex])) states[active.emplace_back(vertex)] = start;
      }
      Propagation<Program>(engine, states).run({}, active);
      std::size_t mismatch_count = 0;
      for (LocalId v = 0; v < ids.size(); ++v) mismatch_count += states[v] != expected[ids[v]];
      EXPECT_EQ(mismatch_count, 0U) << (mode == Mode::async ? "async" : "sync");
    }
  });
}

TEST(PropagateMessages, IdempotentProgramReachesSerialFixpointOverAllParallelEdges) {
  expect_serial_states<MaxWeightResidue>(1000);
}

TEST(PropagateMessages, NonIdempotentProgramGetsEachMessageExactlyOnce) {
  expect_serial_states<MessageCount>(1);
}

TEST(Flood, EachVertexGetsItsComponentsCombinedState) {
  for_each_test_graph([](const TestGraph& graph, Engine& engine) {
    std::vector<std::uint32_t> parents(graph.vertices);
    std::iota(parents.begin(), parents.end(), 0);
    const auto find_maximum = [&](std::uint32_t vertex) {
      while (parents[vertex] != vertex) vertex = parents[vertex] = parents[parents[vertex]];
      return vertex;
    };
    for (const TestEdge& edge : graph.edges) {
      const auto [lower, higher] =
          std::minmax({find_maximum(edge.source), find_maximum(edge.target)});
      parents[lower] = higher;
    }
    const std::span<const GlobalId> ids = engine.fragment().owned_ids();
    // On the edge records, with a search for the giant component, and by union-find on a CSR.
    for (const Mode mode : {Mode::automatic, Mode::sync, Mode::async}) {
      engine.mode = mode;
      engine.graph.begin_computation(mode == Mode::automatic, engine.context);
      const auto labels = flood(engine, MaximumLabel{}, [&](LocalId v) { return ids[v] + 1; });
      EXPECT_EQ(engine.graph.has_csr({Direction::both}), mode != Mode::automatic);
      std::size_t mismatch_count = 0;
      for (LocalId v = 0; v < ids.size(); ++v)
        mismatch_count += labels[v] != find_maximum(ids[v]) + 1;
      EXPECT_EQ(mismatch_count, 0U) << "mode " << static_cast<int>(mode);
    }
  });
}

TEST(FilterArcs, KeepsSelectedArcsInOrder) {
  for_each_test_graph([](const TestGraph&, Engine& engine) {
    const Csr& edges = engine.graph.get_csr(Direction::out, engine.context);
    const auto keep_arc = [](LocalId row, LocalId neighbor) { return (row + neighbor) % 3 != 0; };
    const Csr kept = filter_arcs(
        edges, engine.pool(), [](LocalId row) { return row % 5 != 0; }, keep_arc);
    ASSERT_EQ(kept.row_count(), edges.row_count());
    for (LocalId row = 0; row < edges.row_count(); ++row) {
      std::vector<LocalId> expected(edges[row].begin(), edges[row].end());
      std::erase_if(expected,
                    [&](LocalId neighbor) { return row % 5 == 0 || !keep_arc(row, neighbor); });
      ASSERT_TRUE(std::ranges::equal(kept[row], expected)) << "row " << row;
    }
  });
}

}  // namespace
}  // namespace hubwire
