#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "transport/communicator.hpp"

namespace hubwire {

/// This rank's run of [0, count), as its first item and the one after its last.
inline std::pair<std::uint64_t, std::uint64_t> get_even_range(std::uint64_t count,
                                                              const Communicator& comm) {
  const std::uint64_t ranks = comm.size();
  const auto start = [&](std::uint64_t rank) {
    return count / ranks * rank + std::min(rank, count % ranks);
  };
  return {start(comm.rank()), start(comm.rank() + 1)};
}

/// The rank whose get_even_range() of [0, count) holds `item`.
inline int get_even_range_owner(std::uint64_t item, std::uint64_t count, const Communicator& comm) {
  const std::uint64_t shorter = count / comm.size();
  const std::uint64_t longer_runs = count % comm.size();
  const bool in_longer_run = item < longer_runs * (shorter + 1);
  return static_cast<int>(in_longer_run ? item / (shorter + 1) : (item - longer_runs) / shorter);
}

struct PartRange {
  std::size_t part;
  std::uint64_t begin;
  std::uint64_t end;
};

/// This rank's even share of parts of these `sizes`, laid end to end.
inline std::vector<PartRange> get_part_ranges(const std::vector<std::uint64_t>& sizes,
                                              const Communicator& comm) {
  const auto [first, last] = get_even_range(std::reduce(sizes.begin(), sizes.end()), comm);
  std::vector<PartRange> shard;
  std::uint64_t offset = 0;
  for (std::size_t part = 0; part < sizes.size(); offset += sizes[part++]) {
    const std::uint64_t begin = std::max(first, offset);
    const std::uint64_t end = std::min(last, offset + sizes[part]);
    if (begin < end) shard.push_back({part, begin - offset, end - offset});
  }
  return shard;
}

}  // namespace hubwire
