#pragma once

#include <nanobind/nanobind.h>

namespace hubwire {

/// Adds read_adjacency(), which converts NetworkX's nested dicts to edge arrays.
void bind_adjacency(nanobind::module_& module);

}  // namespace hubwire
