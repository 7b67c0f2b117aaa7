#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "job/report/report.hpp"

namespace hubwire {
namespace {

// The colors are distinguishable with the common kinds of color blindness.
constexpr std::string_view kPageStyle = R"(
body{font:14px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1160px;
margin:24px auto;padding:0 20px}
h1{font-size:22px;margin:0;overflow-wrap:anywhere}h2{font-size:16px;margin:26px 0 2px}
p{color:#566070;margin:2px 0 8px;overflow-wrap:anywhere}
dl,.columns{display:flex;flex-wrap:wrap;gap:10px 30px}.columns>*{flex:1 1 300px;min-width:0}
dt{color:#566070;font-size:12px}dd{margin:0;font-size:16px}
table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums}
th{color:#566070;font-weight:400}th,td{text-align:right;padding:1px 5px;white-space:nowrap}
.name{text-align:left;white-space:pre-wrap;overflow-wrap:anywhere;unicode-bidi:isolate}
.top tr{border-bottom:1px solid #e6e9ee}.wide{width:100%}
.bar{height:13px;background:#2a6fb0}
.key{display:inline-block;width:10px;height:10px;margin:0 4px 0 10px}
.computing{fill:#2a6fb0;background:#2a6fb0}.sending{fill:#f0a030;background:#f0a030}
.waiting{fill:#d5dae2;background:#d5dae2}
svg{display:block;width:100%;height:34px}.many svg{height:12px}
.many td,.many th{font-size:10px;line-height:12px}
.axis{display:flex;justify-content:space-between}
.scroll{overflow-x:auto}.matrix{width:auto}
.matrix td{min-width:62px;height:24px;text-align:center;border:1px solid #fff}
.matrix th{text-align:center}
.matrix.many td{min-width:0;padding:0;height:auto}.matrix.many td:after{content:"";display:block;
width:var(--cell);height:var(--cell)}
.matrix.many th{padding:0 4px}.matrix.many th[colspan]{text-align:left;padding:0}
.s0{background:#f6f7f9}.s1{background:#e1ecf7}.s2{background:#c3daee}.s3{background:#9cc2e2}
.s4{background:#6fa6d3}.s5{background:#4687c0}.s6{background:#2a6aa8}.s7{background:#174e88}
.s8{background:#0b3564}.s5,.s6,.s7,.s8{color:#fff}
)";
constexpr int kShadeCount = 8;
/// Beyond this many rank groups, rows are thin and the matrix shows its numbers only as tooltips.
constexpr std::size_t kMaxDetailedGroupCount = 12;

std::string escape_html(std::string_view text) {
  return absl::StrReplaceAll(std::string(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string format_count(std::uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

std::string format_number(double value, int digits = 6) {
  const bool is_integer = value == std::floor(value) && std::abs(value) < 1e15;
  return is_integer
             ? (value < 0 ? "-" : "") + format_count(static_cast<std::uint64_t>(std::abs(value)))
             : fmt::format("{:.{}g}", value, digits);
}

/// In the first of `units`, each a thousand of the one before, that leaves it below a thousand.
std::string format_scaled(double amount, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  for (; amount >= 999.5 && unit + 1 != units.end(); ++unit) amount /= 1000;
  return amount < 999.5 ? fmt::format("{:.3g} {}", amount, *unit)
                        : fmt::format("{:.0f} {}", amount, *unit);
}
std::string format_byte_count(std::uint64_t bytes) {
  return format_scaled(static_cast<double>(bytes), {"B", "kB", "MB", "GB", "TB"});
}
std::string format_duration(double seconds) {
  return format_scaled(seconds * 1e6, {"µs", "ms", "s"});
}

std::string format_section(std::string_view title, std::string_view caption,
                           std::string_view body) {
  return fmt::format("<section><h2>{}</h2><p>{}</p>\n{}</section>\n", title, caption, body);
}

std::string format_run_stats(const RunStats& stats) {
  if (stats.compute_seconds.empty()) return "";
  std::vector<std::pair<std::string, std::string>> entries = {
      {"Vertices", format_count(stats.vertices)},
      {"Edges", format_count(stats.edges)},
      {"Ranks × threads", fmt::format("{} × {}", stats.ranks, stats.threads)},
      {"Mode", stats.async ? "async" : "sync"},
      {"Placement", std::string(get_placement_name(stats.placement))},
      {"Imbalance", fmt::format("{:.2f}", stats.imbalance)},
      {"Rounds", format_count(stats.rounds)},
      {"Sent", format_byte_count(stats.bytes_sent)},
      {"Memory",
       format_byte_count(std::reduce(stats.peak_rss_bytes.begin(), stats.peak_rss_bytes.end()))},
      {"Reading", format_duration(stats.read_seconds)},
      {"Preparing", format_duration(stats.prepare_seconds)},
      {"Computing", format_duration(stats.compute_seconds.back())}};
  // A single-pass algorithm does not count the distinct edges unless asked to.
  if (stats.edges == 0) entries.erase(entries.begin() + 1);
  for (const auto& [name, value] : stats.scalars)
    entries.emplace_back(escape_html(name), format_number(value));
  std::string html;
  for (const auto& [name, value] : entries)
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  return "<dl>" + html + "</dl>\n";
}

/// The first `name_count` columns are left-aligned, and the first row is the header.
std::string format_table(std::string_view id, const TextRows& rows, std::size_t name_count) {
  std::string html = fmt::format("<table class=top id={}>", id);
  for (const std::vector<std::string>& row : rows) {
    html += "<tr>";
    for (std::size_t index = 0; index < row.size(); ++index) {
      html += fmt::format("<{}{}>{}", &row == &rows.front() ? "th" : "td",
                          index < name_count ? " class=name" : "", escape_html(row[index]));
    }
  }
  return html + "</table>";
}

std::string capitalize_name(std::string name) {
  if (!name.empty()) name.front() = absl::ascii_toupper(name.front());
  return name;
}

std::string format_top_table(std::string_view id, const ResultSummary& result,
                             const ColumnSummary& column) {
  const bool has_degrees = result.has_degrees && !column.has_labels;
  std::vector<std::string> header =
      column.has_labels ? std::vector<std::string>{"label"} : result.key_names;
  const std::size_t key_count = header.size();
  header.emplace_back(column.has_labels ? "vertices" : "value");
  if (has_degrees) header.emplace_back("degree");
  std::ranges::transform(header, header.begin(), capitalize_name);
  TextRows rows = {header};
  for (const ColumnSummary::TopRow& row : column.top_rows) {
    rows.emplace_back(row.keys).push_back(format_number(row.value));
    if (has_degrees) rows.back().push_back(format_count(row.degree));
  }
  return format_table(id, rows, key_count);
}

std::string format_bin_range(const Histogram& histogram, std::size_t bin) {
  const double low = histogram.bounds[bin];
  const double high = histogram.bounds[bin + 1];
  if (histogram.is_integral) {
    return format_number(low) + (high - 1 > low ? " – " + format_number(high - 1) : "");
  }
  const int digits = high >= 2 * low ? 3 : 6;
  return format_number(low, digits) + " – " + format_number(high, digits);
}

std::string format_histogram(const Histogram& histogram, std::string_view id,
                             std::string_view range_title, std::string_view count_title) {
  std::uint64_t max_count = std::max(histogram.infinite_count, histogram.undefined_count);
  for (const std::uint64_t count : histogram.counts) max_count = std::max(max_count, count);
  std::string html =
      fmt::format("<table id={}><tr><th>{}<th>{}<th>\n", id, range_title, count_title);
  const auto add_bar = [&](std::string_view range, std::uint64_t count) {
    const double fraction = static_cast<double>(count) / static_cast<double>(max_count);
    html += fmt::format(
        "<tr><td>{}<td>{}<td class=wide><div class=bar style=\"width:max({}px,{:.1f}%)\"></div>\n",
        range, format_count(count), count > 0 ? 1 : 0, 100 * fraction);
  };
  for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
    add_bar(format_bin_range(histogram, bin), histogram.counts[bin]);
  }
  if (histogram.infinite_count > 0) add_bar("unreachable", histogram.infinite_count);
  if (histogram.undefined_count > 0) add_bar("undefined", histogram.undefined_count);
  return html + "</table>";
}

std::string format_column_sections(const ResultSummary& result, std::size_t index) {
  const ColumnSummary& column = result.columns[index];
  const std::string prefix = result.columns.size() > 1 ? escape_html(column.name) + ": " : "";
  const std::string id_suffix = index == 0 ? "" : fmt::format("-{}", index + 1);
  const std::string top_table = format_top_table("top" + id_suffix, result, column);
  if (column.has_labels) {
    return format_section(prefix + "Largest groups", "Of " + format_count(column.group_count),
                          top_table) +
           format_section(
               prefix + "Group sizes", "Vertices that share a label",
               format_histogram(column.histogram, "values" + id_suffix, "Size", "Groups"));
  }
  const std::string noun = result.has_vertex_rows() ? "vertices" : "rows";
  std::string caption = fmt::format(
      "Of {} {} {}", result.histogram_row_count < result.row_count ? "the first" : "all",
      format_count(result.histogram_row_count), noun);
  if (!column.histogram.is_integral) caption += ". A range excludes its upper bound";
  return format_section(prefix + "Top " + noun, "The largest finite values", top_table) +
         format_section(prefix + "Values", caption,
                        format_histogram(column.histogram, "values" + id_suffix, "Value",
                                         capitalize_name(noun)));
}

/// One row of sections for each column. The degree distribution joins the first.
std::string format_result_sections(const Report& report) {
  const ResultSummary& result = report.result;
  std::vector<std::string> groups;
  for (std::size_t index = 0; index < result.columns.size(); ++index)
    groups.push_back(format_column_sections(result, index));
  if (groups.empty()) {
    TextRows rows = {result.column_names};
    rows.insert(rows.end(), result.leading_rows.begin(), result.leading_rows.end());
    groups.push_back(format_section("First rows", "Of " + format_count(result.row_count),
                                    format_table("rows", rows, result.column_names.size())));
  }
  if (report.degrees) {
    groups.front() +=
        format_section("Degrees", "In-degree plus out-degree, duplicate edges included",
                       format_histogram(*report.degrees, "degrees", "Degree", "Vertices"));
  }
  return fmt::format("<div class=columns>{}</div>\n",
                     fmt::join(groups, "</div>\n<div class=columns>"));
}

std::string format_rank_range(const Report::RankGroup& group) {
  return group.rank_count == 1
             ? std::to_string(group.first_rank)
             : fmt::format("{}–{}", group.first_rank, group.first_rank + group.rank_count - 1);
}

/// In each slice the three time categories are stacked, by drawing their running sums tallest
/// first.
std::string format_timeline_chart(const Report& report, const Report::RankGroup& group) {
  constexpr int kHeight = 32;
  const auto format_area = [&](std::string_view css_class,
                               double (*get_seconds)(const TimeBreakdown&)) {
    std::string outline = "M0 0";
    long height = 0;
    for (std::size_t slice = 0; slice < group.slices.size(); ++slice) {
      const double start = static_cast<double>(slice) * report.slice_seconds;
      if (start >= report.seconds) break;
      const double length =
          std::min(report.slice_seconds, report.seconds - start) * group.rank_count;
      const long next = std::lround(kHeight * get_seconds(group.slices[slice]) / length);
      if (std::exchange(height, next) != next) outline += fmt::format("H{}V{}", slice, -next);
    }
    return fmt::format(R"(<path class={} d="{}H{}V0"/>)", css_class, outline, group.slices.size());
  };
  return fmt::format(
      R"(<svg viewBox="0 -{0} {1:.2f} {0}" preserveAspectRatio=none>{2}{3}{4}</svg>)", kHeight,
      report.seconds / report.slice_seconds,
      format_area("waiting", [](const TimeBreakdown& time) { return time.total; }),
      format_area("sending", [](const TimeBreakdown& time) { return time.total - time.waiting; }),
      format_area("computing",
                  [](const TimeBreakdown& time) { return time.get_computing_seconds(); }));
}

std::string format_timeline_section(const Report& report) {
  std::string html = fmt::format(
      "<table id=timeline class={}><tr><th>Rank<th><th>Computing<th>Sending<th>Waiting\n",
      report.rank_groups.size() > kMaxDetailedGroupCount ? "many" : "few");
  for (const Report::RankGroup& group : report.rank_groups) {
    const auto get_percentage = [&](double part) {
      return std::max(0.0, 100 * part / group.total_time.total);
    };
    html += fmt::format("<tr><th>{}<td class=wide>{}<td>{:.0f}%<td>{:.0f}%<td>{:.0f}%\n",
                        format_rank_range(group), format_timeline_chart(report, group),
                        get_percentage(group.total_time.get_computing_seconds()),
                        get_percentage(group.total_time.sending),
                        get_percentage(group.total_time.waiting));
  }
  html += "<tr><th><th><div class=axis><span>0</span>";
  for (const double fraction : {0.25, 0.5, 0.75, 1.0}) {
    html += "<span>" + format_duration(fraction * report.seconds) + "</span>";
  }
  return format_section("Timeline",
                        "The fraction of each moment spent<i class=\"key computing\"></i>computing"
                        "<i class=\"key sending\"></i>sending<i class=\"key waiting\"></i>waiting",
                        html + "</div></table>");
}

std::string format_traffic_section(const Report& report) {
  const std::vector<Report::RankGroup>& groups = report.rank_groups;
  if (groups.size() == 1) return format_section("Traffic", "One rank sends nothing.", "");
  std::uint64_t max_bytes = 1;
  for (const auto& group : groups)
    max_bytes = std::max(max_bytes, std::ranges::max(group.bytes_to));
  const bool is_compact = groups.size() > kMaxDetailedGroupCount;
  const std::size_t label_interval = is_compact ? 4 : 1;
  std::string html = fmt::format(
      R"(<div class=scroll><table id=traffic class="matrix {}" style="--cell:{}px"><tr><th>)",
      is_compact ? "many" : "few", std::clamp<std::size_t>(768 / groups.size(), 12, 24));
  for (std::size_t to = 0; to < groups.size(); to += label_interval) {
    html += fmt::format("<th colspan={}>{}", label_interval, groups[to].first_rank);
  }
  for (const Report::RankGroup& from : groups) {
    html += "\n<tr><th>" + format_rank_range(from);
    for (std::size_t to = 0; to < groups.size(); ++to) {
      const std::uint64_t bytes = from.bytes_to[to];
      html += fmt::format("<td class=s{}", (kShadeCount * bytes + max_bytes - 1) / max_bytes);
      html += is_compact ? fmt::format(" title=\"{} to {}: {}\">", format_rank_range(from),
                                       format_rank_range(groups[to]), format_byte_count(bytes))
                         : ">" + (bytes > 0 ? format_byte_count(bytes) : "");
    }
  }
  std::string caption = "Bytes from the row's rank to the column's while computing, from 0";
  for (int shade = 1; shade <= kShadeCount; ++shade) {
    caption += fmt::format("<i class=\"key s{}\" style=\"margin:0 0 0 {}px\"></i>", shade,
                           shade == 1 ? 4 : 0);
  }
  return format_section("Traffic", caption + " " + format_byte_count(max_bytes),
                        html + "</table></div>");
}

}  // namespace

std::string Report::to_html(const RunStats& stats) const {
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang=en><meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'">
<meta name=viewport content="width=device-width">
<title>{0}</title><style>{1}</style>
<h1>{0}</h1><p>{2}</p>
{3}{4}{5}</html>
)",
      escape_html(stats.algorithm + " on " + graph), kPageStyle, escape_html(summary),
      format_run_stats(stats), format_result_sections(*this),
      rank_groups.empty() ? "" : format_timeline_section(*this) + format_traffic_section(*this));
}

}  // namespace hubwire
