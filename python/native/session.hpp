#pragma once

#include <nanobind/nanobind.h>

namespace hubwire {

/// Adds InProcessRank, its results, and the functions that take Arrow streams.
void bind_session(nanobind::module_& module);

}  // namespace hubwire
