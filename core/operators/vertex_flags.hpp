#pragma once

#include <atomic>
#include <cstdint>

#include "core/engine.hpp"

namespace hubwire {

/// Sets a flag that other threads may set too. Reading first keeps a hub's cache line shared.
inline void set_flag(std::uint8_t& flag) {
  const std::atomic_ref shared(flag);
  if (shared.load(std::memory_order_relaxed) == 0) shared.store(1, std::memory_order_relaxed);
}

/// Sets the flag of each owned vertex of which a ghost's flag is set. Sends a bit for each ghost.
/// `flags` is indexed by local id. Collective.
void reduce_ghost_flags(const Engine& engine, Array<std::uint8_t>& flags);

}  // namespace hubwire
