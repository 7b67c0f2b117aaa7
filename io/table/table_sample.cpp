#include "io/table/table_sample.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "io/table/column_names.hpp"

namespace hubwire {
namespace {

ColumnType get_resolver_type(const CellType& type) {
  if (type.is_integer() || (type.kind == CellKind::decimal && type.scale == 0))
    return ColumnType::integer;
  if (type.is_number()) return ColumnType::real;
  if (type.kind == CellKind::string || type.kind == CellKind::uuid) return ColumnType::string;
  return type.is_temporal() ? ColumnType::temporal : ColumnType::other;
}

TableSample make_empty_sample(const TableSource& source) {
  TableSample sample;
  for (const TableField& field : source.fields) {
    sample.columns.push_back({field.name, get_resolver_type(field.type), {}, field.is_auxiliary});
  }
  return sample;
}

/// The columns that the options or the names alone select as the endpoints.
std::optional<ResolvedColumns> resolve_by_names(const TableSample& sample, ReadOptions options) {
  std::vector<std::string> names(sample.columns.size());
  std::ranges::transform(sample.columns, names.begin(), &ColumnSample::name);
  const bool is_explicit =
      options.columns.size() >= 2 && !options.columns[0].empty() && !options.columns[1].empty();
  if (!is_explicit && !has_standard_endpoint_names(names)) return std::nullopt;
  options.weights = WeightUse::ignore;
  try {
    return resolve_columns(sample, options);
  } catch (const ColumnError&) {
    // The values may resolve it.
    return std::nullopt;
  }
}

std::vector<std::size_t> select_sampled_columns(const TableSample& sample,
                                                const ReadOptions& options) {
  const std::optional<ResolvedColumns> named = resolve_by_names(sample, options);
  const bool has_named_weight =
      options.columns.size() == 2 || (options.columns.size() == 3 && !options.columns[2].empty()) ||
      (named && named->weight &&
       ColumnName(sample.columns[*named->weight].name).name_class == NameClass::weight);
  const bool needs_weight = options.weights != WeightUse::ignore && !has_named_weight;
  std::vector<std::size_t> columns;
  for (std::size_t index = 0; index < sample.columns.size(); ++index) {
    const ColumnSample& column = sample.columns[index];
    if (column.type == ColumnType::temporal || column.type == ColumnType::other) continue;
    if (!named || index == named->source || index == named->target ||
        ColumnName(column.name).key == "type" ||
        (needs_weight && column.type != ColumnType::string)) {
      columns.push_back(index);
    }
  }
  return columns;
}

void read_sample_values(TableSource& source, std::span<const std::size_t> columns,
                        TableSample& sample) {
  if (columns.empty()) return;
  const std::unique_ptr<BatchReader> reader = source.open_sample(columns, kResolverSampleRowCount);
  RowSelection selection;
  DecodedColumn values;
  for (std::size_t row_count = 0; row_count < kResolverSampleRowCount;
       row_count += selection.size()) {
    const std::shared_ptr<const RowBatch> batch = reader->read_batch();
    if (!batch) return;
    const ArrowArray& rows = **batch->array;
    selection.select_all(rows.offset,
                         std::min<std::size_t>(rows.length, kResolverSampleRowCount - row_count));
    for (const std::size_t column : columns) {
      values.decode(batch->columns[column], selection);
      for (std::size_t index = 0; index < values.size; ++index) {
        sample.columns[column].values.push_back(values.format_value(index));
      }
    }
  }
}

}  // namespace

ResolvedColumns resolve_edge_columns(TableSource& source, const ReadOptions& options) {
  TableSample sample = make_empty_sample(source);
  // The scan reports missing ids, with their file and row.
  ReadOptions resolver_options = options;
  resolver_options.drop_missing = true;
  try {
    read_sample_values(source, select_sampled_columns(sample, options), sample);
    return resolve_columns(sample, resolver_options);
  } catch (const ColumnError& error) {
    throw InputError(source.name + ": " + error.what());
  } catch (const RowError& error) {
    throw InputError(source.name + ": " + error.what());
  }
}

std::size_t resolve_id_column(const TableSource& source, std::optional<bool> has_integer_ids) {
  if (source.fields.empty())
    throw InputError(source.name + ": a vertex table needs a column of ids");
  try {
    return resolve_vertex_column(make_empty_sample(source), has_integer_ids);
  } catch (const ColumnError& error) {
    throw InputError(source.name + ": " + error.what());
  }
}

}  // namespace hubwire
