// Communities of high modularity, by the Louvain and Leiden methods.
//
// Both move vertices between communities, contract the graph and repeat on the coarse graph
// until that no longer shrinks. They then move vertices again on each level on the way back
// (multilevel refinement). Leiden contracts connected subcommunities instead of communities, so
// that parts of a community can still leave it on a coarser level.

#include <fmt/format.h>

#include <deque>

#include "algorithms/community/integer_weights.hpp"
#include "algorithms/community/local_moving.hpp"
#include "algorithms/registry.hpp"
#include "core/operators/contract_graph.hpp"
#include "core/operators/filter_graph.hpp"
#include "core/operators/reduce_by_key.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"

namespace hubwire {
namespace {

class CommunityHierarchy {
 public:
  CommunityHierarchy(const CommunityLevel& finest, bool is_leiden) : is_leiden_(is_leiden) {
    levels_.push_back(finest);
  }

  /// Processes one level, and returns whether there are more.
  bool advance() {
    // The finest level's sweeps cost the most, and what they leave is gained on later levels.
    const double tolerance = is_coarsening_ && levels_.size() == 1 ? 1e-2 : 1e-3;
    {
      const CommunityLevel& level = levels_.back();
      VertexClustering communities(level.engine, level.volumes, level.seed);
      if (labels_) communities.assign_labels(labels_->span());
      move_vertices_locally(level, communities, tolerance);
      if (is_coarsening_ && contract_level(communities)) return true;
      is_coarsening_ = false;
      labels_ = communities.get_labels();
    }
    if (graphs_.empty()) return false;
    Engine& finest = levels_.front().engine;
    labels_ = graphs_.back().project_to_finer_graph(labels_->span(), finest.context);
    finest.rounds += engines_.back().rounds;
    finest.edges_examined += engines_.back().edges_examined;
    levels_.pop_back();
    engines_.pop_back();
    graphs_.pop_back();
    return true;
  }

  /// Indexed by owned vertex.
  const Array<GlobalId>& get_labels() const { return *labels_; }

 private:
  /// Returns false if the graph does not shrink.
  bool contract_level(const VertexClustering& communities) {
    const CommunityLevel& level = levels_.back();
    Engine& engine = level.engine;
    std::optional<VertexClustering> subcommunities;
    if (is_leiden_) {
      subcommunities.emplace(engine, level.volumes, level.seed, &communities);
      refine_communities(level, *subcommunities);
    }
    ContractedGraph coarse =
        contract_graph(engine, level.rows, is_leiden_ ? *subcommunities : communities);
    if (coarse.graph.fragment().total_vertices() == engine.fragment().total_vertices())
      return false;
    labels_.reset();
    if (is_leiden_) {
      labels_ = tabulate_array(engine.pool(), coarse.founders.size(), [&](std::size_t vertex) {
        return communities.get_founder(communities.get_assignment()[coarse.founders[vertex]]).id;
      });
    }
    ContractedGraph& graph = graphs_.emplace_back(std::move(coarse));
    levels_.push_back({engines_.emplace_back(Engine{graph.graph, engine.context}), graph.rows,
                       graph.vertex_weights, level.total_volume, level.resolution,
                       mix_hash(level.seed, 1)});
    return true;
  }

  /// From the finest on. The others refer to `graphs_` and `engines_`.
  std::deque<CommunityLevel> levels_;
  std::deque<ContractedGraph> graphs_;
  std::deque<Engine> engines_;
  /// The communities of the last level's owned vertices.
  std::optional<Array<GlobalId>> labels_;
  bool is_leiden_;
  bool is_coarsening_ = true;
};

/// Relabels each community, or with `should_split` each of its connected components, by its
/// smallest id.
Array<GlobalId> label_by_smallest_id(Engine& engine, const Array<GlobalId>& labels,
                                     bool should_split) {
  const Fragment& fragment = engine.fragment();
  if (!should_split) {
    return reduce_by_key<GlobalId, GlobalId>(
               engine.context, labels.size(),
               [&](std::size_t v, const auto& emit) { emit(labels[v], fragment.global_ids[v]); },
               Minimum())
        .gather_values(engine.context, labels.span());
  }
  VertexArray<GlobalId> local_labels(engine);
  for_each_vertex(engine, [&](LocalId vertex) { local_labels[vertex] = labels[vertex]; });
  update_ghosts(engine, local_labels);
  Graph internal_edges = filter_graph(engine, [&](LocalId source, LocalId target, double) {
    return local_labels[source] == local_labels[target];
  });
  Engine internal{internal_edges, engine.context};
  Answer components = find_algorithm("wcc").compute(internal, {}, {});
  engine.edges_examined += internal.edges_examined;
  return std::get<VertexLabels>(std::move(components.columns.front())).vertices;
}

template <bool kIsLeiden>
Answer find_communities(Engine& engine, const Parameters& parameters, const Sources&) {
  const IntegerWeightedGraph graph = make_integer_weighted_graph(engine);
  const CommunityLevel level{engine,
                             graph.rows,
                             graph.volumes,
                             std::max(static_cast<double>(graph.total_volume), 1.0),
                             parameters.get_real("resolution"),
                             parameters.get_count("seed")};
  CommunityHierarchy hierarchy(level, kIsLeiden);
  run_iterations(engine, {}, [&](std::uint64_t) { return hierarchy.advance(); });
  // A move on the way back can disconnect a community, and splitting one never lowers modularity.
  Array<GlobalId> labels = label_by_smallest_id(engine, hierarchy.get_labels(), kIsLeiden);
  VertexClustering communities(engine, graph.volumes, 0);
  communities.assign_labels(labels.span().first(engine.fragment().owned_count));
  Answer answer(VertexLabels{std::move(labels)});
  answer.scalars["modularity"] =
      graph.total_volume == 0 ? 0 : compute_modularity(level, communities);
  answer.remark = fmt::format("modularity {:.4f}", answer.scalars["modularity"]);
  return answer;
}

AlgorithmSpec make_modularity_spec(std::string_view name, decltype(AlgorithmSpec::compute) compute,
                                   std::string_view summary) {
  return {.name = name,
          .compute = compute,
          .weights = Use::always,
          .summary = summary,
          .options = {{.name = "resolution",
                       .type = OptionType::real,
                       .help = "Modularity's resolution; above 1 gives smaller communities",
                       .default_value = "1"},
                      make_seed_option()},
          .expected_rounds = 20};
}

}  // namespace

AlgorithmSpec make_louvain_spec() {
  return make_modularity_spec("louvain", find_communities<false>, "Communities of high modularity");
}

AlgorithmSpec make_leiden_spec() {
  return make_modularity_spec("leiden", find_communities<true>,
                              "Connected communities of high modularity");
}

}  // namespace hubwire
