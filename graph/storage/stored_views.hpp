// The views that a prepared graph caches. Unlike its other sections they are plain copies of this
// release's structs, and are ignored when kLayoutVersion differs.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "graph/graph.hpp"
#include "graph/storage/section_file.hpp"

namespace hubwire {

/// Increment it whenever the contents or the meaning of a stored view change.
inline constexpr std::uint64_t kLayoutVersion = 2;

// The kinds of stored view, as they are spelled in section names. The index of a view is its
// Direction, plus 3 for weighted ELL rows; for tiles it is 1 if they are weighted.
inline constexpr std::string_view kStoredCsr = "adjacency";
inline constexpr std::string_view kStoredWeightSortedCsr = "lightest";
inline constexpr std::string_view kStoredPullIndex = "pull";
inline constexpr std::string_view kStoredEllAdjacency = "short";
inline constexpr std::string_view kStoredTiles = "tiles";

/// The name of a view, in the cache and in the file.
std::string get_stored_view_name(std::string_view kind, int index);

void write_views(const ViewCache& views, const GraphStatistics& statistics, SectionWriter& writer);

/// All unset if the file's views have another version.
GraphStatistics read_stored_statistics(const SectionFile& file, ThreadPool& pool);

bool has_stored_view(const SectionFile& file, const std::string& name);

// These are instantiated for Csr, PullIndex, EllAdjacency and Tiles.

/// Verifies and maps the view `name` into `view`, if the file has it.
template <class View>
bool map_stored_view(const SectionFile& file, const std::string& name, View& view,
                     ThreadPool& pool);

template <class View>
std::uint64_t count_view_bytes(const View& view);

}  // namespace hubwire
