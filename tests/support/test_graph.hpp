#pragma once

#include <cstdint>
#include <ostream>
#include <random>
#include <vector>

namespace hubwire {

struct TestEdge {
  std::uint32_t source;
  std::uint32_t target;
  double weight = 1;
};

/// A graph on the vertices 0 to `vertices` - 1, which may have duplicate edges and self-loops.
struct TestGraph {
  std::uint32_t vertices = 0;
  std::vector<TestEdge> edges;
  bool directed = true;
  bool weighted = false;

  /// The edges, and in an undirected graph their reverses.
  std::vector<TestEdge> arcs() const;
};

std::ostream& operator<<(std::ostream& out, const TestGraph& graph);

enum class TestShape { empty, edgeless, star, path, sparse, dense, hubs, grid, components };

/// About `size` vertices. The direction and the weights are random too.
TestGraph make_graph(TestShape shape, std::uint32_t size, std::mt19937_64& rng);

/// Every shape, both with fewer vertices than there may be ranks and with up to `size`.
std::vector<TestGraph> make_assorted_graphs(std::uint32_t size, std::mt19937_64& rng);

using TestNeighborLists = std::vector<std::vector<std::uint32_t>>;

/// Each list is ascending, without duplicates or self-loops.
TestNeighborLists make_test_neighbor_lists(const TestGraph& graph, bool has_out_edges,
                                           bool has_in_edges);

/// One or two random vertices, which may be equal. `graph` must have a vertex.
std::vector<std::uint32_t> sample_test_sources(const TestGraph& graph, std::mt19937_64& rng);

}  // namespace hubwire
