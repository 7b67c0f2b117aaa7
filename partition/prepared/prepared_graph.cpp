#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "partition/ingest/local_id_table.hpp"
#include "partition/prepared/prepared.hpp"
#include "platform/mix_hash.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

void validate_read_options(const ReadOptions& read, const Manifest& manifest) {
  const GraphDescription& graph = manifest.description;
  const auto reject_if = [&](bool is_contradiction, std::string_view reason) {
    if (!is_contradiction) return;
    throw InputError(fmt::format("{} is a prepared graph{}", read.address, reason));
  };
  reject_if(read.directed.value_or(graph.directed) != graph.directed,
            graph.directed ? " and directed; prepare it again with --undirected"
                           : " and undirected; prepare it again with --directed");
  reject_if(read.ids == (graph.ids.is_integral() ? IdKind::name : IdKind::integer),
            graph.ids.is_integral() ? " with integers for ids, not names"
                                    : " with names for ids, not integers");
  reject_if(read.bipartite && !graph.ids.is_bipartite,
            " with one id space; prepare it again with --bipartite");
  reject_if(!read.vertices_file.empty(), ", so --vertices does not apply");
  reject_if(!read.format.empty(), ", so --format does not apply");
  reject_if(!read.columns.empty(), ", so --columns does not apply");
  reject_if(!read.where.empty(), ", so --where does not apply; pass it to prepare");
  reject_if(!read.encoding.empty(), ", so --encoding does not apply");
  reject_if(read.header.has_value(), ", so --header and --no-header do not apply");
  reject_if(read.weights == WeightUse::non_negative && manifest.has_negative_weights,
            " with a negative or NaN weight");
}

/// Items [begin, end) of one part.
struct PartRange {
  std::size_t part;
  std::uint64_t begin;
  std::uint64_t end;
};

/// This rank's equal fraction of all parts' items, of which a part has `part.*count`.
std::vector<PartRange> select_own_ranges(std::span<const PartSummary> parts,
                                         std::uint64_t PartSummary::*count,
                                         const Communicator& comm) {
  std::uint64_t total = 0;
  for (const PartSummary& part : parts) total += part.*count;
  const std::uint64_t own_begin = total * comm.rank() / comm.size();
  const std::uint64_t own_end = total * (comm.rank() + 1) / comm.size();
  std::vector<PartRange> ranges;
  std::uint64_t start = 0;
  for (std::size_t part = 0; part < parts.size(); start += parts[part++].*count) {
    const std::uint64_t begin = std::max(own_begin, start);
    const std::uint64_t end = std::min(own_end, start + parts[part].*count);
    if (begin < end) ranges.push_back({part, begin - start, end - start});
  }
  return ranges;
}

/// The records of `chunk` whose source the part owns, in global ids. Over all parts, that is each
/// record once.
EdgeChunk select_owned_records(const EdgeChunk& chunk, std::uint64_t owned_count,
                               const Array<GlobalId>& ids, bool is_narrow) {
  std::vector<std::size_t> selected;
  for (std::size_t i = 0; i < chunk.size(); ++i) {
    if (chunk.narrow[i].source < owned_count) selected.push_back(i);
  }
  EdgeChunk result{
      .weights = Array<double>(chunk.weights.empty() ? 0 : selected.size()),
      .fields = StringTable::collect(chunk.fields.empty() ? 0 : selected.size(),
                                     [&](std::size_t i) { return chunk.fields[selected[i]]; })};
  for (std::size_t i = 0; i < result.weights.size(); ++i)
    result.weights[i] = chunk.weights[selected[i]];
  const auto convert = [&]<class Id>(Array<Edge<Id>>& edges) {
    edges = Array<Edge<Id>>(selected.size());
    for (std::size_t i = 0; i < selected.size(); ++i) {
      const auto [source, target] = chunk.narrow[selected[i]];
      edges[i] = {static_cast<Id>(ids[source]), static_cast<Id>(ids[target])};
    }
  };
  if (is_narrow) {
    convert(result.narrow);
  } else {
    convert(result.wide);
  }
  return result;
}

/// Whether every vertex has exactly one owner, judged by a sum of hashes.
bool has_unique_owners(const Fragment& fragment, RankContext& context) {
  const BlockDistribution& distribution = fragment.dictionary.distribution;
  const int rank = context.comm.rank();
  const std::uint64_t owned_sum = sum_terms(context.pool, fragment.owned_count, [&](std::size_t i) {
    return mix_hash(fragment.global_ids[i]);
  });
  const std::uint64_t expected_sum =
      sum_terms(context.pool, distribution.size(rank),
                [first = distribution.start(rank)](std::size_t i) { return mix_hash(first + i); });
  return all_reduce(context.comm, owned_sum - expected_sum) == 0;
}

}  // namespace

PreparedGraph::PreparedGraph(const ReadOptions& read, ThreadPool& pool)
    : directory_(read.address), manifest_(Manifest::read(directory_ + kManifestFile, pool)) {
  validate_read_options(read, manifest_);
  GraphDescription& graph = manifest_.description;
  const std::size_t part_count = manifest_.parts.size();
  graph.assumptions = {
      fmt::format("prepared for {} rank{}", part_count, part_count == 1 ? "" : "s"),
      graph.directed ? "directed" : "undirected"};
  if (graph.weighted && read.weights == WeightUse::ignore) {
    graph.weighted = false;
    graph.assumptions.emplace_back("weights ignored");
  }
  if (!read.keep_fields) graph.vertex_schema = graph.edge_schema = "";
}

bool PreparedGraph::is_placed_for(const PlacementOptions& options, int rank_count) const {
  const std::uint64_t threshold = manifest_.record.hub_threshold;
  return std::cmp_equal(rank_count, manifest_.parts.size()) && options.memory_bytes.empty() &&
         options.hub_threshold.value_or(threshold) == threshold &&
         (options.placement == Placement::automatic || options.placement == manifest_.placement);
}

StoredPart PreparedGraph::open_part(std::size_t index) const {
  return {get_part_path(directory_, index), manifest_.parts[index], manifest_.description};
}

std::uint64_t PreparedGraph::count_vertices() const {
  std::uint64_t count = 0;
  for (const PartSummary& part : manifest_.parts) count += part.key_count;
  return count;
}

Graph PreparedGraph::map_part(bool defers_record_validation, RankContext& context) const {
  context.progress.begin("opening");
  ThreadPool& pool = context.pool;
  const int rank = context.comm.rank();
  const PartSummary& summary = manifest_.parts[rank];
  const auto part = std::make_shared<const StoredPart>(open_part(rank));
  Fragment fragment{.description = manifest_.description,
                    .dictionary = part->read_dictionary(pool),
                    .total_record_count = manifest_.total_record_count,
                    .is_degree_ordered = manifest_.is_degree_ordered,
                    .mirror_degree = manifest_.mirror_degree,
                    .owned_count = static_cast<LocalId>(summary.owned_count),
                    .global_ids = part->read_global_ids(count_vertices(), pool)};
  fragment.dictionary.distribution = BlockDistribution(summary.key_count, context.comm);
  part->file().require(has_unique_owners(fragment, context), "vertex id");
  part->read_neighborhood(manifest_.parts, rank, fragment, pool);
  fragment.links = fragment.build_halo_plan([](LocalId) { return true; }, context);
  for (std::size_t i = 0; i < summary.chunk_count; ++i)
    fragment.records.push_back(part->map_chunk(i, pool));
  if (!defers_record_validation) part->validate_chunks(0, summary.chunk_count, pool);
  return {std::move(fragment), part, !defers_record_validation, pool};
}

Dictionary PreparedGraph::read_dictionary(RankContext& context) const {
  const std::vector<PartRange> ranges =
      select_own_ranges(manifest_.parts, &PartSummary::key_count, context.comm);
  std::vector<Dictionary> shards;
  std::vector<std::uint64_t> offsets{0};
  for (const PartRange& range : ranges) {
    shards.push_back(open_part(range.part).read_dictionary(context.pool));
    offsets.push_back(offsets.back() + range.end - range.begin);
  }
  // The function that maps i to item i of the concatenated ranges of a column.
  const auto concatenate = [&](auto get_column) {
    return [&, get_column](std::size_t i) {
      const std::size_t shard = std::ranges::upper_bound(offsets, i) - offsets.begin() - 1;
      return (*get_column(shards[shard]))[ranges[shard].begin + i - offsets[shard]];
    };
  };
  const std::size_t size = offsets.back();
  Dictionary dictionary{.distribution = BlockDistribution(size, context.comm)};
  if (manifest_.description.ids.has_string_keys()) {
    dictionary.keys = tabulate_strings(context.pool, size, concatenate([](const Dictionary& shard) {
                                         return &std::get<StringTable>(shard.keys);
                                       }));
  } else {
    dictionary.keys = tabulate_array(context.pool, size, concatenate([](const Dictionary& shard) {
                                       return &std::get<Array<std::uint64_t>>(shard.keys);
                                     }));
  }
  if (!manifest_.description.vertex_schema.empty()) {
    dictionary.fields = tabulate_strings(
        context.pool, size, concatenate([](const Dictionary& shard) { return &shard.fields; }));
  }
  return dictionary;
}

std::vector<EdgeChunk> PreparedGraph::read_records(RankContext& context) const {
  const std::uint64_t vertex_count = count_vertices();
  std::vector<EdgeChunk> records;
  for (const PartRange& range :
       select_own_ranges(manifest_.parts, &PartSummary::chunk_count, context.comm)) {
    const StoredPart part = open_part(range.part);
    const Array<GlobalId> ids = part.read_global_ids(vertex_count, context.pool);
    part.validate_chunks(range.begin, range.end, context.pool);
    const std::size_t first = records.size();
    for (std::uint64_t index = range.begin; index < range.end; ++index) {
      records.push_back(part.map_chunk(index, context.pool));
    }
    context.pool.parallel_for_tasks(records.size() - first, [&](std::size_t i, int) {
      records[first + i] =
          select_owned_records(records[first + i], manifest_.parts[range.part].owned_count, ids,
                               vertex_count < UINT32_MAX);
    });
  }
  return records;
}

NumberedGraph PreparedGraph::read_unplaced(RankContext& context) const {
  context.progress.begin("opening");
  NumberedGraph graph{.description = manifest_.description, .dictionary = read_dictionary(context)};
  // Reading the dictionary has validated the vertex count, which bounds the records' ids.
  graph.records = read_records(context);
  graph.description.assumptions.emplace_back("placed again");
  LocalIdTable table = build_local_id_table(graph.records, {}, 0, context.pool);
  graph.slot_indices = std::move(table.slot_indices);
  graph.vertices = std::get<Array<std::uint64_t>>(std::move(table.keys));
  const BlockDistribution& distribution = graph.dictionary.distribution;
  graph.shard_degrees =
      make_filled_array<std::uint64_t>(context.pool, distribution.size(context.comm.rank()), 0);
  GatherScatterPlan(distribution, graph.vertices.span(), context)
      .scatter(
          [&](std::size_t i) { return table.degrees[i]; }, context,
          [&](LocalId vertex, std::uint64_t degree) { graph.shard_degrees[vertex] += degree; });
  return graph;
}

}  // namespace hubwire
