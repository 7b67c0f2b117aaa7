#pragma once

#include <cstdint>
#include <span>

#include "core/engine.hpp"

namespace hubwire {

/// Peeling: removes the owned vertices `removed`, each of which decrements the `degrees` at the
/// endpoints of its `edges`. A vertex whose degree thereby falls to `threshold` is removed in turn.
/// Ghosts' degrees must be 0, and are 0 again afterwards. Collective.
void count_down_degrees(Engine& engine, const Csr& edges, std::int32_t threshold,
                        Array<std::int32_t>& degrees, std::span<const LocalId> removed);

/// The list lengths of `edges` for owned vertices, and 0 for ghosts.
Array<std::int32_t> tabulate_degrees(const Engine& engine, const Csr& edges);

}  // namespace hubwire
