// PageRank. A random walk follows an out-edge with probability `damping`. Otherwise, and from a
// dangling vertex, it teleports to a random source, or to any vertex if there are no sources.

#include "algorithms/algorithm.hpp"
#include "algorithms/centrality/stop_condition.hpp"
#include "core/diffusion.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {
namespace {

template <class GetTeleportProbability>
struct RandomSurfer {
  double damping;
  double initial_rank;
  GetTeleportProbability get_teleport_probability;
  const StopCondition* stop;

  double initial(LocalId) const { return initial_rank; }

  double apply(std::size_t vertex, double received, double dangling_mass) const {
    const double teleporting_mass = 1 - damping + damping * dangling_mass;
    return damping * received + teleporting_mass * get_teleport_probability(vertex);
  }

  bool finished(std::uint64_t rounds, double change) const { return stop->is_met(rounds, change); }

  /// A fixed count means plain power iterations.
  double get_contraction_factor() const { return stop->has_fixed_count() ? 1 : damping; }
};

/// An accelerated solver's error, though within the tolerance, can make a tiny rank negative.
void clamp_negative_ranks(const Engine& engine, Array<double>& ranks) {
  const double deficit =
      reduce_vertices(engine, [&](std::size_t v) { return std::min(ranks[v], 0.0); });
  if (deficit == 0) return;
  for_each_vertex(engine,
                  [&](std::size_t v) { ranks[v] = std::max(ranks[v], 0.0) / (1 - deficit); });
}

Answer compute_pagerank(Engine& engine, const Parameters& parameters, const Sources& sources) {
  const StopCondition stop(parameters, "PageRank");
  const double uniform = 1.0 / std::max<std::uint64_t>(engine.fragment().total_vertices(), 1);
  const auto compute_ranks = [&]<class Teleport>(Teleport get_teleport_probability) -> Answer {
    const RandomSurfer<Teleport> program{parameters.get_real("damping"), uniform,
                                         get_teleport_probability, &stop};
    Array<double> ranks = diffuse(engine, program, parameters.weighted);
    if (!stop.has_fixed_count()) clamp_negative_ranks(engine, ranks);
    return ranks;
  };
  if (sources.total == 0) return compute_ranks([uniform](std::size_t) { return uniform; });
  VertexArray<double> probabilities(engine, 0);
  for (const LocalId source : sources.owned) probabilities[source] = 1.0 / sources.total;
  return compute_ranks([data = probabilities.data()](std::size_t vertex) { return data[vertex]; });
}

}  // namespace

AlgorithmSpec make_pagerank_spec() {
  return {.name = "pagerank",
          .compute = compute_pagerank,
          .sources = Use::if_given,
          .weights = Use::if_named,
          .summary = "PageRank, personalised if there are sources",
          .options = add_stop_options({make_damping_option()}, "1e-6"),
          .expected_rounds = 30,
          .uses_mirrors = true};
}

}  // namespace hubwire
