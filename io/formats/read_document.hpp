#pragma once

#include <string>

#include "io/read_graph.hpp"
#include "io/text/text_input.hpp"

namespace hubwire {

/// Reads GraphML, GEXF, GML or Pajek. These cannot be split, so rank 0's shard is the whole graph.
EdgeShard read_document_graph(TextInput& input, const std::string& format,
                              const ReadOptions& options, RankContext& context);

}  // namespace hubwire
