#include "io/text/shard_assembly.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <iterator>
#include <limits>
#include <utility>

#include "io/even_ranges.hpp"
#include "io/printable.hpp"
#include "io/text/field_types.hpp"
#include "io/text/id_unification.hpp"
#include "platform/cgroup_limits.hpp"
#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {
namespace {

void validate_metis_counters(const ParsedInput& input, const RowCounters& counters) {
  const std::uint64_t vertex_count = (*input.layout.declared_vertex_counts)[0];
  const std::uint64_t edge_count = input.layout.declared_edge_count.value_or(0);
  // Writers disagree on whether a self-loop counts as half an edge or a whole one.
  const bool has_all_edges = counters.entry_count == 2 * edge_count ||
                             counters.entry_count + counters.self_loop_count == 2 * edge_count;
  // Editors remove the empty lines of trailing isolated vertices; the edge count shows any loss.
  const bool has_all_lines =
      counters.vertex_line_count == vertex_count || input.layout.vertex_field_count == 0;
  if (!has_all_edges || !has_all_lines || edge_count > counters.entry_count) {
    throw InputError(fmt::format(
        "{} declares {} vertices and {} edges, each listed at both endpoints, but has {} nonempty "
        "lines with {} entries; it is truncated, or an edge list that needs --format edgelist",
        input.name, vertex_count, edge_count, counters.vertex_line_count, counters.entry_count));
  }
  if (counters.asymmetry_hash != 0) {
    throw InputError(input.name +
                     " does not list each edge equally at both endpoints, as METIS must");
  }
}

// Also adds the counts of skipped rows to the assumptions.
void validate_counters(ParsedInput& input, Communicator& comm) {
  RowCounters counters;
  for (const ParsedBlock& block : input.blocks) counters = counters + block.counters;
  counters = all_reduce(comm, counters);
  TextLayout& layout = input.layout;
  if (counters.repeated_header_count > 0) {
    layout.assumptions.push_back(
        fmt::format("{} repeated headers skipped", counters.repeated_header_count));
  }
  if (!layout.predicates.empty()) {
    layout.assumptions.push_back(fmt::format("{} of {} rows match the filter",
                                             counters.entry_count - counters.filtered_count,
                                             counters.entry_count));
  }
  if (counters.missing_id_count > 0) {
    layout.assumptions.push_back(
        fmt::format("{} {}{} with a missing id dropped", counters.missing_id_count,
                    layout.row_kind == RowKind::vertex ? "vertex row" : "row",
                    counters.missing_id_count == 1 ? "" : "s"));
  }
  if (layout.row_kind == RowKind::metis) return validate_metis_counters(input, counters);
  const std::uint64_t actual = counters.entry_count;
  const std::uint64_t declared = layout.declared_edge_count.value_or(actual);
  if (actual == declared || (actual > declared && layout.is_edge_count_minimum)) return;
  std::string remedy;
  if (layout.is_edge_count_minimum) {
    // That format ignores the comments, and with them the direction.
    remedy = fmt::format(". To read it as it is, use --format edgelist{}",
                         layout.is_directed ? "" : " --undirected");
  }
  throw InputError(fmt::format("{} declares {} edges but holds {}{}{}", input.name, declared,
                               actual, actual < declared ? "; it may be truncated" : "", remedy));
}

void replace_events_by_edges(ParsedInput& edges, bool is_bipartite, RankContext& context) {
  std::vector<std::vector<EdgeEvent>> events;
  events.reserve(edges.blocks.size());
  for (ParsedBlock& block : edges.blocks) events.push_back(std::move(block.events));
  for (EdgeChunk& chunk :
       apply_edge_events(events, edges.layout.is_directed || is_bipartite, context)) {
    edges.blocks.push_back({.edges = std::move(chunk)});
  }
}

// Appends this rank's range of the vertices 1 to `count` of one side, except those that the vertex
// list has, whose records must be the only ones.
void append_declared_vertices(std::uint64_t count, std::optional<Side> side,
                              const std::vector<ParsedBlock>& listed_blocks,
                              std::vector<ParsedBlock>& blocks, RankContext& context) {
  const Array<std::uint64_t> listed = shuffle_items<std::uint64_t>(
      context, listed_blocks.size(), 1,
      [&](std::size_t index, std::size_t, ShuffleWriter<std::uint64_t>& writer) {
        const ParsedBlock& block = listed_blocks[index];
        if (block.vertex_type.encoding != IdEncoding::word) return;
        for (std::size_t row = 0; row < block.vertices.size(); ++row) {
          const std::uint64_t offset = block.vertices[row] - 1;
          if (offset >= count || (side && block.vertex_sides[row] != side)) continue;
          writer.emit(get_even_range_owner(offset, count, context.comm), offset);
        }
      });
  const std::pair<std::uint64_t, std::uint64_t> range = get_even_range(count, context.comm);
  std::vector<std::atomic<bool>> is_listed(listed.empty() ? 0 : range.second - range.first);
  context.pool.parallel_for(listed.size(), [&](std::size_t index) {
    is_listed[listed[index] - range.first].store(true, std::memory_order_relaxed);
  });
  constexpr std::size_t kBlockSize = 1 << 18;
  const std::size_t first_block = blocks.size();
  blocks.resize(first_block + (range.second - range.first + kBlockSize - 1) / kBlockSize);
  context.pool.parallel_for_ranges(range.second - range.first, kBlockSize,
                                   [&](std::size_t begin, std::size_t end, int) {
                                     ParsedBlock& block = blocks[first_block + begin / kBlockSize];
                                     block.vertices.reserve(end - begin);
                                     for (std::size_t index = begin; index < end; ++index) {
                                       if (is_listed.empty() || !is_listed[index])
                                         block.vertices.push_back(range.first + index + 1);
                                     }
                                     if (side)
                                       block.vertex_sides.assign(block.vertices.size(), *side);
                                   });
}

// The first `listed_block_count` blocks have records. Other vertices get a record of nulls.
void collect_vertices(std::span<ParsedBlock> blocks, std::size_t listed_block_count,
                      const Schema& schema, EdgeShard& shard, ThreadPool& pool) {
  std::string null_record;
  if (schema.size() > 0 && std::ranges::all_of(schema.columns(), &Column::nullable)) {
    schema.append_record(std::vector<FieldValue>(schema.size()), null_record);
  }
  std::vector<std::uint64_t> row_offsets = {0};
  std::vector<std::uint64_t> byte_offsets = {0};
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    const std::size_t count = blocks[index].vertices.size();
    row_offsets.push_back(row_offsets.back() + count);
    byte_offsets.push_back(byte_offsets.back() + (index < listed_block_count
                                                      ? blocks[index].records.bytes.size()
                                                      : count * null_record.size()));
  }
  shard.declared = Array<std::uint64_t>(row_offsets.back());
  StringTable& records = shard.declared_fields;
  if (schema.size() > 0) {
    records = {Array<std::uint64_t>(row_offsets.back()), Array<char>(byte_offsets.back())};
  }
  pool.parallel_for_tasks(blocks.size(), [&](std::size_t index, int) {
    const ParsedBlock& block = blocks[index];
    std::ranges::copy(block.vertices, shard.declared.data() + row_offsets[index]);
    std::uint64_t offset = byte_offsets[index];
    for (std::size_t row = 0; row < block.vertices.size() && schema.size() > 0; ++row) {
      const std::string_view record = index < listed_block_count ? block.records[row] : null_record;
      offset += record.copy(records.bytes.data() + offset, record.size());
      records.ends[row_offsets[index] + row] = offset;
    }
  });
}

void append_id_assumptions(ParsedInput& edges, const UnifiedIds& ids) {
  TextLayout& layout = edges.layout;
  if (ids.schema.type == IdType::string) {
    if (layout.is_header_guessed && !ids.example_name.empty()) {
      throw InputError(
          fmt::format("{}: {} is a name, so the first row could be a header or an edge; use "
                      "--header or --no-header",
                      edges.name, quote_text(ids.example_name)));
    }
    layout.assumptions.push_back(layout.has_integer_sample && !ids.example_name.empty()
                                     ? "ids are names, because of " + quote_text(ids.example_name)
                                     : "ids are names");
  }
  if (ids.schema.type == IdType::uuid) layout.assumptions.emplace_back("ids are UUIDs");
  if (ids.schema.type == IdType::int64) layout.assumptions.emplace_back("ids are signed integers");
  if (ids.schema.is_bipartite) layout.assumptions.emplace_back("bipartite");
}

std::string get_weight_column_name(const TextLayout& layout, const Schema& edge_schema) {
  if (!layout.weight || layout.header.empty() || layout.weight == layout.dictionary_column)
    return "";
  // Schema may have renamed a kept column to make it distinct.
  const auto kept = std::ranges::find(layout.kept_columns, *layout.weight);
  return kept == layout.kept_columns.end()
             ? layout.header[*layout.weight]
             : edge_schema.columns()[kept - layout.kept_columns.begin()].name;
}

}  // namespace

void validate_declared_vertices(const ParsedInput& edges, Communicator& comm) {
  if (!edges.layout.declared_vertex_counts) return;
  constexpr std::uint64_t kBytesPerVertex = 64;
  const std::uint64_t memory_bytes = get_memory_limit();
  const std::uint64_t limit = all_reduce(
      comm,
      std::min<std::uint64_t>(memory_bytes / kBytesPerVertex, std::numeric_limits<int>::max()));
  const std::uint64_t count = std::ranges::max(*edges.layout.declared_vertex_counts);
  if (count > limit) {
    throw InputError(fmt::format("{} declares {} vertices; the limit on these ranks is {}",
                                 edges.name, count, limit));
  }
}

EdgeShard assemble_shard(ParsedInput edges, ParsedInput vertices, IdDictionaries& dictionaries,
                         const ReadOptions& options, RankContext& context) {
  const TextLayout& layout = edges.layout;
  validate_counters(edges, context.comm);
  validate_counters(vertices, context.comm);
  if (layout.has_edge_events) replace_events_by_edges(edges, options.bipartite, context);
  const Schema edge_schema = encode_records(layout, false, edges.blocks, context);
  const bool has_unlisted_vertices = all_max(
      context.comm,
      layout.declared_vertex_counts ||
          std::ranges::any_of(edges.blocks, [](auto& block) { return !block.vertices.empty(); }));
  const Schema vertex_schema =
      encode_records(vertices.layout, has_unlisted_vertices, vertices.blocks, context);

  std::vector<ParsedBlock> declared_blocks;
  for (std::size_t side = 0; layout.declared_vertex_counts && side < (options.bipartite ? 2U : 1U);
       ++side) {
    append_declared_vertices(
        (*layout.declared_vertex_counts)[side],
        options.bipartite ? std::optional(static_cast<Side>(side)) : std::nullopt, vertices.blocks,
        declared_blocks, context);
  }
  std::vector<ParsedBlock> blocks = std::move(vertices.blocks);
  const std::size_t listed_block_count = blocks.size();
  std::ranges::move(declared_blocks, std::back_inserter(blocks));
  std::ranges::move(edges.blocks, std::back_inserter(blocks));
  UnifiedIds ids = unify_ids(blocks, dictionaries, options, context);
  append_id_assumptions(edges, ids);

  EdgeShard shard{.description = {.directed = layout.is_directed,
                                  .weighted = layout.weight.has_value(),
                                  .ids = ids.schema,
                                  .vertex_schema = vertex_schema.encode(),
                                  .edge_schema = edge_schema.encode(),
                                  .assumptions = layout.assumptions,
                                  .weight_column = get_weight_column_name(layout, edge_schema)},
                  .names = std::move(ids.names)};
  std::ranges::copy(vertices.layout.assumptions, std::back_inserter(shard.description.assumptions));
  shard.description.assumptions.emplace_back(layout.is_directed ? "directed" : "undirected");
  collect_vertices(blocks, listed_block_count, vertex_schema, shard, context.pool);
  for (ParsedBlock& block : blocks) {
    if (block.edges.size() == 0) continue;
    block.edges.fields = std::move(block.records);
    shard.chunks.push_back(std::move(block.edges));
  }
  return shard;
}

}  // namespace hubwire
