#pragma once

#include <cstdint>

namespace hubwire {

/// This process's peak resident set size.
std::uint64_t get_peak_resident_bytes();

}  // namespace hubwire
