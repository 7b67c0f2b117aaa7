#pragma once

#include <cstddef>
#include <limits>

#include "graph/fragment.hpp"
#include "platform/mix_hash.hpp"
#include "platform/thread_pool.hpp"

namespace hubwire {

/// Maps global ids to a fragment's local ids, including those of ghosts.
class LocalIdIndex {
 public:
  static constexpr LocalId kAbsent = std::numeric_limits<LocalId>::max();

  /// Has no vertices.
  LocalIdIndex() = default;
  LocalIdIndex(const Fragment& fragment, ThreadPool& pool);

  LocalId find(GlobalId id) const {
    if (hash_shift_ == 0) return id < slots_.size() ? slots_[id] : kAbsent;
    std::size_t slot = mix_hash(id) >> hash_shift_;
    while (slots_[slot] != kAbsent && global_ids_[slots_[slot]] != id) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slots_[slot];
  }

 private:
  Array<GlobalId> global_ids_;
  /// Indexed by global id if `hash_shift_` is 0, and otherwise a table with linear probing.
  Array<LocalId> slots_;
  int hash_shift_ = 0;
};

}  // namespace hubwire
