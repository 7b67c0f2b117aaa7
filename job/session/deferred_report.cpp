#include "job/session/deferred_report.hpp"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>

#include "io/string_table_builder.hpp"
#include "io/table/table_source.hpp"
#include "job/session/task_options.hpp"

namespace hubwire {
namespace {

/// Calls `visit(key, field)` for each field that is encoded as plain JSON.
template <class ReportType, class StatsType, class Visit>
void visit_report_fields(ReportType& report, StatsType& stats, const Visit& visit) {
  visit("graph", report.graph);
  visit("summary", report.summary);
  visit("slice_seconds", report.slice_seconds);
  visit("seconds", report.seconds);
  visit("algorithm", stats.algorithm);
  visit("vertices", stats.vertices);
  visit("edges", stats.edges);
  visit("ranks", stats.ranks);
  visit("threads", stats.threads);
  visit("provider", stats.provider);
  visit("async", stats.async);
  visit("placement", stats.placement);
  visit("rounds", stats.rounds);
  visit("bytes_sent", stats.bytes_sent);
  visit("imbalance", stats.imbalance);
  visit("peak_rss_bytes", stats.peak_rss_bytes);
  visit("scalars", stats.scalars);
  visit("read_seconds", stats.read_seconds);
  visit("prepare_seconds", stats.prepare_seconds);
  visit("compute_seconds", stats.compute_seconds);
}

// Timelines are raw bytes, because formatting their numbers would slow every short call.
template <class T>
std::string encode_raw_bytes(const T& value) {
  return absl::Base64Escape({reinterpret_cast<const char*>(&value), sizeof value});
}

template <class T>
void decode_raw_bytes(const std::string& text, T& value) {
  std::string bytes;
  absl::Base64Unescape(text, &bytes);
  bytes.resize(sizeof value);
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
}

ResultType get_result_type(CellKind kind) {
  if (kind == CellKind::string) return ResultType::string;
  if (kind == CellKind::uuid) return ResultType::uuid;
  if (kind == CellKind::real) return ResultType::float64;
  return kind == CellKind::unsigned_integer ? ResultType::uint64 : ResultType::int64;
}

ResultColumn read_result_column(TableSource& source, std::size_t index) {
  const TableField& field = source.fields[index];
  ResultColumn column{.name = field.name, .type = get_result_type(field.type.kind)};
  const bool has_strings = column.type == ResultType::string || column.type == ResultType::uuid;
  std::vector<std::uint64_t> words;
  StringTableBuilder strings;
  std::vector<bool> is_valid;
  RowSelection selection;
  DecodedColumn values;
  const auto reader = source.open_sample({&index, 1}, kSliceRowCount);
  while (const auto batch = reader->read_batch()) {
    selection.select_all((**batch->array).offset, (**batch->array).length);
    values.decode(batch->columns[index], selection);
    for (std::size_t row = 0; row < values.size; ++row) {
      is_valid.push_back(!values.is_null(row));
      has_strings ? strings.add(values.strings[row]) : words.push_back(values.words[row]);
    }
  }
  column.words = Array<std::uint64_t>::copy_of(words);
  column.strings = strings.take();
  column.validity = Bitmap(is_valid.size());
  for (std::size_t row = 0; row < is_valid.size(); ++row) {
    if (is_valid[row]) column.validity.set(row);
  }
  return column;
}

}  // namespace

std::string encode_deferred_report(const Report& report, const RunStats& stats) {
  TaskJson json{{"rank_groups", TaskJson::array()}};
  visit_report_fields(report, stats,
                      [&](const char* key, const auto& field) { json[key] = field; });
  for (const Report::RankGroup& group : report.rank_groups) {
    json["rank_groups"].push_back({{"first_rank", group.first_rank},
                                   {"rank_count", group.rank_count},
                                   {"slices", encode_raw_bytes(group.slices)},
                                   {"total_time", encode_raw_bytes(group.total_time)},
                                   {"bytes_to", group.bytes_to}});
  }
  return format_reply(json);
}

std::string render_deferred_report(std::string_view encoded, ArrowArrayStream* rows,
                                   const std::vector<int>& roles, RankContext& context) {
  const auto source = open_stream_source(rows, "the result");
  const TaskJson json = TaskJson::parse(encoded);
  Report report;
  RunStats stats;
  visit_report_fields(report, stats,
                      [&](const char* key, auto& field) { json.at(key).get_to(field); });
  for (const TaskJson& entry : json.at("rank_groups")) {
    Report::RankGroup& group = report.rank_groups.emplace_back();
    entry.at("first_rank").get_to(group.first_rank);
    entry.at("rank_count").get_to(group.rank_count);
    decode_raw_bytes(entry.at("slices"), group.slices);
    decode_raw_bytes(entry.at("total_time"), group.total_time);
    entry.at("bytes_to").get_to(group.bytes_to);
  }
  ResultTable table;
  for (std::size_t index = 0; index < source->fields.size(); ++index) {
    table.columns.emplace_back(read_result_column(*source, index)).role =
        static_cast<ResultRole>(roles.at(index));
  }
  report.result.add_batch(table, {}, context);
  report.result.finish(context);
  return report.to_html(stats);
}

}  // namespace hubwire
