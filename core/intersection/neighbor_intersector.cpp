#include "core/intersection/neighbor_intersector.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "platform/bitmap.hpp"

namespace hubwire {
namespace {

/// Whether any of `prefixes` has one of three `targets`. In roads and meshes most pivots' lists are
/// that short and match nothing, which this detects without writing to memory.
inline bool has_any_target(std::span<const OrientedCsr::NeighborPrefix> prefixes,
                           const LocalId* lists, std::array<LocalId, 3> targets,
                           std::uint64_t& examined_count) {
  for (const OrientedCsr::NeighborPrefix& prefix : prefixes) {
    __builtin_prefetch(lists + (&prefix)[OrientedCsr::kPadding].source_offset);
    for (const LocalId vertex : std::span(lists + prefix.source_offset + 1, prefix.size)) {
      if (vertex == targets[0] || vertex == targets[1] || vertex == targets[2]) return true;
    }
    examined_count += prefix.size;
  }
  return false;
}

}  // namespace

NeighborIntersector::NeighborIntersector(const OrientedCsr& oriented, Options options)
    : oriented_(oriented),
      weights_(options.is_weighted ? oriented.multiplicity.data() : nullptr),
      sums_(options.sums),
      is_shared_(options.is_shared),
      is_by_arc_(options.is_by_arc),
      cache_(is_shared_ && !is_by_arc_ ? kCacheSize : 0) {}

inline void NeighborIntersector::add_to_sum(std::uint64_t& sum, std::uint64_t amount) const {
  if (amount == 0) return;
  if (is_shared_) {
    std::atomic_ref(sum).fetch_add(amount, std::memory_order_relaxed);
  } else {
    sum += amount;
  }
}

inline void NeighborIntersector::add_through_cache(LocalId vertex, std::uint64_t amount) {
  if (amount == 0) return;
  if (!is_shared_) return add_to_sum(sums_[vertex], amount);
  Entry& cached = cache_[vertex % kCacheSize];
  if (cached.vertex != vertex) {
    add_to_sum(sums_[std::exchange(cached.vertex, vertex)], std::exchange(cached.sum, 0));
  }
  cached.sum += amount;
}

void NeighborIntersector::flush_cache() {
  for (Entry& cached : cache_) {
    if (cached.sum != 0) add_to_sum(sums_[cached.vertex], std::exchange(cached.sum, 0));
  }
}

void NeighborIntersector::add_to_arc(std::uint64_t arc, std::uint64_t amount) {
  add_to_sum(sums_[arc], amount);
}

/// The vertex's entry, or the free one where it would be inserted.
inline NeighborIntersector::Entry& NeighborIntersector::find_entry(LocalId vertex) {
  const std::uint32_t mask = ~std::uint32_t{0} >> table_shift_;
  std::uint32_t slot = (vertex * std::uint32_t{0x9e3779b1}) >> table_shift_;
  while (table_[slot].vertex != vertex && table_[slot].weight != 0) slot = (slot + 1) & mask;
  return table_[slot];
}

void NeighborIntersector::fill_table(PivotList list) {
  const std::uint32_t size = std::bit_ceil(8 * list.vertices.size());
  if (table_.size() < size) table_.resize(size);
  table_shift_ = std::countl_zero(size - 1);
  for (std::size_t i = 0; i < list.vertices.size(); ++i) {
    Entry* const entry = filled_entries_.emplace_back(&find_entry(list.vertices[i]));
    *entry = {list.vertices[i], weights_ != nullptr ? list.weights[i] : 1U, 0};
  }
}

/// Sums the matches among the prefix's vertices `first + i`, for each set bit i of `candidates`.
template <bool kIsByArc>
[[gnu::flatten]] inline NeighborIntersector::PrefixSums NeighborIntersector::verify_candidates(
    OrientedCsr::NeighborPrefix prefix, std::size_t first, std::uint64_t candidates) {
  const std::uint64_t first_arc = prefix.source_offset + 1;
  const LocalId* const vertices = oriented_.lists.data() + first_arc;
  const std::uint8_t* const weights = weights_ != nullptr ? weights_ + first_arc : nullptr;
  // All are looked up before any is written, since a store to an unresolved address stalls loads.
  std::array<Entry*, 64> entries;
  std::size_t count = 0;
  PrefixSums sums;
  for_each_bit(candidates, first, [&](std::size_t index) {
    Entry* const entry = entries[count++] = &find_entry(vertices[index]);
    sums.source += entry->weight;
    if (weights != nullptr) sums.pivot += entry->weight != 0 ? weights[index] : 0;
    if constexpr (kIsByArc) add_to_sum(sums_[first_arc + index], entry->weight);
  });
  const std::uint64_t weight = weights != nullptr ? weights[prefix.size] : 1;
  for (Entry* const entry : std::span(entries).first(count)) entry->sum += weight;
  return {sums.source, weights != nullptr ? sums.pivot : sums.source};
}

template <bool kIsByArc>
[[gnu::noinline]] void NeighborIntersector::intersect_prefixes(LocalId pivot, PivotList list) {
  using Prefix = OrientedCsr::NeighborPrefix;
  const std::uint8_t stamp = ++stamp_;
  std::uint8_t* const filter = filter_.data();
  for (const LocalId vertex : list.vertices) filter[vertex % kFilterSize] = stamp;

  const LocalId* const lists = oriented_.lists.data() + 1;
  const Prefix* const prefixes = oriented_.prefixes.data();
  const Prefix* const end = prefixes + oriented_.prefix_offsets[pivot + 1];
  std::uint64_t pivot_sum = 0;
  for (const Prefix* next = prefixes + oriented_.prefix_offsets[pivot]; next < end; ++next) {
    const Prefix ahead = next[OrientedCsr::kPadding];
    __builtin_prefetch(lists + ahead.source_offset);
    __builtin_prefetch(lists + ahead.source_offset + std::min<std::size_t>(ahead.size, 16));
    const Prefix prefix = *next;
    const LocalId* const vertices = lists + prefix.source_offset;
    std::uint64_t source_sum = 0;
    for (std::size_t first = 0; first < prefix.size; first += 64) {
      const std::uint64_t candidates = make_mask(first, prefix.size, [&](std::size_t index) {
        return filter[vertices[index] % kFilterSize] == stamp;
      });
      if (candidates == 0) continue;
      if (filled_entries_.empty()) fill_table(list);
      const PrefixSums sums = verify_candidates<kIsByArc>(prefix, first, candidates);
      source_sum += sums.source;
      pivot_sum += sums.pivot;
    }
    add_to_sum(sums_[kIsByArc ? prefix.source_offset + 1 + prefix.size : vertices[-1]], source_sum);
    examined_count_ += prefix.size;
  }
  if (filled_entries_.empty()) return;
  if constexpr (!kIsByArc) add_to_sum(sums_[pivot], pivot_sum);
  for (Entry* const entry : filled_entries_) {
    if constexpr (kIsByArc) {
      add_to_sum(*list.arc_sums++, entry->sum);
    } else {
      add_through_cache(entry->vertex, entry->sum);
    }
    entry->weight = 0;
  }
  filled_entries_.clear();
}

void NeighborIntersector::intersect_owned(LocalId begin, LocalId end, const std::uint8_t* is_done) {
  const std::uint64_t* const starts = oriented_.prefix_offsets.data();
  const std::uint64_t* const offsets = oriented_.offsets.data();
  const LocalId* const lists = oriented_.lists.data();
  const OrientedCsr::NeighborPrefix* const prefixes = oriented_.prefixes.data();
  std::uint64_t examined_count = 0;
  const auto has_prefixes = [starts](std::size_t pivot) {
    return starts[pivot + 1] > starts[pivot];
  };
  for (std::size_t first = begin; first < end; first += 64) {
    for_each_bit(make_mask(first, end, has_prefixes), first, [&](std::size_t pivot) {
      if (is_done != nullptr && is_done[pivot] != 0) return;
      const std::span<const LocalId> list(lists + offsets[pivot] + 1, lists + offsets[pivot + 1]);
      if (list.size() <= 3) {
        // An empty list gives the pivot itself, which is in none of its prefixes.
        const LocalId* const last = list.data() + list.size() - 1;
        const std::array<LocalId, 3> targets = {last[0], last[-(list.size() > 1)],
                                                last[-2 * (list.size() > 2)]};
        if (!has_any_target({prefixes + starts[pivot], prefixes + starts[pivot + 1]}, lists,
                            targets, examined_count)) {
          return;
        }
      }
      const std::uint64_t first_arc = offsets[pivot] + 1;
      if (is_by_arc_) return intersect_prefixes<true>(pivot, {list, nullptr, sums_ + first_arc});
      intersect_prefixes<false>(
          pivot, {list, weights_ != nullptr ? weights_ + first_arc : nullptr, nullptr});
    });
  }
  examined_count_ += examined_count;
}

void NeighborIntersector::intersect_ghost(LocalId pivot, PivotList list) {
  if (is_by_arc_) return intersect_prefixes<true>(pivot, list);
  intersect_prefixes<false>(pivot, list);
}

}  // namespace hubwire
