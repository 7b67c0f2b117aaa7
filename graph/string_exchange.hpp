#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "platform/string_table.hpp"
#include "transport/rank_context.hpp"

// All functions here are collective, and return the received strings in the order of their senders.

namespace hubwire {

/// Sends `strings` [send_offsets[r], send_offsets[r + 1]) to each rank r.
StringTable exchange_string_ranges(RankContext& context, const StringTable& strings,
                                   std::span<const std::uint64_t> send_offsets);

/// Sends `get_string(i)` to rank `get_rank(i)` for each i below `count`, packing in parallel. The
/// order is the one that shuffle_items() gives.
StringTable shuffle_strings(RankContext& context, std::size_t count,
                            absl::FunctionRef<int(std::size_t)> get_rank,
                            absl::FunctionRef<std::string_view(std::size_t)> get_string);

/// Sends `get_strings(peer)` to each rank, packing on one thread.
StringTable exchange_strings(Communicator& comm,
                             absl::FunctionRef<std::vector<std::string_view>(int)> get_strings);

}  // namespace hubwire
