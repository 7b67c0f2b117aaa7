#pragma once

#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "io/read_graph.hpp"

namespace hubwire {

/// The external ids in the first column of the file at `path`, on every rank. `option_name` is for
/// error messages. Collective.
std::vector<std::string> read_listed_vertices(const std::string& path, std::string_view option_name,
                                              const ReadOptions& graph_options,
                                              RankContext& context);

/// The endpoints of the rows of the edge table at `path`, alternating, on every rank. Collective.
std::vector<std::string> read_listed_pairs(const std::string& path,
                                           const ReadOptions& graph_options, RankContext& context);

/// Looks up the sources, targets and pairs of `parameters`. In a bipartite graph a source is on the
/// source side, and a target is on the target side or else on the source side. Throws InputError
/// for an id that is not in the graph. Collective.
Sources resolve_vertex_lists(const Parameters& parameters, const Fragment& fragment,
                             RankContext& context);

}  // namespace hubwire
