#include "algorithms/structure/similarity_search.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "platform/bitmap.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {

TargetLists::TargetLists(const Engine& engine, const Csr& edges, const SimilarityMetric& metric)
    : rows(edges) {
  constexpr std::size_t kMinHubSize = 64;
  constexpr std::size_t kMaxHubCount = 64;
  ThreadPool& pool = engine.pool();
  const Fragment& fragment = engine.fragment();
  sizes = tabulate_array(pool, edges.row_count(), [&](LocalId vertex) {
    const std::span<const LocalId> row = edges[vertex];
    if (fragment.owned_count == fragment.local_count())
      return static_cast<std::uint32_t>(row.size());
    return static_cast<std::uint32_t>(std::ranges::lower_bound(row, fragment.owned_count) -
                                      row.begin());
  });
  Array<LocalId> long_lists = select_indices<LocalId>(
      pool, sizes.size(), [&](LocalId vertex) { return sizes[vertex] >= kMinHubSize; });
  if (long_lists.empty()) return;
  radix_sort_array(pool, long_lists, [&](LocalId vertex) { return sizes[vertex]; });
  hub_masks = make_filled_array<std::uint64_t>(pool, fragment.owned_count, 0);
  for (const LocalId hub : long_lists.span().last(std::min(long_lists.size(), kMaxHubCount))) {
    const Array<HubTarget> unsorted = tabulate_array(pool, sizes[hub], [&](std::size_t i) {
      const LocalId target = edges[hub][i];
      hub_masks[target] |= Bitmap::bit(hubs.size());
      return HubTarget{metric.get_degree(target), target};
    });
    hubs.push_back({hub, sort_array(pool, unsorted.span(), [&](HubTarget a, HubTarget b) {
                      if (a.degree != b.degree) return a.degree < b.degree;
                      return fragment.global_ids[a.vertex] < fragment.global_ids[b.vertex];
                    })});
  }
}

inline std::uint64_t SimilaritySearch::find_hub_bit(LocalId vertex) const {
  const std::vector<TargetLists::Hub>& hubs = targets_.hubs;
  if (hubs.empty() || targets_.sizes[vertex] < hubs.front().targets.size()) return 0;
  const auto found = std::ranges::find(hubs, vertex, &TargetLists::Hub::vertex);
  return found == hubs.end() ? 0 : Bitmap::bit(found - hubs.begin());
}

inline std::uint64_t SimilaritySearch::sum_hub_weights(std::uint64_t mask) const {
  if (metric_.is_count()) return std::popcount(mask);
  std::uint64_t sum = 0;
  for_each_bit(mask, 0, [&](std::size_t i) { sum += metric_.get_weight(targets_.hubs[i].vertex); });
  return sum;
}

inline void SimilaritySearch::link_cursor(std::uint32_t index) {
  Cursor& cursor = cursors_[index];
  cursor.link = std::exchange(window_cursors_[*cursor.next >> kWindowBits], index);
}

void SimilaritySearch::insert_match(const Match& match) {
  if (best_.size() == top_count_) {
    std::pop_heap(best_.begin(), best_.end());
    best_.pop_back();
  }
  best_.push_back(match);
  std::push_heap(best_.begin(), best_.end());
}

/// Scores the window's targets that share a neighbor other than a hub with the source.
inline void SimilaritySearch::scan_window(std::size_t window) {
  const auto first_target = static_cast<LocalId>(window << kWindowBits);
  std::uint64_t* const sums = sums_.data();
  std::uint32_t* const offsets = nonzero_offsets_.data();
  std::size_t count = 0;
  std::uint32_t index = std::exchange(window_cursors_[window], kNoCursor);
  while (index != kNoCursor) {
    Cursor cursor = cursors_[index];
    for (; cursor.next != cursor.end && *cursor.next >> kWindowBits == window; ++cursor.next) {
      const std::uint32_t offset = *cursor.next - first_target;
      const std::uint64_t sum = sums[offset];
      offsets[count] = offset;
      count += sum == 0;
      sums[offset] = sum + cursor.weight;
    }
    cursors_[index].next = cursor.next;
    if (cursor.next != cursor.end) link_cursor(index);
    index = cursor.link;
  }
  const std::uint64_t hub_mask = source_hub_mask_;
  const double degree = source_.degree;
  double min_value = best_.size() == top_count_ ? best_[0].value : 0;
  for (const std::uint32_t offset : std::span(offsets, count)) {
    const LocalId target = first_target + offset;
    std::uint64_t sum = std::exchange(sums[offset], 0);
    if (hub_mask != 0) sum += sum_hub_weights(hub_mask & targets_.hub_masks[target]);
    const double value = metric_.compute_value(sum, degree, metric_.get_degree(target));
    if (value < min_value) continue;
    const Match match{value, ids_[target]};
    if (match.id == source_.id || !can_enter(match)) continue;
    insert_match(match);
    if (best_.size() == top_count_) min_value = best_[0].value;
  }
}

/// Scores the targets that share only hubs with the source. One that is first met in a hub's list
/// shares at most that hub and the later ones, which bounds its value. A target that was scored
/// before gets no higher value here, so it can only pass can_enter() if it is in `best_` already.
inline void SimilaritySearch::scan_hubs() {
  inserted_ids_.clear();
  inserted_ids_.insert(source_.id);
  for (const Match& match : best_) inserted_ids_.insert(match.id);
  for (std::uint64_t mask = source_hub_mask_; mask != 0; mask &= mask - 1) {
    const Array<TargetLists::HubTarget>& list = targets_.hubs[std::countr_zero(mask)].targets;
    const std::uint64_t max_sum = sum_hub_weights(mask);
    for (const TargetLists::HubTarget* next = list.begin(); next != list.end();) {
      const TargetLists::HubTarget target = *next;
      const bool is_limited_by_degree = metric_.is_count() && target.degree < max_sum;
      const double bound = metric_.compute_value(is_limited_by_degree ? target.degree : max_sum,
                                                 source_.degree, target.degree);
      ++examined_count_;
      if (!can_enter({bound, ids_[target.vertex]})) {
        if (!is_limited_by_degree && bound < best_[0].value) break;
        next = std::ranges::upper_bound(next, list.end(), target.degree, {},
                                        &TargetLists::HubTarget::degree);
        continue;
      }
      const std::uint64_t sum =
          sum_hub_weights(source_hub_mask_ & targets_.hub_masks[target.vertex]);
      const Match match{metric_.compute_value(sum, source_.degree, target.degree),
                        ids_[target.vertex]};
      if (can_enter(match) && inserted_ids_.insert(match.id).second) insert_match(match);
      ++next;
    }
  }
}

std::span<const SimilaritySearch::Match> SimilaritySearch::find_matches(
    const SimilaritySource& source) {
  if (window_cursors_.empty()) {
    window_cursors_.assign((ids_.size() >> kWindowBits) + 1, kNoCursor);
    sums_ = Array<std::uint64_t>(std::min(ids_.size(), std::size_t{1} << kWindowBits), 0);
    nonzero_offsets_ = Array<std::uint32_t>(sums_.size() + 1);
  }
  source_ = source;
  source_hub_mask_ = 0;
  best_.clear();
  cursors_.clear();
  for (const LocalId neighbor : source.neighbors) {
    const std::uint32_t size = targets_.sizes[neighbor];
    if (size == 0 || metric_.get_degree(neighbor) < 2) continue;
    if (const std::uint64_t bit = find_hub_bit(neighbor)) {
      source_hub_mask_ |= bit;
      continue;
    }
    const LocalId* const list = targets_.rows[neighbor].data();
    __builtin_prefetch(list);
    cursors_.push_back({list, list + size, metric_.get_weight(neighbor), kNoCursor});
    examined_count_ += size;
  }
  std::size_t first_window = window_cursors_.size();
  std::size_t last_window = 0;
  for (std::uint32_t index = 0; index < cursors_.size(); ++index) {
    link_cursor(index);
    first_window = std::min<std::size_t>(first_window, *cursors_[index].next >> kWindowBits);
    last_window = std::max<std::size_t>(last_window, cursors_[index].end[-1] >> kWindowBits);
  }
  for (std::size_t window = first_window; window <= last_window; ++window) {
    if (window_cursors_[window] != kNoCursor) scan_window(window);
  }
  if (source_hub_mask_ != 0) scan_hubs();
  std::ranges::sort(best_, {}, &Match::id);
  return best_;
}

}  // namespace hubwire
