// An algorithm of your own: for each vertex, the most that one path from the source can carry when
// each edge's weight is its capacity.
//
//   widest_path GRAPH SOURCE RANKS

#include <algorithm>
#include <iostream>
#include <limits>

#include "core/propagation.hpp"
#include "job/run.hpp"

namespace {

struct Width {
  using State = double;
  static constexpr hubwire::Traits kTraits{.weighted = true, .idempotent = true};
  static constexpr State kNothing = 0;

  static State along(State width, double capacity) { return std::min(width, capacity); }
  static State combine(State a, State b) { return std::max(a, b); }
};

hubwire::Answer widest_path(hubwire::Engine& engine, const hubwire::Parameters&,
                            const hubwire::Sources& sources) {
  return {propagate_from(engine, Width{}, sources.owned, std::numeric_limits<double>::infinity())};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw hubwire::InputError("usage: widest_path GRAPH SOURCE RANKS");
  hubwire::RunOptions options;
  options.graph.read.address = argv[1];
  options.parameters.sources = {argv[2]};
  options.launch.ranks = std::stoi(argv[3]);
  options.launch.arguments = {argv + 1, argv + argc};
  run_algorithm({.name = "widest_path",
                 .compute = widest_path,
                 .sources = hubwire::Use::always,
                 .weights = hubwire::Use::always},
                options);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
