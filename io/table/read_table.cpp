#include "io/table/read_table.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>

#include "io/merge_vertices.hpp"
#include "io/printable.hpp"
#include "io/table/column_filter.hpp"
#include "io/table/field_encoder.hpp"
#include "io/table/file_source.hpp"
#include "io/table/id_encoder.hpp"
#include "io/table/table_sample.hpp"
#include "io/table/zip_edges.hpp"
#include "io/text/numbers.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

/// Converts an edge table, which has two id columns, or a vertex table, which has one.
class TableConverter {
 public:
  struct Columns {
    std::vector<std::size_t> ids;
    /// Parallel to `ids`: the argument of mark_missing_ids().
    std::array<bool, 2> is_numeric{};
    std::optional<std::size_t> weight;
    /// Of "source" and "target", in the vertex table of a bipartite graph.
    std::optional<std::size_t> side;
    /// Of "Directed" and "Undirected", which must agree with `is_directed` in every row.
    std::optional<std::size_t> direction;
    bool is_directed = true;
  };

  TableConverter(TableSource& source, const ReadOptions& options, Columns columns,
                 RankContext& context)
      : source_(source),
        options_(options),
        columns_(std::move(columns)),
        context_(context),
        scratch_(context.pool.size()) {
    try {
      std::vector<TableField> id_fields;
      id_fields.reserve(columns_.ids.size());
      for (const std::size_t column : columns_.ids) id_fields.push_back(source.fields[column]);
      id_encoder_.emplace(id_fields, options, context.pool.size());
      if (has_edges()) bind_predicates();
    } catch (const InputError& error) {
      throw InputError(source.name + ": " + error.what());
    }
  }

  EdgeShard convert(GraphDescription description) {
    EdgeShard shard{.description = std::move(description)};
    if (options_.keep_fields) {
      std::vector<std::size_t> excluded = columns_.ids;
      if (columns_.side) excluded.push_back(*columns_.side);
      if (columns_.weight && get_name(*columns_.weight) == kWeightColumn)
        excluded.push_back(*columns_.weight);
      field_encoder_ = FieldEncoder(source_.fields, excluded, shard.description.assumptions);
    }
    scan_table(
        source_, list_columns(), context_,
        [&](const RowBatch& batch, RowSelection& selection, ScanPosition start, int thread_index) {
          convert_slice(batch, selection, start, scratch_[thread_index]);
        });
    shard.description.weight_error = weight_error_.gather_message(source_, context_.comm);
    id_encoder_->finish_shard(shard, source_.name, context_);
    collect_slices(shard);
    if (const std::uint64_t count = all_reduce(context_.comm, missing_count_.load()); count > 0) {
      shard.description.assumptions.push_back(
          fmt::format("{} row{} with a missing id dropped", count, count == 1 ? "" : "s"));
    }
    return shard;
  }

 private:
  struct alignas(64) Scratch {
    std::array<DecodedColumn, 2> ids;
    DecodedColumn values;
    std::vector<std::uint8_t> row_flags;
    std::vector<Side> sides;
  };

  struct ConvertedSlice {
    EdgeChunk edges;
    Array<std::uint64_t> vertices;
    EncodedFields fields;
  };

  bool has_edges() const { return columns_.ids.size() == 2; }
  const std::string& get_name(std::size_t column) const { return source_.fields[column].name; }

  void bind_predicates() {
    std::vector<std::string> names(source_.fields.size());
    std::ranges::transform(source_.fields, names.begin(), &TableField::name);
    for (const std::string& condition : options_.where) {
      RowPredicate predicate = parse_row_predicate(condition);
      const std::size_t column = get_column_index(predicate.column, names, names.size());
      validate_predicate(predicate, source_.fields[column].type);
      predicates_.emplace_back(column, std::move(predicate));
    }
  }

  std::vector<std::size_t> list_columns() const {
    std::vector<std::size_t> columns = field_encoder_.get_columns();
    columns.insert(columns.end(), columns_.ids.begin(), columns_.ids.end());
    for (const auto& column : {columns_.weight, columns_.side, columns_.direction}) {
      if (column) columns.push_back(*column);
    }
    for (const auto& [column, predicate] : predicates_) columns.push_back(column);
    std::ranges::sort(columns);
    columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
    return columns;
  }

  /// Decodes the id columns, after removing the rows that lack an id from `selection`.
  void decode_ids(const RowBatch& batch, RowSelection& selection, Scratch& scratch) {
    std::vector<std::uint8_t>& is_missing = scratch.row_flags;
    is_missing.clear();
    for (std::size_t side = 0; side < columns_.ids.size(); ++side) {
      DecodedColumn& ids = scratch.ids[side];
      ids.decode(batch.columns[columns_.ids[side]], selection);
      mark_missing_ids(ids, columns_.is_numeric[side]);
      if (!ids.null_flags.empty()) is_missing.resize(ids.size);
      for (std::size_t index = 0; index < ids.null_flags.size(); ++index)
        is_missing[index] |= ids.null_flags[index];
    }
    if (is_missing.empty()) return;
    if (!options_.drop_missing) {
      const std::size_t index = std::ranges::find(is_missing, 1) - is_missing.begin();
      const std::size_t side = scratch.ids[0].is_null(index) ? 0 : 1;
      throw RowError(
          index, fmt::format("column {} has no id; skip rows with a missing id with --drop-missing",
                             quote_text(get_name(columns_.ids[side]))));
    }
    selection.remove_rows(is_missing);
    missing_count_ += is_missing.size() - selection.size();
    for (std::size_t side = 0; side < columns_.ids.size(); ++side) {
      scratch.ids[side].decode(batch.columns[columns_.ids[side]], selection);
    }
  }

  Array<double> convert_weights(const DecodedColumn& values, const RowSelection& selection,
                                ScanPosition start) {
    constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
    Array<double> weights(values.size);
    for (std::size_t index = 0; index < values.size; ++index) {
      if (values.is_null(index)) {
        weights[index] = kNaN;
      } else if (values.type.kind == CellKind::string) {
        weights[index] = parse_real(values.strings[index], DecimalMark::point).value_or(kNaN);
      } else {
        weights[index] = values.get_real(index);
      }
    }
    const std::size_t index =
        std::ranges::find_if(weights, [](double weight) { return !(weight >= 0); }) -
        weights.begin();
    if (index == weights.size()) return weights;
    const std::string column = quote_text(get_name(*columns_.weight));
    const std::string message = values.is_null(index)
                                    ? fmt::format("the weight in column {} is missing", column)
                                    : fmt::format("the weight {} in column {} is {}",
                                                  quote_text(values.format_value(index)), column,
                                                  weights[index] < 0 ? "negative" : "not a number");
    if (options_.weights == WeightUse::non_negative) throw RowError(index, message);
    weight_error_.report({start.task, start.row + selection.get_offset(index)}, message, true);
    return weights;
  }

  void validate_directions(const DecodedColumn& values) const {
    const char* expected = columns_.is_directed ? "Directed" : "Undirected";
    for (std::size_t index = 0; index < values.size; ++index) {
      const std::string value = values.format_value(index);
      if (value.empty() || absl::EqualsIgnoreCase(value, expected)) continue;
      throw RowError(
          index,
          fmt::format("column {} has both {} and {}; read all rows as one kind with "
                      "--directed or --undirected",
                      quote_text(get_name(*columns_.direction)), expected, quote_text(value)));
    }
  }

  ConvertedSlice convert_ids(const RowBatch& batch, RowSelection& selection, Scratch& scratch) {
    if (has_edges() && id_encoder_->has_word_keys()) {
      auto edges = try_zip_integer_columns(batch.columns[columns_.ids[0]],
                                           batch.columns[columns_.ids[1]], selection);
      if (edges) return {.edges = std::move(*edges)};
    }
    decode_ids(batch, selection, scratch);
    if (selection.size() == 0) return {};
    for (std::size_t side = 0; side < columns_.ids.size(); ++side) {
      scratch.sides.assign(1, side == 0 ? Side::source : Side::target);
      if (columns_.side) {
        scratch.values.decode(batch.columns[*columns_.side], selection);
        parse_sides(scratch.values, scratch.sides);
      }
      id_encoder_->encode_ids(scratch.ids[side], get_name(columns_.ids[side]), scratch.sides);
    }
    if (has_edges()) return {.edges = zip_edge_chunk(scratch.ids[0].words, scratch.ids[1].words)};
    return {.vertices = Array<std::uint64_t>::copy_of(scratch.ids[0].words)};
  }

  void convert_slice(const RowBatch& batch, RowSelection& selection, ScanPosition start,
                     Scratch& scratch) {
    const auto decode = [&](std::size_t column) -> const DecodedColumn& {
      scratch.values.decode(batch.columns[column], selection);
      return scratch.values;
    };
    for (const auto& [column, predicate] : predicates_) {
      evaluate_predicate(predicate, decode(column), scratch.row_flags);
      selection.remove_rows(scratch.row_flags);
    }
    ConvertedSlice slice = convert_ids(batch, selection, scratch);
    if (selection.size() == 0) return;
    if (columns_.direction) validate_directions(decode(*columns_.direction));
    slice.fields = field_encoder_.encode_slice(batch, selection);
    if (columns_.weight)
      slice.edges.weights = convert_weights(decode(*columns_.weight), selection, start);
    const std::scoped_lock lock(slices_mutex_);
    slices_.emplace(start, std::move(slice));
  }

  void collect_slices(EdgeShard& shard) {
    std::vector<EncodedFields*> fields;
    fields.reserve(slices_.size());
    for (auto& [position, slice] : slices_) fields.push_back(&slice.fields);
    std::string& schema =
        has_edges() ? shard.description.edge_schema : shard.description.vertex_schema;
    schema = field_encoder_.unify_schemas(fields, context_);
    std::vector<Array<std::uint64_t>> vertices;
    std::vector<StringTable> vertex_records;
    for (auto& [position, slice] : slices_) {
      if (has_edges()) {
        slice.edges.fields = std::move(slice.fields.records);
        shard.chunks.push_back(std::move(slice.edges));
      } else {
        vertices.push_back(std::move(slice.vertices));
        vertex_records.push_back(std::move(slice.fields.records));
      }
    }
    shard.declared = concatenate_words(vertices, context_.pool);
    shard.declared_fields = concatenate_string_tables(vertex_records, context_.pool);
  }

  TableSource& source_;
  const ReadOptions& options_;
  Columns columns_;
  RankContext& context_;
  std::vector<std::pair<std::size_t, RowPredicate>> predicates_;
  std::optional<IdEncoder> id_encoder_;
  FieldEncoder field_encoder_;
  /// Indexed by thread.
  std::vector<Scratch> scratch_;
  std::mutex slices_mutex_;
  std::map<ScanPosition, ConvertedSlice> slices_;
  std::atomic<std::uint64_t> missing_count_ = 0;
  FirstScanError weight_error_;
};

/// What resolving the columns throws if weights are required, or "".
std::string find_table_weight_error(TableSource& source, ReadOptions options) {
  options.weights = WeightUse::non_negative;
  try {
    resolve_edge_columns(source, options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace

EdgeShard read_edge_table(TableSource& source, const ReadOptions& options, RankContext& context) {
  const ResolvedColumns resolved = resolve_edge_columns(source, options);
  GraphDescription description{
      .directed = options.directed.value_or(resolved.directed.value_or(true)),
      .assumptions = resolved.assumptions};
  std::vector<std::string>& assumptions = description.assumptions;
  assumptions.insert(assumptions.end(), source.assumptions.begin(), source.assumptions.end());
  TableConverter::Columns columns{
      .ids = {resolved.source, resolved.target},
      .is_numeric = resolved.is_numeric_column,
      .direction = options.directed ? std::nullopt : resolved.direction_column,
      .is_directed = description.directed};
  if (resolved.weight && options.weights != WeightUse::ignore) {
    const auto& [name, type, is_auxiliary] = source.fields[*resolved.weight];
    if (type.is_temporal() || type.kind == CellKind::uuid || type.kind == CellKind::unsupported) {
      throw InputError(
          fmt::format("{}: column {} has {}, not numbers; select the weight with --columns "
                      "SOURCE,TARGET,WEIGHT, "
                      "or none with --columns SOURCE,TARGET",
                      source.name, quote_text(name), describe_type(type)));
    }
    columns.weight = resolved.weight;
    description.weighted = true;
    description.weight_column = name;
  }
  EdgeShard result =
      TableConverter(source, options, std::move(columns), context).convert(std::move(description));
  GraphDescription& final_description = result.description;
  if (options.weights == WeightUse::keep && !resolved.weight) {
    final_description.weight_error = find_table_weight_error(source, options);
  }
  if (options.bipartite) final_description.assumptions.emplace_back("bipartite");
  final_description.assumptions.emplace_back(final_description.directed ? "directed"
                                                                        : "undirected");
  return result;
}

EdgeShard read_vertex_table(TableSource& source, const ReadOptions& options, IdSchema edge_ids,
                            RankContext& context) {
  TableConverter::Columns columns{.ids = {resolve_id_column(source, edge_ids.is_integral())},
                                  .is_numeric = {edge_ids.type != IdType::string}};
  for (std::size_t column = 0; edge_ids.is_bipartite && column < source.fields.size(); ++column) {
    if (absl::EqualsIgnoreCase(source.fields[column].name, "side")) columns.side = column;
  }
  ReadOptions vertex_options = options;
  vertex_options.bipartite = edge_ids.is_bipartite;
  return TableConverter(source, vertex_options, std::move(columns), context).convert({});
}

EdgeShard read_edge_stream(ArrowArrayStream* stream, const ReadOptions& options,
                           RankContext& context) {
  const auto source =
      open_stream_source(stream, options.address.empty() ? "the table" : options.address);
  return read_edge_table(*source, options, context);
}

void add_vertex_stream(ArrowArrayStream* stream, const ReadOptions& options, EdgeShard& shard,
                       RankContext& context) {
  const auto source = open_stream_source(stream, "the vertex table");
  merge_vertex_shard(read_vertex_table(*source, options, shard.description.ids, context), shard,
                     context);
}

std::vector<std::string> read_table_vertex_list(const std::string& address) {
  ThreadPool pool(1);
  Communicator comm;
  Progress progress;
  RankContext context{pool, comm, progress};
  const EdgeShard shard = read_vertex_table(*open_file_source(address, {}, true, context),
                                            {.ids = IdKind::name}, {IdType::string}, context);
  std::vector<std::string> ids(shard.declared.size());
  std::ranges::transform(shard.declared, ids.begin(),
                         [&](std::uint64_t id) { return shard.names[id]; });
  return ids;
}

}  // namespace hubwire
