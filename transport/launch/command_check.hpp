#pragma once

#include "transport/control/control_plane.hpp"

namespace hubwire {

/// A launcher also starts independent tasks, which must not be merged into one job. Throws
/// InputError on rank 0 unless all ranks have the same program name, arguments and working
/// directory. Collective.
void validate_same_command(ControlPlane& control);

}  // namespace hubwire
