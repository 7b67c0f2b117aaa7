#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "io/edge_shard.hpp"

namespace hubwire {

/// Records [begin, end) of one chunk: a task whose size does not depend on the input's format.
struct RecordRange {
  std::size_t chunk;
  std::size_t begin;
  std::size_t end;

  /// The range's part of a column of its chunk.
  template <class Column>
  auto slice(Column& column) const {
    return column.span().subspan(begin, end - begin);
  }
};

inline std::vector<RecordRange> split_records(std::span<const EdgeChunk> records) {
  constexpr std::size_t kMaxRangeSize = std::size_t{1} << 15;
  std::vector<RecordRange> ranges;
  for (std::size_t chunk = 0; chunk < records.size(); ++chunk) {
    const std::size_t size = records[chunk].size();
    for (std::size_t begin = 0; begin < size; begin += kMaxRangeSize) {
      ranges.push_back({chunk, begin, std::min(size, begin + kMaxRangeSize)});
    }
  }
  return ranges;
}

inline std::size_t count_records(std::span<const EdgeChunk> records) {
  std::size_t count = 0;
  for (const EdgeChunk& chunk : records) count += chunk.size();
  return count;
}

}  // namespace hubwire
