#include "io/merge_vertices.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <optional>
#include <vector>

#include "io/edge_chunks.hpp"
#include "io/name_dictionary.hpp"
#include "io/string_table_builder.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kKeyBlockSize = 16384;

/// The keys in `target` of the ids that `keys` have in `source`; nothing if it cannot hold one.
std::optional<VertexIds> convert_keys(const VertexIds& keys, IdSchema source, IdSchema target,
                                      ThreadPool& pool) {
  const std::size_t count = std::visit([](const auto& column) { return column.size(); }, keys);
  Array<std::uint64_t> words(target.has_string_keys() ? 0 : count);
  std::vector<StringTable> blocks((count + kKeyBlockSize - 1) / kKeyBlockSize);
  std::atomic<bool> has_failed = false;
  pool.parallel_for_ranges(count, kKeyBlockSize, [&](std::size_t begin, std::size_t end, int) {
    StringTableBuilder strings;
    for (std::size_t index = begin; index < end && !has_failed; ++index) {
      const Side side = source.is_bipartite
                            ? static_cast<Side>(std::get<StringTable>(keys)[index][0])
                            : Side::source;
      const std::optional<VertexKey> key =
          parse_external_id(format_external_id(keys, index, source), target, side);
      if (!key) {
        has_failed = true;
      } else if (target.has_string_keys()) {
        strings.add(std::get<std::string>(*key));
      } else {
        words[index] = std::get<std::uint64_t>(*key);
      }
    }
    blocks[begin / kKeyBlockSize] = strings.take();
  });
  if (has_failed) return std::nullopt;
  if (target.has_string_keys()) return concatenate_string_tables(blocks, pool);
  return words;
}

/// Replaces every id of the shard by what `convert` leaves in a span of them.
void transform_shard_ids(EdgeShard& shard, ThreadPool& pool,
                         absl::FunctionRef<void(std::span<std::uint64_t>)> convert) {
  pool.parallel_for_ranges(shard.declared.size(), kKeyBlockSize,
                           [&](std::size_t begin, std::size_t end, int) {
                             convert(shard.declared.span().subspan(begin, end - begin));
                           });
  pool.parallel_for_tasks(shard.chunks.size(), [&](std::size_t chunk_index, int) {
    EdgeChunk& chunk = shard.chunks[chunk_index];
    std::vector<std::uint64_t> endpoints(2 * chunk.size());
    for (std::size_t index = 0; index < chunk.size(); ++index) {
      endpoints[2 * index] = get_edge(chunk, index).source;
      endpoints[2 * index + 1] = get_edge(chunk, index).target;
    }
    convert(endpoints);
    EdgeChunk converted = make_edge_chunk(endpoints, {});
    chunk.narrow = std::move(converted.narrow);
    chunk.wide = std::move(converted.wide);
  });
}

void convert_words_to_names(EdgeShard& shard, ThreadPool& pool) {
  NameDictionary dictionary(pool.size());
  const bool is_signed = shard.description.ids.type == IdType::int64;
  transform_shard_ids(shard, pool, [&](std::span<std::uint64_t> ids) {
    std::vector<std::string> texts(ids.size());
    std::ranges::transform(ids, texts.begin(), [&](std::uint64_t id) {
      return is_signed ? std::to_string(static_cast<std::int64_t>(id)) : std::to_string(id);
    });
    dictionary.number(std::vector<std::string_view>(texts.begin(), texts.end()), ids.data());
  });
  shard.names = dictionary.take_names(pool);
}

/// Returns false, with no change on any rank, if `type` cannot hold some id.
bool try_convert_ids(EdgeShard& shard, IdType type, RankContext& context) {
  const IdSchema source = shard.description.ids;
  const IdSchema target{type, source.is_bipartite};
  if (source == target) return true;
  if (source.has_string_keys()) {
    std::optional<VertexIds> keys =
        convert_keys(StringTable{shard.names.ends.share(), shard.names.bytes.share()}, source,
                     target, context.pool);
    if (all_max(context.comm, !keys)) return false;
    if (const auto* words = std::get_if<Array<std::uint64_t>>(&*keys)) {
      transform_shard_ids(shard, context.pool, [&](std::span<std::uint64_t> ids) {
        for (std::uint64_t& id : ids) id = (*words)[id];
      });
      shard.names = {};
    } else {
      shard.names = std::get<StringTable>(std::move(*keys));
    }
  } else if (target.is_integral()) {
    const bool changes_sign = (source.type == IdType::int64) != (type == IdType::int64);
    if (changes_sign && all_max(context.comm, has_id_with_high_bit(shard, context.pool)))
      return false;
  } else if (type == IdType::string) {
    convert_words_to_names(shard, context.pool);
  } else if (all_max(context.comm, !shard.declared.empty() || !shard.chunks.empty())) {
    return false;
  }
  shard.description.ids = target;
  return true;
}

void unify_id_types(EdgeShard& vertices, EdgeShard& shard, RankContext& context) {
  // An empty edge table does not determine the type.
  const bool is_empty = all_min(context.comm, shard.chunks.empty() && shard.declared.empty());
  if (!is_empty && try_convert_ids(vertices, shard.description.ids.type, context)) return;
  if (!try_convert_ids(shard, vertices.description.ids.type, context)) {
    try_convert_ids(shard, IdType::string, context);
    try_convert_ids(vertices, IdType::string, context);
  }
  if (shard.description.ids.type == IdType::string && !is_empty) {
    shard.description.assumptions.emplace_back("ids are names, because of the vertex list");
  }
}

}  // namespace

bool has_id_with_high_bit(const EdgeShard& shard, ThreadPool& pool) {
  std::atomic<bool> is_found = false;
  if (shard.description.ids.is_bipartite) {
    pool.parallel_for(shard.names.size(), [&](std::size_t index) {
      if ((shard.names[index][1] & 0x80) != 0) is_found = true;
    });
    return is_found;
  }
  pool.parallel_for(shard.declared.size(), [&](std::size_t index) {
    if (shard.declared[index] >> 63 != 0) is_found = true;
  });
  pool.parallel_for_tasks(shard.chunks.size(), [&](std::size_t index, int) {
    const auto is_high = [](const Edge<std::uint64_t>& edge) {
      return (edge.source | edge.target) >> 63 != 0;
    };
    if (std::ranges::any_of(shard.chunks[index].wide, is_high)) is_found = true;
  });
  return is_found;
}

Array<std::uint64_t> concatenate_words(std::span<const Array<std::uint64_t>> parts,
                                       ThreadPool& pool) {
  std::vector<std::size_t> offsets = {0};
  for (const auto& part : parts) offsets.push_back(offsets.back() + part.size());
  Array<std::uint64_t> words(offsets.back());
  pool.parallel_for_tasks(parts.size(), [&](std::size_t index, int) {
    std::ranges::copy(parts[index], words.begin() + offsets[index]);
  });
  return words;
}

StringTable concatenate_string_tables(std::span<const StringTable> parts, ThreadPool& pool) {
  std::vector<std::size_t> first_strings = {0};
  std::vector<std::size_t> first_bytes = {0};
  for (const StringTable& part : parts) {
    first_strings.push_back(first_strings.back() + part.size());
    first_bytes.push_back(first_bytes.back() + part.start(part.size()));
  }
  StringTable table{Array<std::uint64_t>(first_strings.back()), Array<char>(first_bytes.back())};
  pool.parallel_for_ranges(
      table.size(), kKeyBlockSize, [&](std::size_t begin, std::size_t end, int) {
        while (begin < end) {
          const std::size_t part_index =
              std::ranges::upper_bound(first_strings, begin) - first_strings.begin() - 1;
          const StringTable& part = parts[part_index];
          const std::size_t first = begin - first_strings[part_index];
          const std::size_t last = std::min(part.size(), end - first_strings[part_index]);
          std::copy(part.bytes.begin() + part.start(first), part.bytes.begin() + part.start(last),
                    table.bytes.begin() + first_bytes[part_index] + part.start(first));
          for (std::size_t index = first; index < last; ++index) {
            table.ends[begin++] = first_bytes[part_index] + part.ends[index];
          }
        }
      });
  return table;
}

void merge_vertex_shard(EdgeShard vertices, EdgeShard& shard, RankContext& context) {
  GraphDescription& description = shard.description;
  const bool has_fields = !vertices.description.vertex_schema.empty();
  if (!description.vertex_schema.empty()) {
    throw InputError("the graph has vertex columns of its own, so it takes no vertex list");
  }
  unify_id_types(vertices, shard, context);
  if (description.ids.has_string_keys()) {
    // Numbering the vertices merges the names that both shards have.
    const std::size_t name_count = shard.names.size();
    context.pool.parallel_for(vertices.declared.size(),
                              [&](std::size_t index) { vertices.declared[index] += name_count; });
    shard.names = concatenate_string_tables(
        std::array{std::move(shard.names), std::move(vertices.names)}, context.pool);
  }
  if (has_fields) {
    description.vertex_schema = vertices.description.vertex_schema;
    StringTable empty_records{Array<std::uint64_t>(shard.declared.size(), 0), {}};
    shard.declared_fields = concatenate_string_tables(
        std::array{std::move(vertices.declared_fields), std::move(empty_records)}, context.pool);
  }
  shard.declared = concatenate_words(
      std::array{std::move(vertices.declared), std::move(shard.declared)}, context.pool);
  for (std::string& assumption : vertices.description.assumptions) {
    if (!assumption.starts_with("ids are"))
      description.assumptions.push_back(std::move(assumption));
  }
}

}  // namespace hubwire
