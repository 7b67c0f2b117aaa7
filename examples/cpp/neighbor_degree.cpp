// An algorithm with an option and two result columns: for each vertex, how many of its neighbors
// have at least a minimum degree, and their mean degree.
//
//   neighbor_degree GRAPH MIN_DEGREE RANKS

#include <iostream>

#include "core/operators/row_chunks.hpp"
#include "core/operators/vertex_array.hpp"
#include "job/run.hpp"

namespace hubwire {
namespace {

Answer compute_neighbor_degree(Engine& engine, const Parameters& parameters, const Sources&) {
  const std::uint64_t min_degree = parameters.get_count("min-degree");
  const Csr& csr = engine.graph.get_csr(Direction::both, engine.context);
  VertexArray<std::uint64_t> degrees(engine);
  for_each_vertex(engine, [&](LocalId vertex) { degrees[vertex] = csr.degree(vertex); });
  update_ghosts(engine, degrees);

  VertexArray<double> means(engine, 0);
  VertexArray<std::uint64_t> counts(engine, 0);
  for_each_row_chunk(engine.pool(), csr.offsets.span(), [&](LocalId begin, LocalId end, int) {
    for (LocalId vertex = begin; vertex < end; ++vertex) {
      for (const LocalId neighbor : csr[vertex]) {
        if (degrees[neighbor] < min_degree) continue;
        means[vertex] += static_cast<double>(degrees[neighbor]);
        ++counts[vertex];
      }
      if (counts[vertex] > 0) means[vertex] /= static_cast<double>(counts[vertex]);
    }
  });
  return {std::move(means), std::move(counts)};
}

}  // namespace

AlgorithmSpec make_neighbor_degree_spec() {
  return {.name = "neighbor_degree",
          .compute = compute_neighbor_degree,
          .summary = "Mean degree of each vertex's neighbors",
          .options = {{.name = "min-degree",
                       .type = OptionType::count,
                       .help = "Ignore neighbors of lower degree",
                       .default_value = "1"}},
          .columns = {{"value"}, {"neighbor_count"}}};
}

}  // namespace hubwire

int main(int argc, char** argv) try {
  if (argc != 4) throw hubwire::InputError("usage: neighbor_degree GRAPH MIN_DEGREE RANKS");
  hubwire::RunOptions options;
  options.graph.read.address = argv[1];
  options.parameters.options["min-degree"] = argv[2];
  options.launch.ranks = std::stoi(argv[3]);
  options.launch.arguments = {argv + 1, argv + argc};
  run_algorithm(hubwire::make_neighbor_degree_spec(), options);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
