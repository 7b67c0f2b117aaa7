#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/views/oriented_csr.hpp"

namespace hubwire {

/// One thread's state for intersecting a pivot's list with the prefixes that end at that pivot. A
/// match is three adjacent vertices. It adds 1 to each of their arcs, or to each of the vertices
/// the weight of the opposite edge.
class alignas(64) NeighborIntersector {
 public:
  struct Options {
    /// Parallel to OrientedCsr::lists if `is_by_arc`, else indexed by local id.
    std::uint64_t* sums;
    /// Other threads add to `sums` too.
    bool is_shared;
    bool is_by_arc;
    /// An edge's weight is its multiplicity, and not 1.
    bool is_weighted;
  };

  /// A pivot's list. Each pointer is parallel to `vertices`, if the options need it.
  struct PivotList {
    std::span<const LocalId> vertices;
    const std::uint8_t* weights;
    std::uint64_t* arc_sums;
  };

  NeighborIntersector(const OrientedCsr& oriented, Options options);

  /// Handles the owned pivots in [begin, end), except those set in `is_done`, which may be null.
  void intersect_owned(LocalId begin, LocalId end, const std::uint8_t* is_done);
  /// `list` must not be empty.
  void intersect_ghost(LocalId pivot, PivotList list);
  void add_to_arc(std::uint64_t arc, std::uint64_t amount);
  /// Completes `sums`.
  void flush_cache();

  std::uint64_t get_examined_count() const { return examined_count_; }

 private:
  static constexpr std::size_t kFilterSize = 1 << 15;
  static constexpr std::size_t kCacheSize = 1 << 11;

  /// A vertex, and an amount that has not been added to its sum yet.
  struct Entry {
    LocalId vertex;
    /// That of the edge from the pivot.
    std::uint32_t weight;
    std::uint64_t sum;
  };

  struct PrefixSums {
    std::uint64_t source = 0;
    std::uint64_t pivot = 0;
  };

  template <bool kIsByArc>
  void intersect_prefixes(LocalId pivot, PivotList list);
  template <bool kIsByArc>
  PrefixSums verify_candidates(OrientedCsr::NeighborPrefix prefix, std::size_t first,
                               std::uint64_t candidates);
  void fill_table(PivotList list);
  Entry& find_entry(LocalId vertex);
  void add_to_sum(std::uint64_t& sum, std::uint64_t amount) const;
  void add_through_cache(LocalId vertex, std::uint64_t amount);

  const OrientedCsr& oriented_;
  /// Null unless edges are weighted.
  const std::uint8_t* weights_;
  std::uint64_t* sums_;
  bool is_shared_;
  bool is_by_arc_;
  std::uint64_t examined_count_ = 0;

  /// Holds `stamp_` at the low bits of each vertex in the pivot's list, and at a few false
  /// positives. It fits the first-level cache whatever the graph's size, and is never cleared.
  std::array<std::uint8_t, kFilterSize> filter_{};
  std::uint8_t stamp_ = 0;
  /// The exact list, hashed when a vertex first passes the filter. A weight of 0 marks a free
  /// entry.
  std::vector<Entry> table_;
  int table_shift_ = 0;
  /// Parallel to the pivot's list, once it is hashed.
  std::vector<Entry*> filled_entries_;
  /// A direct-mapped write-combining cache, if sums by vertex are shared. Most lists have the same
  /// few hubs, whose sums would otherwise be contended.
  std::vector<Entry> cache_;
};

}  // namespace hubwire
