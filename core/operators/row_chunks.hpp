#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/ids.hpp"
#include "graph/views/row_ranges.hpp"

namespace hubwire {

/// Calls `visit(begin, end, thread_index)` in parallel for ranges of the rows of a CSR with these
/// `offsets`. The ranges are of about equal work, so the hubs do not share one.
template <class Visit>
void for_each_row_chunk(ThreadPool& pool, std::span<const std::uint64_t> offsets,
                        const Visit& visit) {
  RowRanges(offsets).for_each(pool, [&](LocalId begin, LocalId end, std::size_t, int thread_index) {
    visit(begin, end, thread_index);
  });
}

}  // namespace hubwire
