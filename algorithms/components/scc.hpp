#pragma once

#include <cstdint>

#include "core/engine.hpp"

// The steps of `scc`. In `labels`, which is indexed by local id, kNoVertex marks the owned vertices
// that are still unlabelled. The labelled ones form whole components.

namespace hubwire {

/// Tarjan's algorithm, in linear time. The graph must have no ghosts. With `has_id_locality`, each
/// thread first contracts the components inside a range of vertices.
void label_by_tarjan(Engine& engine, Array<GlobalId>& labels, bool has_id_locality);

/// Takes a number of passes that is logarithmic in the vertex count, as quicksort does.
/// `first_pass` is the step that was saved with `labels`, if any was. Collective.
void label_by_coloring(Engine& engine, Array<GlobalId>& labels, std::uint64_t first_pass);

}  // namespace hubwire
