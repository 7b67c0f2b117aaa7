#include "job/session/graph_queries.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "core/operators/sort_items.hpp"
#include "io/edge_chunks.hpp"
#include "io/graphbuffer/record.hpp"
#include "io/merge_vertices.hpp"
#include "job/results/external_ids.hpp"
#include "job/session/subgraphs.hpp"
#include "platform/parallel_algorithms.hpp"
#include "transport/collectives/shuffle.hpp"

namespace hubwire {
namespace {

std::uint64_t get_field_word(const FieldValue& field) {
  return std::visit(
      []<class Value>(const Value& value) {
        std::uint64_t word = 0;
        if constexpr (std::is_arithmetic_v<Value>) std::memcpy(&word, &value, sizeof value);
        return word;
      },
      field);
}

ResultColumn decode_field_column(const Schema& schema, std::size_t index,
                                 const StringTable& records, ThreadPool& pool) {
  // Indexed by FieldType.
  constexpr std::array kTypes{ResultType::boolean, ResultType::int64, ResultType::uint64,
                              ResultType::float64, ResultType::string};
  const Column& field = schema.columns()[index];
  ResultColumn column{.name = field.name,
                      .type = kTypes.at(static_cast<std::size_t>(field.type)),
                      .role = ResultRole::attribute};
  const auto get_field = [&](std::size_t row) {
    return records[row].empty() ? FieldValue() : schema.field(records[row], index);
  };
  const std::size_t row_count = records.size();
  column.validity.words =
      tabulate_array(pool, Bitmap::count_words(row_count), [&](std::size_t word) {
        return make_mask(64 * word, row_count,
                         [&](std::size_t row) { return get_field(row).index() != 0; });
      });
  if (column.type == ResultType::string) {
    column.strings = tabulate_strings(pool, row_count, [&](std::size_t row) {
      return column.is_null(row) ? std::string_view() : std::get<std::string_view>(get_field(row));
    });
  } else {
    column.words = tabulate_array(pool, row_count,
                                  [&](std::size_t row) { return get_field_word(get_field(row)); });
  }
  return column;
}

/// A field whose name is taken gets an underscore appended.
void append_field_columns(const std::string& encoded_schema, const StringTable& records,
                          ResultTable& table, ThreadPool& pool) {
  const Schema schema = Schema::decode(encoded_schema);
  for (std::size_t index = 0; index < schema.size(); ++index) {
    ResultColumn column = decode_field_column(schema, index, records, pool);
    while (std::ranges::count(table.columns, column.name, &ResultColumn::name) > 0) {
      column.name += '_';
    }
    table.columns.push_back(std::move(column));
  }
}

template <std::size_t kWordCount>
using WordRow = std::array<std::uint64_t, kWordCount>;

template <std::size_t kWordCount>
Array<std::uint64_t> get_word_column(const Array<WordRow<kWordCount>>& rows, std::size_t index,
                                     ThreadPool& pool) {
  return tabulate_array(pool, rows.size(), [&](std::size_t row) { return rows[row][index]; });
}

/// The vertices adjacent to `frontier` that are not in `visited`, to which it adds them.
Array<LocalId> expand_neighborhood(const Fragment& fragment, const Csr& csr,
                                   const Array<LocalId>& frontier, Bitmap& visited,
                                   RankContext& context) {
  constexpr std::size_t kFrontierGrain = 256;
  const int own_rank = context.comm.rank();
  const Array<LocalId> candidates = shuffle_items<LocalId>(
      context, frontier.size(), kFrontierGrain,
      [&](std::size_t begin, std::size_t end, ShuffleWriter<LocalId>& writer) {
        for (const LocalId vertex : frontier.span().subspan(begin, end - begin)) {
          for (const LocalId neighbor : csr[vertex]) {
            if (neighbor < fragment.owned_count) {
              if (!visited.test(neighbor)) writer.emit(own_rank, neighbor);
            } else {
              const GhostAddress& owner = fragment.ghost_addresses[neighbor - fragment.owned_count];
              writer.emit(owner.rank, owner.vertex);
            }
          }
        }
      });
  return collect_items<LocalId>(
      context.pool, candidates.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<LocalId>& items) {
        for (std::size_t i = begin; i < end; ++i) {
          if (visited.test_and_set(candidates[i])) items.push_back(candidates[i]);
        }
      });
}

}  // namespace

ResultTable list_vertex_ids(const Fragment& fragment, RankContext& context) {
  ResultRows rows{.is_dictionary_order = true};
  rows.columns.push_back(
      {"vertex", ValueKind::vertex, list_dictionary_vertices(fragment, context)});
  return make_result_table(rows, fragment, context);
}

ResultTable list_vertices(const Fragment& fragment, RankContext& context) {
  ResultTable table = list_vertex_ids(fragment, context);
  append_field_columns(fragment.description.vertex_schema, fragment.dictionary.fields, table,
                       context.pool);
  return table;
}

ResultTable list_edges(Graph& graph, RankContext& context) {
  const GraphDescription& description = graph.fragment().description;
  ThreadPool& pool = context.pool;
  std::vector<EdgeChunk> chunks = select_records(
      graph, [](const EdgeChunk&, std::size_t) { return true; }, context);
  std::vector<std::uint64_t> offsets{0};
  std::vector<StringTable> chunk_fields;
  for (EdgeChunk& chunk : chunks) {
    offsets.push_back(offsets.back() + chunk.size());
    chunk_fields.push_back(std::move(chunk.fields));
  }
  const BlockDistribution record_distribution(offsets.back(), context.comm);
  const std::uint64_t first_record = record_distribution.start(context.comm.rank());
  // The source, the target, the weight's bits and the record's index in the whole graph.
  Array<WordRow<4>> edges(offsets.back());
  pool.parallel_for_tasks(chunks.size(), [&](std::size_t index, int) {
    const EdgeChunk chunk = std::move(chunks[index]);
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      const auto [source, target] = get_edge(chunk, i);
      const double weight = description.weighted ? chunk.weights[i] : 1;
      edges[offsets[index] + i] = {source, target, std::bit_cast<std::uint64_t>(weight),
                                   first_record + offsets[index] + i};
    }
  });
  edges = sort_items(context, std::move(edges));

  ResultRows rows{.row_key = RowKey::edge};
  rows.columns.push_back({"source", ValueKind::vertex, get_word_column(edges, 0, pool)});
  rows.columns.push_back({"target", ValueKind::vertex, get_word_column(edges, 1, pool)});
  if (description.weighted) {
    rows.columns.push_back({"weight", ValueKind::real, get_word_column(edges, 2, pool)});
  }
  ResultTable table = make_result_table(rows, graph.fragment(), context);
  if (!description.edge_schema.empty()) {
    const StringTable fields =
        gather_strings(record_distribution, get_word_column(edges, 3, pool).span(),
                       concatenate_string_tables(chunk_fields, pool), context);
    append_field_columns(description.edge_schema, fields, table, pool);
  }
  return table;
}

ResultTable list_neighbors(Graph& graph, const NeighborhoodQuery& query, RankContext& context) {
  const Fragment& fragment = graph.fragment();
  const Csr& csr = graph.get_csr(query.direction, context);
  Bitmap visited(fragment.owned_count);
  Array<LocalId> frontier =
      Array<LocalId>::copy_of(fragment.find_owned(query.sources, context.pool));
  for (const LocalId source : frontier) visited.set(source);
  // A global id and its hop count.
  std::vector<WordRow<2>> reached;
  for (std::uint64_t hops = 0; all_reduce(context.comm, frontier.size()) > 0; ++hops) {
    if (hops > 0 || query.includes_sources) {
      const std::size_t offset = reached.size();
      reached.resize(offset + frontier.size());
      context.pool.parallel_for(frontier.size(), [&](std::size_t i) {
        reached[offset + i] = {fragment.global_ids[frontier[i]], hops};
      });
    }
    if (hops == query.depth) break;
    frontier = expand_neighborhood(fragment, csr, frontier, visited, context);
  }
  const Array<WordRow<2>> sorted = sort_items(context, Array<WordRow<2>>::copy_of(reached));
  ResultRows rows;
  rows.columns.push_back({"vertex", ValueKind::vertex, get_word_column(sorted, 0, context.pool)});
  rows.columns.push_back(
      {"value", ValueKind::signed_integer, get_word_column(sorted, 1, context.pool)});
  return make_result_table(rows, fragment, context);
}

}  // namespace hubwire
