#include "job/commands/prepare.hpp"

#include <fmt/format.h>

#include "job/input_size.hpp"
#include "job/path_conflicts.hpp"
#include "job/progress_bar.hpp"
#include "partition/prepared/prepared.hpp"

namespace hubwire {
namespace {

void build_default_views(Graph& graph, RankContext& context) {
  for (const Direction direction : {Direction::out, Direction::in, Direction::both}) {
    graph.get_csr(direction, context);
    graph.get_pull_index(direction, context);
  }
  const bool has_high_diameter =
      graph.has_high_diameter(graph.get_csr(Direction::both, context), context);
  if (has_high_diameter) graph.get_ell_adjacency(Direction::out, false, context);
  graph.get_tiles(false, context);
  if (graph.fragment().description.weighted && !has_negative_weights(graph.fragment(), context)) {
    graph.get_weight_scale(graph.get_weight_sorted_csr(Direction::out, context), context);
    graph.get_weight_sorted_csr(Direction::in, context);
    if (has_high_diameter) graph.get_ell_adjacency(Direction::out, true, context);
  }
}

void validate_prepare_paths(const PrepareOptions& options) {
  validate_prepared_destination(options.directory);
  const ReadOptions& read = options.graph.read;
  // Preparing a prepared graph in place loses nothing.
  const bool is_in_place =
      is_prepared(read.address) && is_same_file(read.address, options.directory);
  validate_output_paths(
      {{"GRAPH", is_in_place ? "" : read.address}, {"--vertices", read.vertices_file}},
      {{"DIR", options.directory}});
}

}  // namespace

void store_graph(LoadedGraph& loaded, const std::string& directory, Layouts layouts,
                 RankContext& context) {
  if (layouts == Layouts::usual) build_default_views(loaded.graph, context);
  write_prepared(loaded.graph, layouts == Layouts::usual, loaded.placement, loaded.record,
                 directory, context);
}

void prepare_graph(PrepareOptions options) {
  options.graph.read.weights = WeightUse::keep;
  options.graph.read.keep_fields = true;
  Placement& placement = options.graph.placement.placement;
  if (placement == Placement::automatic) placement = Placement::hub;
  run_job(adapt_launch_to_input(options.launch, options.graph), [&](RankContext& context) {
    if (context.comm.rank() == 0) validate_prepare_paths(options);
    const bool is_verbose = context.comm.rank() == 0 && !options.quiet;
    ProgressBar bar(context.progress, is_verbose);
    LoadedGraph loaded = load_graph(options.graph, context);
    store_graph(loaded, options.directory, Layouts::usual, context);
    const std::string summary = describe_assumptions(loaded.graph, context);
    bar.stop();
    if (is_verbose) fmt::print(stderr, "hubwire: {}\n", summary);
  });
}

}  // namespace hubwire
