// Properties of every algorithm in the registry: near-linear counters on adversarial graphs, and
// one result on graphs that are large enough for the parallel code paths.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <string>

#include "algorithms/registry.hpp"
#include "job/commands/command.hpp"
#include "platform/memory_use.hpp"
#include "tests/support/harness.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

struct Exemption {
  std::string_view algorithm;
  std::vector<std::string_view> graphs;
  std::string_view reason;
};

bool is_exempt(std::string_view algorithm, std::string_view graph) {
  static const std::vector<Exemption> kExemptions = {
      {"toposort",
       {"zigzag", "star", "lollipop", "ladder", "hubs", "mesh"},
       "needs an acyclic graph"},
      {"similarity", {"hubs"}, "only the 64 largest hubs' pairs of neighbors are pruned"},
      {"cycles", {"hubs"}, "the result is superlinear"},
  };
  return std::ranges::any_of(kExemptions, [&](const Exemption& exemption) {
    return exemption.algorithm == algorithm && std::ranges::count(exemption.graphs, graph) > 0;
  });
}

struct NamedGraph {
  std::string_view name;
  TestGraph graph;
  Placement placement = Placement::hash;
  std::uint32_t source = 0;
  std::uint32_t target = 0;
};

/// Options are set so that the problem itself is near-linear.
Command make_linear_command(const AlgorithmSpec& algorithm, const NamedGraph& input) {
  static const std::map<std::string, std::string> kOptions = {
      {"iterations", "5"}, {"samples", "2"},          {"max-length", "4"},
      {"length", "4"},     {"walks-per-vertex", "1"}, {"alpha", "0.00001"}};
  Parameters parameters;
  for (const auto& [name, value] : kOptions) {
    if (algorithm.find_option(name) != nullptr) parameters.options[name] = value;
  }
  if (algorithm.sources == Use::always) parameters.sources = {std::to_string(input.source)};
  if (algorithm.targets == Use::always) parameters.targets = {std::to_string(input.target)};
  return {{algorithm}, parameters, false};
}

void shuffle_vertex_ids(NamedGraph& input, std::mt19937_64& rng) {
  std::vector<std::uint32_t> ids(input.graph.vertices);
  std::iota(ids.begin(), ids.end(), 0);
  std::shuffle(ids.begin(), ids.end(), rng);
  for (TestEdge& edge : input.graph.edges) edge = {ids[edge.source], ids[edge.target], edge.weight};
  input.source = ids[input.source];
  input.target = ids[input.target];
}

std::vector<NamedGraph> make_adversarial_graphs(std::uint32_t size) {
  std::mt19937_64 rng(size);
  const auto sample_log_uniform = [&] {
    return std::pow(10, std::uniform_real_distribution(-6., 6.)(rng));
  };
  const auto sample_bimodal = [&] {
    return static_cast<double>(1 + rng() % 99) * (rng() % 20 < 9 ? 1e9 : 1);
  };
  std::vector<NamedGraph> inputs;
  const auto add_graph = [&](std::string_view name, bool is_directed, const auto& add_edges) {
    NamedGraph& input = inputs.emplace_back(
        NamedGraph{name, {.vertices = size, .directed = is_directed, .weighted = true}});
    input.target = size - 1;
    for (std::uint32_t v = 1; v < size; ++v) add_edges(v, input.graph.edges);
  };
  using Edges = std::vector<TestEdge>;
  add_graph("path", true, [](std::uint32_t v, Edges& edges) { edges.push_back({v - 1, v, 1}); });
  inputs.back().placement = Placement::range;
  add_graph("shuffled path", true, [&](std::uint32_t v, Edges& edges) {
    edges.push_back({v - 1, v, sample_log_uniform()});
  });
  shuffle_vertex_ids(inputs.back(), rng);
  add_graph("zigzag", false, [&](std::uint32_t v, Edges& edges) {
    const auto get_id = [&](std::uint32_t position) {
      return position / 2 + position % 2 * size / 2;
    };
    if (v != size * 3 / 4) edges.push_back({get_id(v - 1), get_id(v), 0});
  });
  inputs.back().placement = Placement::range;
  add_graph("fan", true, [](std::uint32_t v, Edges& edges) {
    edges.push_back({v - 1, v, 1});
    edges.push_back({0, v, 2.0 * v});
  });
  inputs.back().placement = Placement::range;
  add_graph("star", false, [&](std::uint32_t v, Edges& edges) {
    edges.push_back({0, v, sample_bimodal()});
  });
  shuffle_vertex_ids(inputs.back(), rng);
  add_graph("lollipop", false, [&](std::uint32_t v, Edges& edges) {
    edges.push_back({v - 1, v, sample_log_uniform()});
    for (int i = 0; i < 3 && v > size / 2; ++i) {
      edges.push_back(
          {v, size / 2 + static_cast<std::uint32_t>(rng() % (size / 2)), sample_log_uniform()});
    }
  });
  shuffle_vertex_ids(inputs.back(), rng);
  // Each rung is a cycle, and the rails lead one way.
  add_graph("ladder", true, [&](std::uint32_t v, Edges& edges) {
    edges.push_back({v ^ 1, v, sample_bimodal()});
    if (v >= 2) edges.push_back({v - 2, v, sample_bimodal()});
  });
  return inputs;
}

struct Cost {
  std::uint64_t edges_examined;
  std::uint64_t bytes_sent;
  std::uint64_t peak_byte_growth;
};

/// The ranks are threads of this process, so the memory is that of all of them.
Cost measure_cost(LoadedGraph& loaded, const Command& command, RankContext& context) {
  // Resets the peak resident size to the present one; see proc(5).
  if (context.comm.rank() == 0) std::ofstream("/proc/self/clear_refs") << "5";
  const std::uint64_t bytes_before = get_peak_resident_bytes();
  barrier(context.comm);
  const RunStats stats = execute_command(
                             loaded, command, {}, [](const ResultRows&) {}, nullptr, context)
                             .stats;
  return {stats.edges_examined, stats.bytes_sent,
          std::max(get_peak_resident_bytes(), bytes_before) - bytes_before};
}

class AdversarialGraphs : public testing::TestWithParam<int> {};

TEST_P(AdversarialGraphs, TenfoldInputCostsAtMostTwentyfold) {
  constexpr std::uint64_t kSmallSize = 300;
  const std::vector<NamedGraph> small_inputs = make_adversarial_graphs(kSmallSize);
  const std::vector<NamedGraph> large_inputs = make_adversarial_graphs(10 * kSmallSize);
  run_job_in_threads(
      {.ranks = GetParam(), .threads = 1, .provider = "shm"}, [&](RankContext& context) {
        for (std::size_t i = 0; i < small_inputs.size(); ++i) {
          const NamedGraph& small_input = small_inputs[i];
          const NamedGraph& large_input = large_inputs[i];
          LoadedGraph small_graph =
              load_test_graph(small_input.graph, small_input.placement, context);
          LoadedGraph large_graph =
              load_test_graph(large_input.graph, large_input.placement, context);
          for (const AlgorithmSpec& algorithm : get_algorithms()) {
            if (is_exempt(algorithm.name, small_input.name)) continue;
            const auto measure = [&](LoadedGraph& loaded, const NamedGraph& input) {
              Command command = make_linear_command(algorithm, input);
              // The counters of asynchronous ranks depend on timing.
              if (context.comm.size() > 1) command.mode = Mode::sync;
              return measure_cost(loaded, command, context);
            };
            const Cost small = measure(small_graph, small_input);
            const Cost large = measure(large_graph, large_input);
            if (context.comm.rank() != 0) continue;
            SCOPED_TRACE(testing::Message() << algorithm.name << " on " << small_input.name);
            // The floors keep a near-zero small cost from making a linear large one look
            // superlinear.
            EXPECT_LE(large.edges_examined, 20 * std::max(small.edges_examined, kSmallSize));
            EXPECT_LE(large.bytes_sent, 20 * std::max(small.bytes_sent, 16 * kSmallSize));
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
            EXPECT_LE(large.peak_byte_growth,
                      20 * std::max<std::uint64_t>(small.peak_byte_growth, 1 << 20));
#endif
          }
        }
      });
}

INSTANTIATE_TEST_SUITE_P(Ranks, AdversarialGraphs, testing::Values(1, 3));

/// Above the thresholds of 16,384 vertices and arcs below which loops stay on one thread.
std::vector<NamedGraph> make_large_graphs() {
  std::mt19937_64 rng(1);
  std::vector<NamedGraph> inputs = {
      {"hubs", {.vertices = 36'000, .weighted = true}},
      {"mesh", {.vertices = 40'000, .weighted = true}, Placement::range},
      {"layers", {.vertices = 40'000, .weighted = true}}};
  const auto add_edge = [&](NamedGraph& input, std::uint64_t source, std::uint64_t target) {
    if (std::max(source, target) >= input.graph.vertices) return;
    input.graph.edges.push_back({static_cast<std::uint32_t>(source),
                                 static_cast<std::uint32_t>(target),
                                 static_cast<double>(1 + rng() % 255)});
  };
  for (std::uint32_t v = 0; v < 40'000; ++v) {
    const std::uint64_t hub = rng() % 36'000;
    add_edge(inputs[0], hub >> (rng() % 12), v);
    add_edge(inputs[0], v, hub >> (rng() % 12));
    add_edge(inputs[0], v, rng() % 36'000);
    for (const std::uint32_t neighbor : {v + 1, v + 200}) {
      if (rng() % 4 != 0) add_edge(inputs[1], v, neighbor);
      if (rng() % 2 != 0) add_edge(inputs[1], neighbor, v);
      add_edge(inputs[2], v, v + 20'000 + rng() % 500);
    }
  }
  for (NamedGraph& input : inputs) input.target = input.graph.edges.back().target;
  inputs[1].source = 20'100;
  return inputs;
}

void expect_equal_columns(const std::vector<TestValues>& actual,
                          const std::vector<TestValues>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t column = 0; column < actual.size(); ++column) {
    ASSERT_EQ(actual[column].size(), expected[column].size());
    for (std::size_t row = 0; row < actual[column].size(); ++row) {
      const double a = actual[column][row];
      const double b = expected[column][row];
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      ASSERT_NEAR(a, b, 1e-9 * std::min(std::abs(a), std::abs(b)) + 1e-15)
          << "column " << column << ", row " << row;
    }
  }
}

TEST(LargeGraphs, FourThreadsGiveOneResultOnOneAndTwoRanks) {
  const std::vector<NamedGraph> inputs = make_large_graphs();
  std::map<std::pair<std::string_view, std::string_view>, std::vector<TestValues>> results;
  for (const int rank_count : {1, 2}) {
    run_job_in_threads({.ranks = rank_count, .threads = 4, .provider = "shm"}, [&](RankContext&
                                                                                       context) {
      for (const NamedGraph& input : inputs) {
        LoadedGraph loaded = load_test_graph(input.graph, input.placement, context);
        for (const AlgorithmSpec& algorithm : get_algorithms()) {
          // The acyclic graph is only for the algorithms that cannot run on the others.
          if (input.name == "layers" ? !is_exempt(algorithm.name, "mesh")
                                     : is_exempt(algorithm.name, input.name)) {
            continue;
          }
          std::vector<TestValues> columns;
          const auto append_rows = [&](const ResultRows& rows) {
            const std::vector<TestValues> batch = gather_columns(rows, context.comm);
            columns.resize(batch.size());
            for (std::size_t i = 0; i < batch.size(); ++i) {
              columns[i].insert(columns[i].end(), batch[i].begin(), batch[i].end());
            }
          };
          execute_command(loaded, make_linear_command(algorithm, input), {}, append_rows, nullptr,
                          context);
          if (context.comm.rank() != 0) continue;
          SCOPED_TRACE(testing::Message() << algorithm.name << " on " << input.name);
          const auto [first, is_new] = results.try_emplace({algorithm.name, input.name}, columns);
          if (!is_new) expect_equal_columns(columns, first->second);
        }
      }
    });
  }
}

}  // namespace
}  // namespace hubwire
