#include "graph/views/pull_index.hpp"

namespace hubwire {

PullIndex build_pull_index(const Csr& csr, const HaloExchangePlan& links, ThreadPool& pool) {
  const LocalId row_count = csr.row_count();
  // Padded to whole bitmap words, so that readers need no bounds check.
  const std::size_t padded_row_count = Bitmap::count_words(row_count) * 64;
  PullIndex index{.heads = Array<LocalId>(padded_row_count),
                  .following = decltype(PullIndex::following)(padded_row_count),
                  .has_head = Bitmap(row_count),
                  .has_tail = Bitmap(row_count),
                  .has_rest = Bitmap(row_count),
                  .linked = build_link_masks(links.owned, pool)};
  pool.parallel_for_ranges(padded_row_count, 1 << 14, [&](std::size_t begin, std::size_t end, int) {
    constexpr LocalId kAnyVertex = 0;
    for (std::size_t row = begin; row < end; ++row) {
      const std::uint64_t degree = row < row_count ? csr.degree(row) : 0;
      const std::span<const LocalId> list = degree > 0 ? csr[row] : std::span(&kAnyVertex, 1);
      index.heads[row] = list[0];
      for (std::size_t i = 0; i < PullIndex::kTailSize; ++i) {
        index.following[row][i] = list[std::min(i + 1, list.size() - 1)];
      }
      if (degree > 0) index.has_head.set(row);
      if (degree > 1) index.has_tail.set(row);
      if (degree > 1 + PullIndex::kTailSize) index.has_rest.set(row);
    }
  });
  return index;
}

}  // namespace hubwire
