#include "job/session/subgraphs.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "io/edge_chunks.hpp"
#include "io/graphbuffer/record.hpp"
#include "io/printable.hpp"
#include "io/string_table_builder.hpp"
#include "io/table/column_resolver.hpp"
#include "io/table/row_filter.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// A `--where` condition on the edge records of a fragment.
class EdgeCondition {
 public:
  EdgeCondition(const std::string& text, const GraphDescription& description)
      : predicate_(parse_row_predicate(text)), schema_(Schema::decode(description.edge_schema)) {
    std::vector<std::string> names;
    for (const Column& column : schema_.columns()) names.push_back(column.name);
    if (description.weighted) names.emplace_back(kWeightColumn);
    if (names.empty()) {
      throw InputError(fmt::format("condition {}: the edges have no columns", quote_text(text)));
    }
    column_ = get_column_index(predicate_.column, names, names.size());
    const FieldType type = is_weight() ? FieldType::float64 : schema_.columns()[column_].type;
    if (const std::string value = absl::AsciiStrToLower(predicate_.value);
        type == FieldType::boolean && (value == "true" || value == "false")) {
      predicate_.number = value == "true" ? 1 : 0;
    }
    if (type != FieldType::string && !predicate_.number) {
      throw InputError(fmt::format("column {} has type {}, and cannot be compared with {}",
                                   quote_text(names[column_]), get_type_name(type),
                                   quote_text(predicate_.value)));
    }
  }

  bool matches(const EdgeChunk& chunk, std::size_t index) const {
    if (is_weight()) return predicate_.matches_real(chunk.weights[index]);
    return std::visit(
        [&]<class Value>(Value value) {
          if constexpr (std::is_same_v<Value, std::monostate>) {
            return false;
          } else if constexpr (std::is_same_v<Value, std::string_view>) {
            return matches_string(value);
          } else if constexpr (std::is_same_v<Value, double>) {
            return predicate_.matches_real(value);
          } else {
            return predicate_.matches_integer(value);
          }
        },
        schema_.field(chunk.fields[index], column_));
  }

 private:
  bool is_weight() const { return column_ == schema_.size(); }

  bool matches_string(std::string_view value) const {
    if (const std::optional<bool> is_match = predicate_.match_text(value)) return *is_match;
    throw InputError(fmt::format("the value {} in column {} cannot be compared with {}",
                                 quote_text(value), quote_text(predicate_.column),
                                 quote_text(predicate_.value)));
  }

  RowPredicate predicate_;
  Schema schema_;
  std::size_t column_ = 0;
};

/// Places the graph with the parent's global ids as its keys, which hashes no string and keeps the
/// order of the ids, and then replaces them by the parent's keys.
LoadedGraph place_subgraph(const Fragment& parent, std::vector<EdgeChunk> records,
                           Array<GlobalId> declared_vertices, const PlacementOptions& placement,
                           RankContext& context) {
  EdgeShard shard{.description = parent.description,
                  .chunks = std::move(records),
                  .declared = std::move(declared_vertices)};
  shard.description.ids = {};
  shard.description.vertex_schema.clear();
  PlacedFragment placed = place_graph(std::move(shard), placement, context);
  Dictionary& dictionary = placed.fragment.dictionary;
  const Array<GlobalId> parent_ids = std::get<Array<std::uint64_t>>(std::move(dictionary.keys));
  dictionary.keys = parent.dictionary.gather_keys(parent_ids.span(), context);
  if (!parent.description.vertex_schema.empty()) {
    dictionary.fields = gather_strings(parent.dictionary.distribution, parent_ids.span(),
                                       parent.dictionary.fields, context);
  }
  placed.fragment.description = parent.description;
  // The row with the invalid weight may have been removed.
  if (parent.description.weighted) placed.fragment.description.weight_error.clear();
  return {Graph(std::move(placed.fragment)), placed.placement, 0, 0, std::move(placed.record)};
}

}  // namespace

Array<GlobalId> list_dictionary_vertices(const Fragment& fragment, RankContext& context) {
  const BlockDistribution& distribution = fragment.dictionary.distribution;
  const GlobalId first = distribution.start(context.comm.rank());
  return tabulate_array(context.pool, distribution.size(context.comm.rank()),
                        [first](std::size_t i) { return GlobalId{first + i}; });
}

std::vector<EdgeChunk> select_records(Graph& graph, RecordPredicate should_keep,
                                      RankContext& context) {
  const Fragment& fragment = graph.fragment();
  const std::span<const EdgeChunk> records = graph.get_records(context);
  std::vector<EdgeChunk> selected(records.size());
  context.progress.begin("selecting edges", records.size());
  context.pool.parallel_for_tasks(records.size(), [&](std::size_t chunk_index, int) {
    const EdgeChunk& chunk = records[chunk_index];
    std::vector<std::uint64_t> endpoints;
    std::vector<double> weights;
    StringTableBuilder fields;
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      const auto [source, target] = chunk.narrow[i];
      if (source >= fragment.owned_count || !should_keep(chunk, i)) continue;
      endpoints.push_back(fragment.global_ids[source]);
      endpoints.push_back(fragment.global_ids[target]);
      if (!chunk.weights.empty()) weights.push_back(chunk.weights[i]);
      if (!chunk.fields.empty()) fields.add(chunk.fields[i]);
    }
    selected[chunk_index] = make_edge_chunk(endpoints, weights);
    selected[chunk_index].fields = fields.take();
    context.progress.advance(1);
  });
  std::erase_if(selected, [](const EdgeChunk& chunk) { return chunk.size() == 0; });
  return selected;
}

LoadedGraph filter_edges(Graph& graph, const std::vector<std::string>& conditions,
                         bool should_drop_isolated, const PlacementOptions& placement,
                         RankContext& context) {
  const Fragment& fragment = graph.fragment();
  std::vector<EdgeCondition> parsed;
  parsed.reserve(conditions.size());
  for (const std::string& text : conditions) parsed.emplace_back(text, fragment.description);
  const auto should_keep = [&](const EdgeChunk& chunk, std::size_t index) {
    return std::ranges::all_of(
        parsed, [&](const EdgeCondition& condition) { return condition.matches(chunk, index); });
  };
  Array<GlobalId> vertices;
  if (!should_drop_isolated) vertices = list_dictionary_vertices(fragment, context);
  return place_subgraph(fragment, select_records(graph, should_keep, context), std::move(vertices),
                        placement, context);
}

LoadedGraph extract_subgraph(Graph& graph, std::span<const GlobalId> vertices,
                             const PlacementOptions& placement, RankContext& context) {
  const Fragment& fragment = graph.fragment();
  const Array<bool> is_member =
      tabulate_array(context.pool, fragment.local_count(), [&](std::size_t vertex) {
        return std::ranges::binary_search(vertices, fragment.global_ids[vertex]);
      });
  const auto should_keep = [&](const EdgeChunk& chunk, std::size_t index) {
    return is_member[chunk.narrow[index].source] && is_member[chunk.narrow[index].target];
  };
  const std::size_t rank = context.comm.rank();
  const std::size_t begin = vertices.size() * rank / context.comm.size();
  const std::size_t end = vertices.size() * (rank + 1) / context.comm.size();
  return place_subgraph(fragment, select_records(graph, should_keep, context),
                        Array<GlobalId>::copy_of(vertices.subspan(begin, end - begin)), placement,
                        context);
}

LoadedGraph reverse_edges(Graph& graph, const PlacementOptions& placement, RankContext& context) {
  std::vector<EdgeChunk> records = select_records(
      graph, [](const EdgeChunk&, std::size_t) { return true; }, context);
  context.pool.parallel_for_tasks(records.size(), [&](std::size_t index, int) {
    for (auto& edge : records[index].narrow) std::swap(edge.source, edge.target);
    for (auto& edge : records[index].wide) std::swap(edge.source, edge.target);
  });
  return place_subgraph(graph.fragment(), std::move(records),
                        list_dictionary_vertices(graph.fragment(), context), placement, context);
}

}  // namespace hubwire
