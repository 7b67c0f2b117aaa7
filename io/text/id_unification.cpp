#include "io/text/id_unification.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "io/edge_chunks.hpp"
#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

constexpr unsigned kHasWords = 1;
constexpr unsigned kHasNegativeWords = 2;
constexpr unsigned kHasLargeWords = 4;
constexpr unsigned kHasUuids = 8;
constexpr unsigned kHasStrings = 16;

unsigned get_id_flags(const IdListType& type, std::size_t id_count) {
  if (id_count == 0) return 0;
  if (type.encoding == IdEncoding::string) return kHasStrings;
  if (type.encoding == IdEncoding::uuid) return kHasUuids;
  return kHasWords | (type.has_negative ? kHasNegativeWords : 0) |
         (type.has_large ? kHasLargeWords : 0);
}

IdType select_id_type(unsigned flags, IdKind ids) {
  const bool has_both_signs = (flags & kHasNegativeWords) != 0 && (flags & kHasLargeWords) != 0;
  if (has_both_signs && ids == IdKind::integer) {
    throw InputError(
        "the ids include both a negative one and one of 2^63 or more, which no 64-bit integer type "
        "holds; use --ids name");
  }
  if (ids == IdKind::name || has_both_signs || (flags & kHasStrings) != 0) return IdType::string;
  if ((flags & kHasUuids) != 0) return flags == kHasUuids ? IdType::uuid : IdType::string;
  return (flags & kHasNegativeWords) != 0 ? IdType::int64 : IdType::integer;
}

// Sets `values[i]` to the index of the key that `append_key(i, bytes)` produces.
template <class AppendKey>
void intern_keys(NameDictionary& dictionary, std::span<std::uint64_t> values,
                 const AppendKey& append_key) {
  std::string bytes;
  std::vector<std::size_t> ends;
  std::vector<std::string_view> keys;
  for (std::size_t first = 0; first < values.size(); first += NameDictionary::kBatch) {
    bytes.clear();
    ends.assign(1, 0);
    keys.clear();
    for (std::size_t i = first; i < std::min(values.size(), first + NameDictionary::kBatch); ++i) {
      append_key(i, bytes);
      ends.push_back(bytes.size());
    }
    for (std::size_t i = 1; i < ends.size(); ++i) {
      keys.emplace_back(bytes.data() + ends[i - 1], ends[i] - ends[i - 1]);
    }
    dictionary.number(keys, &values[first]);
  }
}

// Words and UUIDs print as they were read, so they become strings without the text being reread.
class IdConverter {
 public:
  IdConverter(IdDictionaries& dictionaries, IdSchema schema, ThreadPool& pool)
      : strings_(dictionaries.strings), schema_(schema) {
    const StringTable uuids = dictionaries.uuids.take_names(pool);
    string_by_uuid_ = Array<std::uint64_t>(uuids.size());
    const std::size_t side_size = schema.is_bipartite ? 1 : 0;
    pool.parallel_for_ranges(
        uuids.size(), NameDictionary::kBatch, [&](std::size_t begin, std::size_t end, int) {
          intern_keys(strings_, string_by_uuid_.span().subspan(begin, end - begin),
                      [&](std::size_t index, std::string& key) {
                        key += uuids[begin + index].substr(0, side_size);
                        append_uuid(key, uuids[begin + index].substr(side_size));
                      });
        });
  }

  void convert_block(ParsedBlock& block) const {
    convert_list(block.vertices, block.vertex_type,
                 [&](std::size_t index) { return block.vertex_sides[index]; });
    if (block.endpoint_type.encoding == IdEncoding::string) return;
    std::vector<std::uint64_t> endpoints;
    endpoints.reserve(2 * block.edges.size());
    for (std::size_t index = 0; index < block.edges.size(); ++index) {
      const Edge<std::uint64_t> edge = get_edge(block.edges, index);
      endpoints.push_back(edge.source);
      endpoints.push_back(edge.target);
    }
    convert_list(endpoints, block.endpoint_type,
                 [](std::size_t index) { return index % 2 == 0 ? Side::source : Side::target; });
    EdgeChunk converted = make_edge_chunk(endpoints, {});
    block.edges.narrow = std::move(converted.narrow);
    block.edges.wide = std::move(converted.wide);
  }

 private:
  template <class GetSide>
  void convert_list(std::span<std::uint64_t> values, const IdListType& type,
                    const GetSide& get_side) const {
    if (type.encoding == IdEncoding::uuid) {
      for (std::uint64_t& value : values) value = string_by_uuid_[value];
    }
    if (type.encoding != IdEncoding::word) return;
    intern_keys(strings_, values, [&](std::size_t index, std::string& key) {
      const std::uint64_t word = values[index];
      if (schema_.is_bipartite) key += static_cast<char>(get_side(index));
      if (schema_.is_integral()) {
        key.append(encode_big_endian(word, schema_.type).data(), sizeof word);
      } else if (type.has_negative) {
        key += fmt::format_int(static_cast<std::int64_t>(word)).c_str();
      } else {
        key += fmt::format_int(word).c_str();
      }
    });
  }

  NameDictionary& strings_;
  IdSchema schema_;
  Array<std::uint64_t> string_by_uuid_;
};

}  // namespace

UnifiedIds unify_ids(std::span<ParsedBlock> blocks, IdDictionaries& dictionaries,
                     const ReadOptions& options, RankContext& context) {
  Communicator& comm = context.comm;
  unsigned flags = 0;
  for (const ParsedBlock& block : blocks) {
    flags |= get_id_flags(block.endpoint_type, block.edges.size()) |
             get_id_flags(block.vertex_type, block.vertices.size());
  }
  flags = all_reduce(comm, flags, std::bit_or());
  UnifiedIds ids{.schema = {select_id_type(flags, options.ids), options.bipartite}};
  if (ids.schema.type == IdType::uuid) {
    ids.names = dictionaries.uuids.take_names(context.pool);
  } else if (ids.schema.has_string_keys()) {
    const IdConverter converter(dictionaries, ids.schema, context.pool);
    context.pool.parallel_for_tasks(
        blocks.size(), [&](std::size_t index, int) { converter.convert_block(blocks[index]); });
    ids.names = dictionaries.strings.take_names(context.pool);
  }
  if (ids.schema.type == IdType::string) {
    const int root = all_min(comm, dictionaries.first_name.empty() ? comm.size() : comm.rank());
    if (root < comm.size()) ids.example_name = broadcast(comm, dictionaries.first_name, root);
  }
  return ids;
}

}  // namespace hubwire
