#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/result_table.hpp"
#include "job/report/histogram.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// Rows of text that is printable but not escaped.
using TextRows = std::vector<std::vector<std::string>>;

/// The largest values and the distribution of a column whose role is value or label.
struct ColumnSummary {
  struct TopRow {
    /// The row's key columns, or the label.
    std::vector<std::string> keys;
    /// For a label, the size of its group.
    double value = 0;
    std::uint64_t degree = 0;
  };

  std::string name;
  bool has_labels = false;
  std::uint64_t group_count = 0;
  /// By descending value. Ties go to the earlier row, or the smaller label.
  std::vector<TopRow> top_rows;
  Histogram histogram;
};

/// What the terminal and the report show of a result. Its size is bounded, and it is the same on
/// every rank.
class ResultSummary {
 public:
  static constexpr std::size_t kTopRowCount = 20;
  /// Histograms cover the batches up to the one that reaches this many rows.
  static constexpr std::uint64_t kMaxHistogramRowCount = std::uint64_t{1} << 24;

  ResultSummary() = default;
  /// Keeps the first `max_leading_rows` rows as text.
  explicit ResultSummary(std::size_t max_leading_rows) : max_leading_rows_(max_leading_rows) {}

  /// `degrees` is parallel to the rows, or empty on all ranks. Labels must be in a single batch.
  void add_batch(const ResultTable& table, std::span<const std::uint32_t> degrees,
                 RankContext& context);
  /// Computes the histograms, after the last batch.
  void finish(RankContext& context);

  /// The largest values of each column, or the leading rows if no column has values.
  std::string format_text() const;
  std::string format_leading_rows() const;

  bool has_vertex_rows() const { return !key_names.empty() && key_names.front() == "vertex"; }

  std::uint64_t row_count = 0;
  std::uint64_t histogram_row_count = 0;
  bool has_degrees = false;
  std::vector<std::string> column_names;
  std::vector<std::string> key_names;
  std::vector<ColumnSummary> columns;
  TextRows leading_rows;

 private:
  std::size_t max_leading_rows_ = kTopRowCount;
  /// Parallel to `columns`: this rank's values for the histogram, by batch.
  std::vector<std::vector<Array<double>>> histogram_values_;
};

}  // namespace hubwire
