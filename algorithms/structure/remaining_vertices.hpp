#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "graph/views/csr.hpp"
#include "platform/array.hpp"
#include "platform/thread_pool.hpp"

namespace hubwire {

/// The owned vertices that peeling has not removed, in chunks that one thread each scans.
class RemainingVertices {
 public:
  static constexpr std::int32_t kNoDegree = std::numeric_limits<std::int32_t>::max();

  /// `degrees` and `core_numbers` are indexed by local id, and outlive this. Vertices whose degree
  /// is at most `finished_core_number` have been removed already.
  RemainingVertices(ThreadPool& pool, std::int32_t* degrees, std::span<std::uint32_t> core_numbers,
                    std::int32_t finished_core_number);

  std::size_t size() const;
  /// The minimum degree as of the last removal or recount, or kNoDegree.
  std::int32_t get_min_degree() const;
  /// The vertices whose degree is at most `max_degree`, in ascending order.
  Array<LocalId> select_up_to(std::int32_t max_degree) const;
  /// Assigns `core_number` to the vertices whose degree is no higher, and drops them.
  void remove_up_to(std::int32_t core_number);
  /// Sets each degree to the sum of `is_remaining` over the neighbors. Returns the arcs examined.
  std::uint64_t recount_degrees(const Csr& edges, const std::uint8_t* is_remaining);

 private:
  static constexpr std::size_t kChunkSize = 1 << 14;

  struct alignas(64) Chunk {
    std::size_t size = 0;
    std::int32_t min_degree = kNoDegree;
  };

  std::size_t choose_grain() const { return size() > kChunkSize ? 1 : chunks_.size() + 1; }
  template <class Work>
  void for_chunks(const Work& work);

  ThreadPool& pool_;
  std::int32_t* degrees_;
  std::uint32_t* core_numbers_;
  Array<LocalId> vertices_;
  std::vector<Chunk> chunks_;
};

}  // namespace hubwire
