#include "graph/local_id_index.hpp"

#include <atomic>
#include <bit>

#include "platform/parallel_algorithms.hpp"

namespace hubwire {

LocalIdIndex::LocalIdIndex(const Fragment& fragment, ThreadPool& pool)
    : global_ids_(fragment.global_ids.share()) {
  const std::size_t capacity = std::bit_ceil(2 * global_ids_.size() + 2);
  if (fragment.total_vertices() <= 2 * capacity) {
    slots_ = make_filled_array(pool, fragment.total_vertices(), kAbsent);
    pool.parallel_for(global_ids_.size(),
                      [&](LocalId vertex) { slots_[global_ids_[vertex]] = vertex; });
    return;
  }
  slots_ = make_filled_array(pool, capacity, kAbsent);
  hash_shift_ = std::countl_zero(capacity - 1);
  pool.parallel_for(global_ids_.size(), [&](LocalId vertex) {
    for (std::size_t slot = mix_hash(global_ids_[vertex]) >> hash_shift_;; ++slot) {
      LocalId expected = kAbsent;
      if (std::atomic_ref(slots_[slot & (capacity - 1)])
              .compare_exchange_strong(expected, vertex, std::memory_order_relaxed)) {
        return;
      }
    }
  });
}

}  // namespace hubwire
