#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "algorithms/structure/similarity.hpp"

namespace hubwire {

/// For each local vertex, its owned neighbors: the targets that it is a common neighbor of.
struct TargetLists {
  struct HubTarget {
    std::uint32_t degree;
    LocalId vertex;
  };

  struct Hub {
    LocalId vertex;
    /// By ascending degree and global id, which is by descending bound on the similarity.
    Array<HubTarget> targets;
  };

  /// `edges` has a row for each local vertex.
  TargetLists(const Engine& engine, const Csr& edges, const SimilarityMetric& metric);

  const Csr& rows;
  /// A row's owned vertices are its first `sizes[vertex]`.
  Array<std::uint32_t> sizes;
  /// Up to 64 of the longest lists, shortest first. Scanning them for every source would be
  /// quadratic.
  std::vector<Hub> hubs;
  /// Indexed by owned vertex, if there are hubs: bit i is set if it is a target of hub i.
  Array<std::uint64_t> hub_masks;
};

struct SimilaritySource {
  GlobalId id;
  std::uint32_t degree;
  /// At least those of its neighbors that have targets on this rank.
  std::span<const LocalId> neighbors;
};

/// One thread's state for finding the owned vertices that are most similar to a source.
class alignas(64) SimilaritySearch {
 public:
  struct Match {
    double value;
    GlobalId id;

    /// Whether this is the better one.
    bool operator<(const Match& other) const {
      return value != other.value ? value > other.value : id < other.id;
    }
  };

  SimilaritySearch(const Fragment& fragment, const TargetLists& targets,
                   const SimilarityMetric& metric, std::uint64_t top_count)
      : ids_(fragment.owned_ids()), targets_(targets), metric_(metric), top_count_(top_count) {}

  /// The best matches that have a common neighbor, by ascending id. Valid until the next call.
  std::span<const Match> find_matches(const SimilaritySource& source);
  std::uint64_t take_examined_count() { return std::exchange(examined_count_, 0); }

 private:
  /// Sums cover 2^17 targets at a time, so that they fit a core's cache whatever the graph's size.
  static constexpr int kWindowBits = 17;
  static constexpr std::uint32_t kNoCursor = ~std::uint32_t{0};

  /// The unread part of a neighbor's list.
  struct Cursor {
    const LocalId* next;
    const LocalId* end;
    std::uint64_t weight;
    /// Another cursor whose next target is in the same window.
    std::uint32_t link;
  };

  std::uint64_t find_hub_bit(LocalId vertex) const;
  std::uint64_t sum_hub_weights(std::uint64_t mask) const;
  void link_cursor(std::uint32_t index);
  void scan_window(std::size_t window);
  void scan_hubs();
  bool can_enter(const Match& match) const { return best_.size() < top_count_ || match < best_[0]; }
  void insert_match(const Match& match);

  std::span<const GlobalId> ids_;
  const TargetLists& targets_;
  const SimilarityMetric& metric_;
  std::uint64_t top_count_;
  std::uint64_t examined_count_ = 0;

  SimilaritySource source_{};
  std::uint64_t source_hub_mask_ = 0;
  std::vector<Cursor> cursors_;
  /// The first cursor of each window.
  std::vector<std::uint32_t> window_cursors_;
  Array<std::uint64_t> sums_;
  /// The offsets in the window whose sums are not zero.
  Array<std::uint32_t> nonzero_offsets_;
  /// A heap with the worst match first.
  std::vector<Match> best_;
  absl::flat_hash_set<GlobalId> inserted_ids_;
};

}  // namespace hubwire
