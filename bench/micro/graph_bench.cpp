// The steps from edge records to an answer, on generated graphs of each kind.
#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "algorithms/registry.hpp"
#include "job/commands/generate_file.hpp"
#include "job/load.hpp"
#include "platform/stopwatch.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// A weighted edge list of a few million edges, in a file that is removed afterwards.
struct SampleFile {
  explicit SampleFile(GraphKind kind) {
    const int scale = kind == GraphKind::grid ? 20 : 18;
    generate_file({.kind = kind, .scale = scale, .weighted = true}, path, 0);
  }
  SampleFile(const SampleFile&) = delete;
  SampleFile& operator=(const SampleFile&) = delete;
  ~SampleFile() { std::filesystem::remove(path); }

  ReadOptions get_read_options() const {
    return {.address = path, .directed = false, .weights = WeightUse::keep};
  }

  std::string path =
      std::filesystem::temp_directory_path() / fmt::format("hubwire-sample-{}.wel", getpid());
};

/// Repeats the collective `step` on all ranks. It returns the seconds of its timed section.
void repeat_step(benchmark::State& state, RankContext& context, absl::FunctionRef<double()> step) {
  if (context.comm.rank() == 0) {
    while (state.KeepRunning()) state.SetIterationTime(step());
  } else {
    for (auto remaining = state.max_iterations; remaining > 0; --remaining) step();
  }
}

/// Times `step(records, worker)` on records that have just been read.
template <class Step>
void time_on_records(benchmark::State& state, GraphKind kind, int ranks, const Step& step) {
  const SampleFile file(kind);
  run_job_in_threads({.ranks = ranks}, [&](RankContext& context) {
    repeat_step(state, context, [&] {
      EdgeShard records = read_graph(file.get_read_options(), context);
      barrier(context.comm);
      const Stopwatch stopwatch;
      step(std::move(records), context);
      return stopwatch.seconds();
    });
  });
}

void time_dictionary(benchmark::State& state, GraphKind kind) {
  time_on_records(state, kind, state.range(0), [](EdgeShard records, RankContext& context) {
    number_vertices(std::move(records), context);
  });
}

/// Includes the dictionary.
void time_placement(benchmark::State& state, GraphKind kind, Placement placement) {
  time_on_records(state, kind, 2, [&](EdgeShard records, RankContext& context) {
    place_graph(std::move(records), {.placement = placement}, context);
  });
}

using BuildView = void (*)(Graph&, RankContext&);

void time_layout(benchmark::State& state, GraphKind kind, BuildView build) {
  const SampleFile file(kind);
  run_job_in_threads({.ranks = 1}, [&](RankContext& context) {
    repeat_step(state, context, [&] {
      Graph graph = load_graph({.read = file.get_read_options()}, context).graph;
      build(graph, context);
      return graph.layout_seconds();
    });
  });
}

/// Without building the views.
void time_traversal(benchmark::State& state, GraphKind kind, const AlgorithmSpec* algorithm) {
  const SampleFile file(kind);
  run_job_in_threads({.ranks = 1}, [&](RankContext& context) {
    Graph graph = load_graph({.read = file.get_read_options()}, context).graph;
    const auto& degrees = graph.fragment().degrees;
    const LocalId max_degree_vertex = std::ranges::max_element(degrees) - degrees.begin();
    const Sources sources = algorithm->sources == Use::always
                                ? Sources{{.owned = {max_degree_vertex}, .total = 1}}
                                : Sources{};
    const Parameters parameters =
        bind_parameters(*algorithm, {.sources = {"0"}, .options = {{"iterations", "10"}}});
    const auto compute = [&] {
      Engine engine{graph, context};
      const Stopwatch stopwatch;
      algorithm->compute(engine, parameters, sources);
      state.counters["edges_examined"] = static_cast<double>(engine.edges_examined);
      return stopwatch.seconds();
    };
    compute();
    repeat_step(state, context, compute);
  });
}

void register_for_kind(std::string_view kind_name, GraphKind kind) {
  const auto register_case = [&](std::string_view name, auto function, auto... arguments) {
    const std::string full_name = fmt::format("{}/{}", name, kind_name);
    return benchmark::RegisterBenchmark(full_name.c_str(), function, kind, arguments...)
        ->UseManualTime()
        ->Iterations(5)
        ->Unit(benchmark::kMillisecond);
  };
  register_case("dictionary", time_dictionary)->ArgName("ranks")->Arg(1)->Arg(2);
  register_case("placement/hub", time_placement, Placement::hub);
  register_case("placement/hash", time_placement, Placement::hash);
  register_case("placement/range", time_placement, Placement::range);
  register_case("layout/csr", time_layout,
                [](Graph& graph, RankContext& context) { graph.get_csr(Direction::out, context); });
  register_case("layout/weight_sorted_csr", time_layout, [](Graph& graph, RankContext& context) {
    graph.get_weight_sorted_csr(Direction::out, context);
  });
  register_case("layout/tiles", time_layout,
                [](Graph& graph, RankContext& context) { graph.get_tiles(false, context); });
  for (const char* name : {"pagerank", "bfs", "sssp", "wcc"}) {
    register_case(fmt::format("traversal/{}", name), time_traversal, &find_algorithm(name));
  }
}

[[maybe_unused]] const bool kGraphStepsRegistered = [] {
  register_for_kind("kronecker", GraphKind::kronecker);
  register_for_kind("uniform", GraphKind::uniform);
  register_for_kind("grid", GraphKind::grid);
  return true;
}();

}  // namespace
}  // namespace hubwire
