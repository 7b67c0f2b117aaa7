#pragma once

#include "transport/control/control_plane.hpp"
#include "transport/fabric/endpoint.hpp"

namespace hubwire {

/// Gives `endpoint` every rank's address, and tests the links that collectives use. Collective.
///
/// A small job connects all pairs. A larger one connects only the neighbors in the rank tree, down
/// which the address table travels, and leaves the other pairs to connect on first use; except on
/// shm, where every rank must map every file before the files are unlinked. No rank writes to a
/// peer that has not yet inserted its address, which efa requires.
void connect_ranks(Endpoint& endpoint, ControlPlane& control, const NetworkDevice& device);

}  // namespace hubwire
