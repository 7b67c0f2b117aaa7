#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "graph/views/csr.hpp"
#include "platform/array.hpp"

namespace hubwire {

/// The owned vertices' neighbor lists. Unlike in a Csr, they may be stored in any order.
struct WeightedRows {
  /// Row v is arcs [begins[v], ends[v]).
  Array<std::uint64_t> begins;
  Array<std::uint64_t> ends;
  /// Csr::kPadding readable items follow every row.
  Array<LocalId> neighbors;
  /// Parallel to `neighbors`, or empty if every weight is 1. Integers, so that sums do not depend
  /// on their order.
  Array<std::int64_t> weights;

  /// Shares the lists of `csr`, without its weights.
  static WeightedRows share_lists(const Csr& csr) {
    const auto offsets = std::make_shared<Array<std::uint64_t>>(csr.offsets.share());
    return {{offsets->span().first(csr.row_count()), offsets},
            {offsets->span().last(csr.row_count()), offsets},
            csr.neighbors.share()};
  }

  std::uint64_t get_degree(LocalId vertex) const { return ends[vertex] - begins[vertex]; }
  std::span<const LocalId> operator[](LocalId vertex) const {
    return {neighbors.data() + begins[vertex], get_degree(vertex)};
  }
};

/// Sums weights by key in a hash table that is sized for each use, so that its memory does not grow
/// with the number of keys. One for each thread.
class alignas(64) WeightAccumulator {
 public:
  /// A use of the table, whose fields stay in registers.
  class Sums {
   public:
    void add(std::uint32_t key, std::int64_t weight) {
      std::uint32_t slot = key * multiplier_ >> shift_;
      // A slot holds the key plus one, or zero if free. The minimum tests both in one branch.
      while (std::min(keys_[slot], keys_[slot] ^ (key + 1)) != 0) [[unlikely]] {
        slot = (slot + 1) & mask_;
      }
      used_slots_[used_count_] = slot;
      used_count_ += keys_[slot] == 0;
      keys_[slot] = key + 1;
      weights_[slot] += weight;
    }

    std::size_t size() const { return used_count_; }

    std::int64_t get_weight(std::uint32_t key) const {
      std::uint32_t slot = key * multiplier_ >> shift_;
      while (std::min(keys_[slot], keys_[slot] ^ (key + 1)) != 0) slot = (slot + 1) & mask_;
      return weights_[slot];
    }

    /// Calls `visit(key, weight)` for each key, and empties the table. Must end every use.
    template <class Visit>
    void drain(const Visit& visit) {
      for (std::size_t i = 0; i < used_count_; ++i) {
        const std::uint32_t slot = used_slots_[i];
        visit(std::exchange(keys_[slot], 0) - 1, std::exchange(weights_[slot], 0));
      }
    }

   private:
    friend WeightAccumulator;

    std::uint32_t* keys_;
    std::int64_t* weights_;
    std::uint32_t* used_slots_;
    std::size_t used_count_ = 0;
    std::uint32_t multiplier_;
    std::uint32_t mask_;
    int shift_;
  };

  /// Starts a use with at most `item_count` additions of keys below `key_count`.
  Sums open(std::size_t item_count, std::size_t key_count) {
    const std::size_t hashed_size =
        std::bit_ceil(std::max((item_count < 1024 ? 4 : 2) * item_count, kMinSlotCount));
    // If every key can have a slot in about the same memory, the key is the slot.
    const bool is_direct = key_count <= std::max(hashed_size, kDirectSlotCount);
    const std::size_t size = is_direct ? key_count + 1 : hashed_size;
    if (keys_.size() < size) [[unlikely]] {
      grow(size);
    }
    Sums sums;
    sums.keys_ = keys_.data();
    sums.weights_ = weights_.data();
    sums.used_slots_ = used_slots_.data();
    sums.multiplier_ = is_direct ? 1 : 0x9e3779b1;
    sums.mask_ = size - 1;
    sums.shift_ = is_direct ? 0 : std::countl_zero(sums.mask_);
    return sums;
  }

  /// A buffer for `count` keys.
  std::uint32_t* reserve_keys(std::size_t count) {
    if (gathered_keys_.size() < count) gathered_keys_ = Array<std::uint32_t>(std::bit_ceil(count));
    return gathered_keys_.data();
  }

 private:
  static constexpr std::size_t kMinSlotCount = 512;
  static constexpr std::size_t kDirectSlotCount = 16384;

  [[gnu::noinline]] void grow(std::size_t size) {
    keys_ = Array<std::uint32_t>(size, 0);
    weights_ = Array<std::int64_t>(size, 0);
    used_slots_ = Array<std::uint32_t>(size);
  }

  Array<std::uint32_t> keys_;
  Array<std::int64_t> weights_;
  Array<std::uint32_t> used_slots_;
  Array<std::uint32_t> gathered_keys_;
};

/// Calls `visit(index, keys, weights, count)` in order for each `vertices[index]`, with the `keys`
/// of its neighbors and the arcs' weights, which are null if all are 1. Keys are gathered for many
/// vertices at a time, so that their cache misses overlap; `prefetch(key)` is called then.
template <class Prefetch, class Visit>
void gather_neighbor_keys(const WeightedRows& rows, std::span<const LocalId> vertices,
                          const std::uint32_t* keys, WeightAccumulator& accumulator,
                          const Prefetch& prefetch, const Visit& visit) {
  constexpr std::uint64_t kBatchArcCount = 512;
  constexpr std::size_t kPrefetchDistance = 8;
  const std::uint64_t* const begins = rows.begins.data();
  const std::uint64_t* const ends = rows.ends.data();
  const LocalId* const neighbors = rows.neighbors.data();
  const std::int64_t* const weights = rows.weights.empty() ? nullptr : rows.weights.data();
  for (std::size_t first = 0, last = 0; first < vertices.size(); first = last) {
    std::uint64_t arc_count = 0;
    for (; last < vertices.size() && arc_count + 2 * (last - first) < kBatchArcCount; ++last) {
      const LocalId later = vertices[std::min(last + kPrefetchDistance, vertices.size() - 1)];
      __builtin_prefetch(begins + later);
      __builtin_prefetch(ends + later);
      const LocalId vertex = vertices[last];
      __builtin_prefetch(neighbors + begins[vertex]);
      __builtin_prefetch(neighbors + ends[vertex]);
      if (weights != nullptr) __builtin_prefetch(weights + begins[vertex]);
      arc_count += ends[vertex] - begins[vertex];
    }
    std::uint32_t* const gathered = accumulator.reserve_keys(arc_count + Csr::kPadding);
    std::uint32_t* next = gathered;
    for (std::size_t index = first; index < last; ++index) {
      const std::uint64_t end = ends[vertices[index]];
      // Whole steps are copied, and the next row overwrites the excess.
      std::uint64_t arc = begins[vertices[index]];
      std::uint32_t* const row_end = next + (end - arc);
      for (; arc < end; arc += Csr::kPadding, next += Csr::kPadding) {
        std::copy_n(neighbors + arc, Csr::kPadding, next);
      }
      next = row_end;
    }
    for (std::uint64_t i = 0; i < arc_count; ++i) gathered[i] = keys[gathered[i]];
    for (std::uint64_t i = 0; i < std::min(arc_count, 4 * kBatchArcCount); ++i)
      prefetch(gathered[i]);
    next = gathered;
    for (std::size_t index = first; index < last; ++index) {
      const std::uint64_t begin = begins[vertices[index]];
      const std::uint64_t degree = ends[vertices[index]] - begin;
      visit(index, next, weights != nullptr ? weights + begin : nullptr, degree);
      next += degree;
    }
  }
}

inline void add_weights(WeightAccumulator::Sums& sums, const std::uint32_t* keys,
                        const std::int64_t* weights, std::size_t count) {
  if (weights == nullptr) {
    for (std::size_t i = 0; i < count; ++i) sums.add(keys[i], 1);
  } else {
    for (std::size_t i = 0; i < count; ++i) sums.add(keys[i], weights[i]);
  }
}

/// The interface of WeightAccumulator::Sums for a row of 1 to 4 arcs, without a table or a branch.
/// drain() may repeat a key, with the same weight.
class ShortRowSums {
 public:
  static constexpr std::size_t kMaxDegree = Csr::kPadding;

  ShortRowSums(const std::uint32_t* keys, const std::int64_t* weights, std::size_t degree) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kMaxDegree; ++i) {
      const std::size_t arc = std::min(i, degree - 1);
      keys_[i] = keys[arc];
      weights_[i] = (weights != nullptr ? weights[arc] : 1) * (i < degree);
    }
  }

  std::int64_t get_weight(std::uint32_t key) const {
    std::int64_t weight = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kMaxDegree; ++i)
      weight += weights_[i] & -std::int64_t{keys_[i] == key};
    return weight;
  }

  template <class Visit>
  void drain(const Visit& visit) const {
#pragma GCC unroll 4
    for (const std::uint32_t key : keys_) visit(key, get_weight(key));
  }

 private:
  std::array<std::uint32_t, kMaxDegree> keys_;
  std::array<std::int64_t, kMaxDegree> weights_;
};

/// Calls `visitor.visit(vertex, sums)` in order for each of `vertices` that has arcs, with their
/// weights summed by the neighbors' `keys`, which are below `key_count`. It must drain `sums`. Runs
/// on the calling thread. The visitor also has:
///
///   prefetch(key)                              see gather_neighbor_keys()
///   can_skip(vertex, keys, weights, degree)    whether the vertex needs no visit
template <class Visitor>
void aggregate_neighbors(const WeightedRows& rows, std::span<const LocalId> vertices,
                         const std::uint32_t* keys, std::size_t key_count,
                         WeightAccumulator& accumulator, Visitor& visitor) {
  gather_neighbor_keys(
      rows, vertices, keys, accumulator, [&](std::uint32_t key) { visitor.prefetch(key); },
      [&](std::size_t index, const std::uint32_t* neighbor_keys, const std::int64_t* weights,
          std::size_t degree) {
        if (degree - 1 < ShortRowSums::kMaxDegree) {
          ShortRowSums sums(neighbor_keys, weights, degree);
          visitor.visit(vertices[index], sums);
        } else if (degree > 0 &&
                   !visitor.can_skip(vertices[index], neighbor_keys, weights, degree)) {
          WeightAccumulator::Sums sums = accumulator.open(degree, key_count);
          add_weights(sums, neighbor_keys, weights, degree);
          visitor.visit(vertices[index], sums);
        }
      });
}

}  // namespace hubwire
