#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "job/commands/command.hpp"
#include "partition/placement.hpp"
#include "tests/support/test_graph.hpp"

namespace hubwire {

/// A value for each vertex. Labels are vertex numbers, and an unreachable vertex has infinity.
using TestValues = std::vector<double>;

/// An algorithm's parameters, and the result of a serial reference implementation.
struct Expectation {
  Parameters parameters;
  /// Vertex numbers, which the harness turns into the graph's ids.
  std::vector<std::uint32_t> sources;
  TestValues values;
  double relative_error = 0;
};

/// Returns nullopt if the algorithm cannot run on that graph.
using Reference = std::function<std::optional<Expectation>(const TestGraph&, std::mt19937_64&)>;

/// Runs the algorithm on assorted graphs, over several rank and thread counts, providers, kinds of
/// id, placements and both modes, with rings small enough to wrap. HUBWIRE_TEST_SEED picks other
/// graphs, and HUBWIRE_TEST_SIZE larger ones.
void expect_agreement(std::string_view algorithm, const Reference& reference);

/// Global ids are the vertex numbers. Collective.
LoadedGraph load_test_graph(const TestGraph& graph, Placement placement, RankContext& context);

/// All ranks' rows, column by column, on every rank. Collective.
std::vector<TestValues> gather_columns(const ResultRows& rows, Communicator& comm);

/// Calls `check` on every rank of a one-rank and a three-rank job, for seeded graphs of every
/// shape. Global ids are the vertex numbers.
void for_each_test_graph(const std::function<void(const TestGraph&, Engine&)>& check);
/// The same for `graphs`.
void for_each_test_graph(const std::vector<TestGraph>& graphs,
                         const std::function<void(const TestGraph&, Engine&)>& check);

}  // namespace hubwire
