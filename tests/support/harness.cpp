#include "tests/support/harness.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "algorithms/registry.hpp"
#include "job/commands/command.hpp"
#include "job/results/external_ids.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// How vertex numbers map to external ids. Each mapping preserves their order.
enum class IdStyle { dense, sparse, names };

constexpr std::uint64_t kSparseStride = 1'000'000'000'039;

std::string format_id(std::uint32_t vertex, IdStyle id_style) {
  if (id_style == IdStyle::names) return fmt::format("a long shared prefix {:07}", vertex);
  return std::to_string(id_style == IdStyle::sparse ? vertex * kSparseStride : vertex);
}

/// This rank's shard, with the edges assigned round-robin in small chunks.
EdgeShard make_edge_shard(const TestGraph& graph, IdStyle id_style, const Communicator& comm) {
  constexpr std::size_t kChunkEdgeCount = 1000;
  const std::uint64_t stride = id_style == IdStyle::sparse ? kSparseStride : 1;
  EdgeShard shard{
      .description = {.directed = graph.directed,
                      .weighted = graph.weighted,
                      .ids = {id_style == IdStyle::names ? IdType::string : IdType::integer}},
      .declared = Array<std::uint64_t>(graph.vertices)};
  for (std::uint32_t v = 0; v < graph.vertices; ++v) shard.declared[v] = v * stride;
  if (id_style == IdStyle::names) {
    shard.names =
        StringTable::collect(graph.vertices, [&](std::size_t v) { return format_id(v, id_style); });
  }
  for (std::size_t first = comm.rank() * kChunkEdgeCount; first < graph.edges.size();
       first += comm.size() * kChunkEdgeCount) {
    const std::size_t size = std::min(kChunkEdgeCount, graph.edges.size() - first);
    EdgeChunk& chunk = shard.chunks.emplace_back(EdgeChunk{
        .wide = Array<Edge<std::uint64_t>>(size), .weights = Array<double>(size * graph.weighted)});
    for (std::size_t i = 0; i < size; ++i) {
      const TestEdge& edge = graph.edges[first + i];
      chunk.wide[i] = {edge.source * stride, edge.target * stride};
      if (graph.weighted) chunk.weights[i] = edge.weight;
    }
  }
  return shard;
}

struct AgreementCase {
  TestGraph graph;
  Expectation expected;
  IdStyle id_style;
  Placement placement;
};

void expect_reference_values(const AgreementCase& test_case, const TestValues& vertices,
                             const TestValues& values) {
  ASSERT_EQ(values.size(), test_case.graph.vertices);
  for (std::size_t vertex = 0; vertex < values.size(); ++vertex) {
    ASSERT_EQ(vertices[vertex], vertex);
    const double expected = test_case.expected.values[vertex];
    if (values[vertex] == expected) continue;
    ASSERT_TRUE(std::isfinite(expected)) << "vertex " << vertex << " has " << values[vertex];
    ASSERT_NEAR(values[vertex], expected, test_case.expected.relative_error * expected)
        << "vertex " << vertex;
  }
}

LoadedGraph load_test_graph(const TestGraph& graph, IdStyle id_style, Placement placement,
                            RankContext& context) {
  PlacedFragment placed = place_graph(make_edge_shard(graph, id_style, context.comm),
                                      {.placement = placement}, context);
  return {Graph(std::move(placed.fragment)), placed.placement};
}

void expect_external_ids(const ResultRows& rows, IdStyle id_style, const Fragment& fragment,
                         RankContext& context) {
  const ResultTable table = make_result_table(rows, fragment, context);
  for (std::size_t index = 0; index < rows.columns.size(); ++index) {
    const ResultColumn& ids = table.columns[index];
    for (std::size_t row = 0; rows.columns[index].has_vertices() && row < ids.size(); ++row) {
      if (ids.is_null(row)) continue;
      EXPECT_EQ(id_style == IdStyle::names ? std::string(ids.strings[row])
                                           : std::to_string(ids.words[row]),
                format_id(rows.columns[index].words[row], id_style));
    }
  }
}

void run_agreement_case(const AlgorithmSpec& algorithm, const AgreementCase& test_case,
                        RankContext& context) {
  LoadedGraph loaded =
      load_test_graph(test_case.graph, test_case.id_style, test_case.placement, context);
  Parameters parameters = test_case.expected.parameters;
  for (const std::uint32_t source : test_case.expected.sources) {
    parameters.sources.push_back(format_id(source, test_case.id_style));
  }
  Command command({algorithm}, parameters, false);
  for (const Mode mode : {Mode::sync, Mode::async}) {
    command.mode = mode;
    const auto check_rows = [&](const ResultRows& rows) {
      expect_external_ids(rows, test_case.id_style, loaded.graph.fragment(), context);
      const std::vector<TestValues> columns = gather_columns(rows, context.comm);
      if (context.comm.rank() != 0) return;
      SCOPED_TRACE(testing::Message()
                   << test_case.graph << "; " << context.comm.size() << " ranks, placement "
                   << static_cast<int>(test_case.placement)
                   << (mode == Mode::async ? ", async" : ""));
      expect_reference_values(test_case, columns[0], columns[1]);
    };
    execute_command(loaded, command, {}, check_rows, nullptr, context);
  }
}

std::uint64_t read_environment_integer(const char* name, std::uint64_t default_value) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : default_value;
}

}  // namespace

std::vector<TestValues> gather_columns(const ResultRows& rows, Communicator& comm) {
  std::vector<TestValues> columns;
  for (const RowColumn& column : rows.columns) {
    TestValues numbers(rows.row_count());
    for (std::size_t row = 0; row < numbers.size(); ++row) numbers[row] = column.get_number(row);
    columns.push_back(all_gather<double>(comm, numbers));
  }
  return columns;
}

LoadedGraph load_test_graph(const TestGraph& graph, Placement placement, RankContext& context) {
  return load_test_graph(graph, IdStyle::dense, placement, context);
}

void expect_agreement(std::string_view algorithm, const Reference& reference) {
  std::mt19937_64 rng(read_environment_integer("HUBWIRE_TEST_SEED", 1));
  const std::vector<LaunchOptions> jobs = {
      {.ranks = 1, .threads = 3},
      {.ranks = 2, .threads = 2, .provider = "tcp", .ring_budget_bytes = 8192},
      {.ranks = 5, .threads = 1, .provider = "shm", .ring_budget_bytes = 16384}};
  for (const LaunchOptions& job : jobs) {
    std::vector<AgreementCase> test_cases;
    for (TestGraph& graph :
         make_assorted_graphs(read_environment_integer("HUBWIRE_TEST_SIZE", 600), rng)) {
      if (auto expected = reference(graph, rng)) {
        test_cases.push_back({std::move(graph), std::move(*expected),
                              static_cast<IdStyle>(rng() % 3), static_cast<Placement>(rng() % 4)});
      }
    }
    ASSERT_FALSE(test_cases.empty());
    run_job_in_threads(job, [&](RankContext& context) {
      for (const AgreementCase& test_case : test_cases)
        run_agreement_case(find_algorithm(algorithm), test_case, context);
    });
  }
}

void for_each_test_graph(const std::function<void(const TestGraph&, Engine&)>& check) {
  std::mt19937_64 rng(read_environment_integer("HUBWIRE_TEST_SEED", 1));
  std::vector<TestGraph> graphs = make_assorted_graphs(300, rng);
  // Large enough that loops over vertices take their parallel paths.
  graphs.push_back(make_graph(TestShape::sparse, 50'000, rng));
  for_each_test_graph(graphs, check);
}

void for_each_test_graph(const std::vector<TestGraph>& graphs,
                         const std::function<void(const TestGraph&, Engine&)>& check) {
  for (const LaunchOptions& job : {LaunchOptions{.ranks = 1, .threads = 4},
                                   LaunchOptions{.ranks = 3, .threads = 2, .provider = "shm"}}) {
    run_job_in_threads(job, [&](RankContext& context) {
      for (const TestGraph& graph : graphs) {
        SCOPED_TRACE(testing::Message() << graph << "; " << job.ranks << " ranks");
        LoadedGraph loaded = load_test_graph(graph, IdStyle::dense, Placement::hash, context);
        Engine engine{loaded.graph, context};
        check(graph, engine);
      }
    });
  }
}

}  // namespace hubwire
