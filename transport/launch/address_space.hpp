#pragma once

#include <cstddef>
#include <string_view>

namespace hubwire {

/// Whether `ulimit -v` is set.
bool is_address_space_limited();

/// Whether `ulimit -v` lets this process map `bytes` more.
bool has_address_space(std::size_t bytes);

/// Throws RunError, which says that `bytes` are needed to do `action`, unless has_address_space().
void require_address_space(std::size_t bytes, std::string_view action);

}  // namespace hubwire
