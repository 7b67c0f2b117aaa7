#include "tests/support/test_graph.hpp"

#include <algorithm>
#include <cmath>

namespace hubwire {
namespace {

void add_edges(TestGraph& graph, TestShape shape, std::mt19937_64& rng) {
  const std::uint32_t size = graph.vertices;
  const auto sample_uniform = [&] { return static_cast<std::uint32_t>(rng() % size); };
  const auto sample_skewed = [&] {
    return static_cast<std::uint32_t>(sample_uniform() >> (rng() % 12));
  };
  const auto side = static_cast<std::uint32_t>(std::sqrt(size));
  const auto add_edge = [&](std::uint32_t source, std::uint32_t target) {
    graph.edges.push_back({source, target % size});
  };
  for (std::uint32_t vertex = 0; vertex < size; ++vertex) {
    switch (shape) {
      case TestShape::empty:
      case TestShape::edgeless:
        break;
      case TestShape::star:
        add_edge(size / 2, vertex);
        break;
      case TestShape::path:
        if (vertex > 0) add_edge(vertex - 1, vertex);
        break;
      case TestShape::sparse:
        add_edge(sample_uniform(), sample_uniform());
        break;
      case TestShape::dense:
        for (int i = 0; i < 12; ++i) add_edge(sample_uniform(), sample_uniform());
        break;
      case TestShape::hubs:
        for (int i = 0; i < 12; ++i)
          add_edge(size - 1 - sample_skewed(), size - 1 - sample_skewed());
        break;
      case TestShape::grid:
        if (rng() % 5 != 0) add_edge(vertex, vertex + 1);
        if (rng() % 5 != 0) add_edge(vertex, vertex + side);
        break;
      case TestShape::components:
        for (int i = 0; i < 2; ++i) add_edge(vertex, vertex % 7 + sample_uniform() / 7 * 7);
        break;
    }
  }
}

double sample_weight(int kind, std::mt19937_64& rng) {
  const double fraction = std::uniform_real_distribution<>()(rng);
  if (kind == 0) return static_cast<double>(1 + rng() % 255);
  if (kind == 1) return rng() % 4 == 0 ? 0 : fraction;
  return std::pow(10, 40 * fraction - 20);
}

}  // namespace

std::vector<TestEdge> TestGraph::arcs() const {
  std::vector<TestEdge> all_arcs = edges;
  for (const TestEdge& edge : edges) {
    if (!directed && edge.source != edge.target) {
      all_arcs.push_back({edge.target, edge.source, edge.weight});
    }
  }
  return all_arcs;
}

std::ostream& operator<<(std::ostream& out, const TestGraph& graph) {
  return out << graph.vertices << " vertices, " << graph.edges.size() << " edges"
             << (graph.directed ? ", directed" : "") << (graph.weighted ? ", weighted" : "");
}

TestGraph make_graph(TestShape shape, std::uint32_t size, std::mt19937_64& rng) {
  TestGraph graph{.vertices = shape == TestShape::empty ? 0 : size,
                  .directed = rng() % 2 == 0,
                  .weighted = rng() % 4 != 0};
  add_edges(graph, shape, rng);
  const int kind = static_cast<int>(rng() % 3);
  for (TestEdge& edge : graph.edges) edge.weight = graph.weighted ? sample_weight(kind, rng) : 1;
  return graph;
}

std::vector<TestGraph> make_assorted_graphs(std::uint32_t size, std::mt19937_64& rng) {
  std::vector<TestGraph> graphs;
  for (int shape = 0; shape <= static_cast<int>(TestShape::components); ++shape) {
    graphs.push_back(make_graph(static_cast<TestShape>(shape), 1 + rng() % 3, rng));
    graphs.push_back(make_graph(static_cast<TestShape>(shape), size - rng() % (size / 2), rng));
  }
  return graphs;
}

TestNeighborLists make_test_neighbor_lists(const TestGraph& graph, bool has_out_edges,
                                           bool has_in_edges) {
  TestNeighborLists lists(graph.vertices);
  for (const TestEdge& arc : graph.arcs()) {
    if (arc.source == arc.target) continue;
    if (has_out_edges) lists[arc.source].push_back(arc.target);
    if (has_in_edges) lists[arc.target].push_back(arc.source);
  }
  for (auto& list : lists) {
    std::sort(list.begin(), list.end());
    list.erase(std::unique(list.begin(), list.end()), list.end());
  }
  return lists;
}

std::vector<std::uint32_t> sample_test_sources(const TestGraph& graph, std::mt19937_64& rng) {
  std::vector<std::uint32_t> sources(1 + rng() % 2);
  for (std::uint32_t& source : sources) source = rng() % graph.vertices;
  return sources;
}

}  // namespace hubwire
