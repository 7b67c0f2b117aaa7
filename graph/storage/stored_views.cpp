#include "graph/storage/stored_views.hpp"

#include <algorithm>
#include <concepts>
#include <optional>
#include <tuple>
#include <type_traits>
#include <vector>

namespace hubwire {
namespace {

// The structured bindings name every member, so that adding one fails to compile until it is listed
// here; kLayoutVersion must then be incremented.

template <class View, class Type>
concept ViewOf = std::same_as<std::remove_const_t<View>, Type>;

auto tie_members(ViewOf<Csr> auto& view) {
  auto& [offsets, neighbors, weights, multiplicity, total_arc_count, counts] = view;
  return std::tie(offsets, neighbors, weights, multiplicity, total_arc_count, counts);
}

auto tie_members(ViewOf<PullIndex> auto& view) {
  auto& [heads, following, has_head, has_tail, has_rest, linked] = view;
  return std::tie(heads, following, has_head.words, has_tail.words, has_rest.words, linked.masks,
                  linked.starts);
}

auto tie_members(ViewOf<EllAdjacency> auto& view) {
  auto& [plain, weighted] = view;
  return std::tie(plain, weighted);
}

auto tie_members(ViewOf<HaloExchangePlan> auto& links) {
  auto& [ghosts, owned] = links;
  return std::tie(ghosts.vertices, ghosts.starts, owned.vertices, owned.starts);
}

auto tie_members(ViewOf<Tiles> auto& view) {
  auto& [row_blocks, owned_block_count, tiles, codes, hubs, weights, out_degrees, sources, rows,
         arcs, counts] = view;
  return std::tuple_cat(std::tie(row_blocks, owned_block_count, tiles, codes, hubs, weights,
                                 out_degrees, arcs, counts),
                        tie_members(sources), tie_members(rows));
}

void for_each_statistic(auto& statistics, const auto& visit) {
  visit("layouts/figures/counts", statistics.counts);
  visit("layouts/figures/shape", statistics.diameter_class);
  visit("layouts/figures/weights", statistics.weight_scale);
}

/// Calls `visit(section_name, member)`.
void for_each_member(const std::string& prefix, auto& view, const auto& visit) {
  int index = 0;
  std::apply([&](auto&... members) { (visit(prefix + std::to_string(index++), members), ...); },
             tie_members(view));
}

/// The version, and the constants on which the layouts depend.
std::vector<std::uint64_t> make_layout_signature() {
  std::vector<std::uint64_t> signature = {
      kLayoutVersion,           Csr::kPadding, Tiles::kColumnBlockSize,
      Tiles::kMaxBlockRowCount, sizeof(Tile),  sizeof(RowBlock)};
  for (const std::size_t width : Tile::kWidths) signature.push_back(width);
  return signature;
}

constexpr const char* kSignatureSection = "layouts/figures/version";

bool has_current_layouts(const SectionFile& file) {
  return file.has_prefix(kSignatureSection) &&
         std::ranges::equal(file.map_array<std::uint64_t>(kSignatureSection),
                            make_layout_signature());
}

std::string get_section_prefix(const std::string& view_name) {
  return "layouts/" + view_name + '/';
}

template <class View>
void write_views_of_kind(const ViewCache& views, std::string_view kind, SectionWriter& writer) {
  constexpr int kMaxViewsPerKind = 6;
  for (int index = 0; index < kMaxViewsPerKind; ++index) {
    const std::string name = get_stored_view_name(kind, index);
    const auto* view = views.find<View>(name);
    if (view == nullptr) continue;
    for_each_member(get_section_prefix(name), *view,
                    [&](const std::string& section, const auto& field) {
                      if constexpr (requires { field.span(); }) {
                        writer.write_array(section, field);
                      } else {
                        writer.write_value(section, field);
                      }
                    });
  }
}

}  // namespace

std::string get_stored_view_name(std::string_view kind, int index) {
  return std::string(kind) + std::to_string(index);
}

void write_views(const ViewCache& views, const GraphStatistics& statistics, SectionWriter& writer) {
  writer.write_array(kSignatureSection, make_layout_signature());
  for_each_statistic(statistics, [&](const std::string& section, const auto& statistic) {
    if (statistic) writer.write_value(section, *statistic);
  });
  write_views_of_kind<Csr>(views, kStoredCsr, writer);
  write_views_of_kind<Csr>(views, kStoredWeightSortedCsr, writer);
  write_views_of_kind<PullIndex>(views, kStoredPullIndex, writer);
  write_views_of_kind<EllAdjacency>(views, kStoredEllAdjacency, writer);
  write_views_of_kind<Tiles>(views, kStoredTiles, writer);
}

GraphStatistics read_stored_statistics(const SectionFile& file, ThreadPool& pool) {
  file.verify_checksums("layouts/figures/", pool);
  GraphStatistics statistics;
  if (!has_current_layouts(file)) return statistics;
  for_each_statistic(statistics, [&]<class T>(const std::string& section, std::optional<T>& value) {
    if (file.has_prefix(section)) value = file.read_value<T>(section);
  });
  return statistics;
}

bool has_stored_view(const SectionFile& file, const std::string& name) {
  return file.has_prefix(get_section_prefix(name)) && has_current_layouts(file);
}

template <class View>
bool map_stored_view(const SectionFile& file, const std::string& name, View& view,
                     ThreadPool& pool) {
  if (!has_stored_view(file, name)) return false;
  const std::string prefix = get_section_prefix(name);
  file.verify_checksums(prefix, pool);
  for_each_member(prefix, view, [&]<class T>(const std::string& section, T& field) {
    if constexpr (requires { field.span(); }) {
      field = file.map_array<typename T::value_type>(section);
    } else {
      field = file.read_value<T>(section);
    }
  });
  return true;
}

template <class View>
std::uint64_t count_view_bytes(const View& view) {
  std::uint64_t byte_count = 0;
  for_each_member("", view, [&](const std::string&, const auto& field) {
    if constexpr (requires { field.span(); }) byte_count += field.span().size_bytes();
  });
  return byte_count;
}

template bool map_stored_view(const SectionFile&, const std::string&, Csr&, ThreadPool&);
template std::uint64_t count_view_bytes(const Csr&);
template bool map_stored_view(const SectionFile&, const std::string&, PullIndex&, ThreadPool&);
template std::uint64_t count_view_bytes(const PullIndex&);
template bool map_stored_view(const SectionFile&, const std::string&, EllAdjacency&, ThreadPool&);
template std::uint64_t count_view_bytes(const EllAdjacency&);
template bool map_stored_view(const SectionFile&, const std::string&, Tiles&, ThreadPool&);
template std::uint64_t count_view_bytes(const Tiles&);

}  // namespace hubwire
