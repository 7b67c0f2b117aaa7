#pragma once

#include <string>
#include <string_view>

namespace hubwire {

/// Starts each line of a host report that needs action.
inline constexpr std::string_view kProblemPrefix = "  PROBLEM: ";

/// Describes this host's CPUs, limits, file system and fabric. Unless `shm_rank_count` is zero, it
/// also checks that so many ranks could use shm.
std::string make_host_report(int shm_rank_count);

}  // namespace hubwire
