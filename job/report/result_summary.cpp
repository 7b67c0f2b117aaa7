#include "job/report/result_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/operators/reduce_by_key.hpp"
#include "core/operators/reductions.hpp"
#include "io/printable.hpp"
#include "io/vertex_ids.hpp"

namespace hubwire {
namespace {

/// NaN for a null.
double get_cell_number(const ResultColumn& column, std::size_t row) {
  if (column.is_null(row)) return std::nan("");
  const std::uint64_t word = column.words[row];
  if (column.type == ResultType::float64) return std::bit_cast<double>(word);
  if (column.can_be_infinite && word == ResultColumn::kInfinite) return HUGE_VAL;
  return column.type == ResultType::int64 ? static_cast<double>(static_cast<std::int64_t>(word))
                                          : static_cast<double>(word);
}

std::string format_summary_number(double value) {
  const bool is_integer = value == std::trunc(value) && std::abs(value) < 1e20;
  return is_integer ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value);
}

std::string format_summary_cell(const ResultColumn& column, std::size_t row) {
  std::string text;
  if (column.is_null(row)) return text;
  if (column.type == ResultType::string) return printable(column.strings[row]);
  if (column.type == ResultType::uuid) {
    append_uuid(text, column.strings[row]);
    return text;
  }
  if (column.type == ResultType::float64 || column.can_be_infinite) {
    return format_summary_number(get_cell_number(column, row));
  }
  return column.type == ResultType::int64
             ? std::to_string(static_cast<std::int64_t>(column.words[row]))
             : std::to_string(column.words[row]);
}

/// One batch, with its rows numbered over all ranks.
struct SummaryBatch {
  /// The cells of `columns` in `rows`, on every rank.
  TextRows gather_cells(std::span<const std::uint64_t> rows,
                        std::span<const ResultColumn* const> columns) const {
    // Printable text has no NUL. The ranks' texts arrive in ascending order of row.
    std::vector<std::size_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t index) { return rows[index]; });
    std::string own_text;
    for (const std::size_t index : order) {
      if (rows[index] - first_row >= table.row_count()) continue;
      for (const ResultColumn* column : columns)
        own_text += format_summary_cell(*column, rows[index] - first_row) + '\0';
    }
    const std::vector<char> text = all_gather<char>(context.comm, own_text);
    TextRows cells(rows.size());
    const char* next = text.data();
    for (const std::size_t index : order) {
      while (cells[index].size() < columns.size())
        next += cells[index].emplace_back(next).size() + 1;
    }
    return cells;
  }

  const ResultTable& table;
  std::span<const std::uint32_t> degrees;
  RankContext& context;
  std::uint64_t first_row;
};

struct TopCandidate {
  double negated_value;
  /// Breaks ties between labels.
  std::uint64_t label_order;
  std::uint64_t row;
  std::uint64_t degree;

  auto operator<=>(const TopCandidate&) const = default;
};

void merge_top_rows(const std::vector<TopCandidate>& best,
                    std::span<const ResultColumn* const> keys, const SummaryBatch& batch,
                    ColumnSummary& summary) {
  std::vector<std::uint64_t> rows(best.size());
  std::ranges::transform(best, rows.begin(), &TopCandidate::row);
  TextRows cells = batch.gather_cells(rows, keys);
  for (std::size_t index = 0; index < best.size(); ++index) {
    summary.top_rows.push_back(
        {std::move(cells[index]), -best[index].negated_value, best[index].degree});
  }
  std::ranges::stable_sort(summary.top_rows, std::greater(), &ColumnSummary::TopRow::value);
  summary.top_rows.resize(std::min(summary.top_rows.size(), ResultSummary::kTopRowCount));
}

Array<double> summarize_values(const ResultColumn& column,
                               std::span<const ResultColumn* const> keys, const SummaryBatch& batch,
                               ColumnSummary& summary) {
  Array<double> values = tabulate_array(batch.context.pool, column.size(), [&](std::size_t row) {
    return get_cell_number(column, row);
  });
  const auto get_candidate = [&](std::size_t row) -> std::optional<TopCandidate> {
    if (!std::isfinite(values[row])) return std::nullopt;
    return TopCandidate{-values[row], 0, batch.first_row + row,
                        batch.degrees.empty() ? 0 : batch.degrees[row]};
  };
  merge_top_rows(select_top_k<TopCandidate>(batch.context, values.size(),
                                            ResultSummary::kTopRowCount, get_candidate),
                 keys, batch, summary);
  return values;
}

/// The first word is in the order of the labels, or of their first 8 bytes.
KeyPair make_label_key(const ResultColumn& labels, std::size_t row) {
  if (labels.strings.empty()) {
    return {labels.words[row] ^
                get_order_mask(labels.type == ResultType::int64 ? IdType::int64 : IdType::uint64),
            0};
  }
  const std::string_view label = labels.strings[row];
  return {decode_big_endian(label, IdType::uint64), XXH3_64bits(label.data(), label.size())};
}

/// Returns the sizes of this rank's shard of the groups. `sides` may be null.
Array<double> summarize_labels(const ResultColumn& labels, const ResultColumn* sides,
                               const SummaryBatch& batch, ColumnSummary& summary) {
  struct Group {
    std::uint64_t size;
    std::uint64_t first_row;
  };
  const auto groups = reduce_by_key<KeyPair, Group>(
      batch.context, labels.size(),
      [&](std::size_t row, const auto& emit) {
        if (labels.is_null(row)) return;
        KeyPair key = make_label_key(labels, row);
        if (sides != nullptr && sides->strings[row] == "target") key[1] = ~key[1];
        emit(key, Group{1, batch.first_row + row});
      },
      [](Group a, Group b) {
        return Group{a.size + b.size, std::min(a.first_row, b.first_row)};
      });
  const auto entries = groups.get_entries();
  summary.group_count = all_reduce(batch.context.comm, entries.size());
  Array<double> sizes = tabulate_array(batch.context.pool, entries.size(), [&](std::size_t index) {
    return static_cast<double>(entries[index].value.size);
  });
  const auto get_candidate = [&](std::size_t index) {
    return std::optional(
        TopCandidate{-sizes[index], entries[index].key[0], entries[index].value.first_row, 0});
  };
  merge_top_rows(select_top_k<TopCandidate>(batch.context, sizes.size(),
                                            ResultSummary::kTopRowCount, get_candidate),
                 std::array{&labels}, batch, summary);
  return sizes;
}

/// Left-aligned columns, indented.
std::string format_aligned_rows(const TextRows& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t index = 0; index + 1 < row.size(); ++index)
      widths[index] = std::max(widths[index], row[index].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t index = 0; index < row.size(); ++index)
      text += fmt::format("  {:<{}}", row[index], widths[index]);
    text += '\n';
  }
  return text;
}

}  // namespace

void ResultSummary::add_batch(const ResultTable& table, std::span<const std::uint32_t> degrees,
                              RankContext& context) {
  const std::vector<std::size_t> row_counts = all_gather_one(context.comm, table.row_count());
  const std::uint64_t batch_row_count = std::reduce(row_counts.begin(), row_counts.end());
  const SummaryBatch batch{
      table, degrees, context,
      std::reduce(row_counts.begin(), row_counts.begin() + context.comm.rank())};
  has_degrees = all_max(context.comm, !degrees.empty());

  std::vector<const ResultColumn*> all_columns;
  std::vector<const ResultColumn*> keys;
  const bool is_first_batch = column_names.empty();
  for (const ResultColumn& column : table.columns) {
    all_columns.push_back(&column);
    if (column.role == ResultRole::key) keys.push_back(&column);
    if (!is_first_batch) continue;
    column_names.push_back(column.name);
    if (column.role == ResultRole::key) key_names.push_back(column.name);
    if (column.role == ResultRole::value || column.role == ResultRole::label) {
      columns.push_back({.name = column.name, .has_labels = column.role == ResultRole::label});
    }
  }
  histogram_values_.resize(columns.size());
  const bool should_keep_values = histogram_row_count < kMaxHistogramRowCount;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const auto find_column = [&](const std::string& name) {
      const auto found = std::ranges::find(table.columns, name, &ResultColumn::name);
      return found == table.columns.end() ? nullptr : &*found;
    };
    ColumnSummary& summary = columns[index];
    const ResultColumn& column = *find_column(summary.name);
    Array<double> values =
        summary.has_labels
            ? summarize_labels(column, find_column(summary.name + "_side"), batch, summary)
            : summarize_values(column, keys, batch, summary);
    if (should_keep_values) histogram_values_[index].push_back(std::move(values));
  }
  std::vector<std::uint64_t> rows(
      std::min<std::uint64_t>(batch_row_count, max_leading_rows_ - leading_rows.size()));
  std::iota(rows.begin(), rows.end(), 0);
  for (auto& cells : batch.gather_cells(rows, all_columns))
    leading_rows.push_back(std::move(cells));
  row_count += batch_row_count;
  if (should_keep_values) histogram_row_count = row_count;
}

void ResultSummary::finish(RankContext& context) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const std::vector<Array<double>> batches = std::exchange(histogram_values_[index], {});
    const Array<double> values =
        batches.size() == 1 ? batches.front().share()
                            : collect_items<double>(
                                  context.pool, batches.size(), 1,
                                  [&](std::size_t batch, std::size_t, std::vector<double>& items) {
                                    items.assign(batches[batch].begin(), batches[batch].end());
                                  });
    columns[index].histogram = compute_histogram(values.span(), context);
  }
}

std::string ResultSummary::format_leading_rows() const {
  TextRows rows = {column_names};
  rows.insert(rows.end(), leading_rows.begin(), leading_rows.end());
  const std::string remark =
      row_count > leading_rows.size()
          ? fmt::format(" The first {}; --output gets all:", leading_rows.size())
          : "";
  return fmt::format("{} row{}.{}\n{}", row_count, row_count == 1 ? "" : "s", remark,
                     row_count > 0 ? format_aligned_rows(rows) : "");
}

std::string ResultSummary::format_text() const {
  constexpr std::size_t kShownRowCount = 10;
  if (columns.empty()) return format_leading_rows();
  const std::string row_noun = has_vertex_rows() ? "vertices" : "rows";
  std::string text;
  for (const ColumnSummary& column : columns) {
    if (columns.size() > 1) text += (text.empty() ? "" : "\n") + column.name + ": ";
    text += fmt::format("{} {}", row_count, row_noun);
    TextRows rows = {key_names};
    if (column.has_labels) {
      text +=
          fmt::format(" in {} group{}.{}\n", column.group_count, column.group_count == 1 ? "" : "s",
                      column.group_count > 1 ? " The largest:" : "");
      rows = {std::vector<std::string>{"label", row_noun}};
    } else {
      if (column.histogram.infinite_count > 0) {
        text += fmt::format(", {}{} of them unreachable",
                            histogram_row_count < row_count ? "at least " : "",
                            column.histogram.infinite_count);
      }
      text += column.top_rows.empty() ? ".\n" : ". The largest values:\n";
      rows.front().push_back(column.name);
    }
    for (const ColumnSummary::TopRow& row : column.top_rows) {
      if (rows.size() <= kShownRowCount)
        rows.emplace_back(row.keys).push_back(format_summary_number(row.value));
    }
    if (rows.size() > 1) text += format_aligned_rows(rows);
  }
  return text;
}

}  // namespace hubwire
