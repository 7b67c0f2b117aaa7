#include "job/vertex_program/record_shards.hpp"

#include <numeric>

#include "io/edge_chunks.hpp"
#include "io/graphbuffer/record.hpp"
#include "io/string_table_builder.hpp"

namespace hubwire {
namespace {

/// The records whose source is owned, with each end as `id_of` gives it.
template <class IdOf>
EdgeChunk records_from_owned(const EdgeChunk& chunk, LocalId owned, const IdOf& id_of) {
  std::vector<std::uint64_t> ends;
  std::vector<double> weights;
  StringTableBuilder fields;
  for (std::size_t i = 0; i < chunk.size(); ++i) {
    const auto [source, target] = chunk.narrow[i];
    if (source >= owned) continue;
    ends.push_back(id_of(source));
    ends.push_back(id_of(target));
    if (!chunk.weights.empty()) weights.push_back(chunk.weights[i]);
    if (!chunk.fields.empty()) fields.add(chunk.fields[i]);
  }
  EdgeChunk kept = make_edge_chunk(ends, weights);
  kept.fields = fields.take();
  return kept;
}

}  // namespace

EdgeShard make_value_shard(const Fragment& fragment, const std::string& schema,
                           const StringTable& records) {
  EdgeShard shard{.description = fragment.description,
                  .declared_fields = {records.ends.share(), records.bytes.share()}};
  shard.description.vertex_schema = schema;
  if (const auto* names = std::get_if<StringTable>(&fragment.dictionary.keys)) {
    shard.names = {names->ends.share(), names->bytes.share()};
    shard.declared = Array<std::uint64_t>(names->size());
    std::iota(shard.declared.begin(), shard.declared.end(), 0);
  } else {
    shard.declared = std::get<Array<std::uint64_t>>(fragment.dictionary.keys).share();
  }
  return shard;
}

EdgeShard make_fragment_shard(const Fragment& fragment, RankContext& context) {
  const Dictionary& dictionary = fragment.dictionary;
  EdgeShard shard =
      make_value_shard(fragment, fragment.description.vertex_schema, dictionary.fields);
  const VertexIds keys = dictionary.gather_keys(fragment.global_ids.span(), context);
  const std::size_t at_home = shard.declared.size();
  const auto* integers = std::get_if<Array<std::uint64_t>>(&keys);
  if (const auto* names = std::get_if<StringTable>(&keys)) {
    shard.names = StringTable::collect(at_home + names->size(), [&](std::size_t i) {
      return i < at_home ? shard.names[i] : (*names)[i - at_home];
    });
  }
  shard.chunks.resize(fragment.records.size());
  context.pool.parallel_for_tasks(shard.chunks.size(), [&](std::size_t index, int) {
    shard.chunks[index] = records_from_owned(
        fragment.records[index], fragment.owned_count,
        [&](LocalId end) { return integers != nullptr ? (*integers)[end] : at_home + end; });
  });
  return shard;
}

}  // namespace hubwire
