#pragma once

#include "algorithms/algorithm.hpp"
#include "core/multi_source/source_list.hpp"

// What the centralities that average over sources have in common.

namespace hubwire {

/// `--samples`.
OptionSpec make_samples_option();

/// The `listed` sources, those that `--samples` and `--seed` draw, or else all vertices.
SourceList select_sources(const Engine& engine, const Parameters& parameters,
                          const Sources& listed);

/// The number of sources other than `vertex`.
inline double count_other_sources(const SourceList& sources, GlobalId vertex) {
  return static_cast<double>(sources.size() - (sources.contains(vertex) ? 1 : 0));
}

/// `values`, with a remark if they are estimates.
Answer make_centrality_answer(Array<double> values, const SourceList& sources,
                              const Fragment& fragment);

}  // namespace hubwire
