#include "io/text/layout/sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "io/table/cell_values.hpp"
#include "io/text/lines.hpp"
#include "io/text/row_splitter.hpp"

namespace hubwire {
namespace {

// With `is_marked`, collects only the lines that start with a name such as a hashtag.
std::vector<SampleRow> collect_sample_rows(std::string_view head, char separator,
                                           std::size_t max_count, bool is_marked) {
  std::vector<SampleRow> rows;
  const char* line = remove_bom(head).data();
  while (line < head.end() && rows.size() < max_count) {
    const char* first = skip_blanks(line);
    if (is_line_end(*first) || is_comment_mark(*first) != is_marked ||
        (is_marked && !may_be_marked_name(first))) {
      line = skip_empty_lines(find_next_line(first), head.end());
      continue;
    }
    SampleRow row = parse_sample_row(line, head.end(), separator);
    line = row.end;
    if (row.get_nonempty_width() > 0) rows.push_back(std::move(row));
  }
  return rows;
}

template <class Predicate>
bool holds_for_present_values(SampleRows rows, std::size_t column, const Predicate& predicate) {
  const auto is_present = [&](const SampleRow& row) { return !is_missing_id(row[column], true); };
  return std::ranges::any_of(rows, is_present) &&
         std::ranges::all_of(rows, [&](const SampleRow& row) {
           return !is_present(row) || predicate(row[column]);
         });
}

// As in "1 2 0,5" or "a b {'x': 1, 'y': 2}", where the commas are not separators.
bool is_whitespace_separated(const SampleRow& row, bool requires_integers) {
  if (is_canonical_integer(row[0]) && is_canonical_integer(row[1])) return true;
  const bool has_plain_ids =
      (std::string(row[0]) += row[1]).find_first_of(",;|") == std::string::npos;
  return !requires_integers && has_plain_ids &&
         (is_numeric_text(row[2]) || row[2].starts_with('{'));
}

// Only between integers, because names in C++ and IPv6 contain "::".
bool is_double_colon_separated(std::string_view head) {
  if (head.find("::") == std::string_view::npos) return false;
  const std::vector<SampleRow> rows = parse_sample_rows(head, kDoubleColon);
  const SampleRows body = SampleRows(rows).subspan(rows.size() > 1 ? 1 : 0);
  return !body.empty() && has_integers(body, 0) && has_integers(body, 1);
}

}  // namespace

std::size_t SampleRow::get_nonempty_width() const {
  std::size_t width = fields.size();
  while (width > 0 && fields[width - 1].empty()) --width;
  return width;
}

SampleRow parse_sample_row(const char* begin, const char* text_end, char separator) {
  try {
    RowSplitter splitter(separator);
    const char* end = std::min(text_end, splitter.split(begin, text_end));
    const auto fields = splitter.get_fields();
    return {
        begin, end, {fields.data(), fields.data() + std::min(fields.size(), kMaxColumnCount + 1)}};
  } catch (const ParseError&) {
    return {
        begin, std::min(text_end, find_next_line(begin)), {std::string(get_rest_of_line(begin))}};
  }
}

std::vector<SampleRow> parse_sample_rows(std::string_view head, char separator,
                                         std::size_t max_count) {
  std::vector<SampleRow> rows = collect_sample_rows(head, separator, max_count, false);
  if (!rows.empty()) return rows;
  // Every line may start with a hashtag.
  rows = collect_sample_rows(head, separator, max_count, true);
  if (rows.size() < 2) rows.clear();
  return rows;
}

TableSample make_table_sample(std::span<const std::string> header, SampleRows rows,
                              std::size_t column_count) {
  TableSample table{.columns = std::vector<ColumnSample>(column_count),
                    .has_header = !header.empty()};
  // Short rows under a very wide first row must not be padded to millions of cells.
  constexpr std::size_t kMaxCellCount = 1 << 18;
  rows = rows.first(std::min({rows.size(), kResolverSampleRowCount, kMaxCellCount / column_count}));
  for (std::size_t index = 0; index < column_count; ++index) {
    ColumnSample& column = table.columns[index];
    if (table.has_header) column.name = header[index];
    column.values.reserve(rows.size());
    for (const SampleRow& row : rows) column.values.emplace_back(row[index]);
  }
  return table;
}

bool has_integers(SampleRows rows, std::size_t column) {
  return std::ranges::all_of(rows, [&](const SampleRow& row) {
    return is_canonical_integer(row[column]) || is_missing_marker(row[column]) ||
           parse_r_integer(row[column]);
  });
}

bool has_numbers(SampleRows rows, std::size_t column) {
  return holds_for_present_values(rows, column, is_numeric_text);
}

bool has_typed_values(SampleRows rows, std::size_t column) {
  return has_numbers(rows, column) || holds_for_present_values(rows, column, is_date_or_time) ||
         holds_for_present_values(rows, column, has_uuid_syntax);
}

void validate_column_count(SampleRows rows) {
  for (const SampleRow& row : rows) {
    if (row.fields.size() <= kMaxColumnCount) continue;
    throw ParseError(row.begin,
                     fmt::format("the row has more than the limit of {} columns; if each line is a "
                                 "vertex and its neighbors, use --format adjacency",
                                 kMaxColumnCount));
  }
}

std::size_t find_modal_width(SampleRows rows) {
  std::map<std::size_t, std::size_t> row_counts;
  std::size_t mode = 0;
  for (const SampleRow& row : rows) {
    if (++row_counts[row.fields.size()] > row_counts[mode]) mode = row.fields.size();
  }
  return mode;
}

char detect_separator(std::string_view head, bool is_named_csv) {
  if (is_double_colon_separated(head)) return kDoubleColon;
  char best = kWhitespace;
  // The number of rows that have the modal width, and that width.
  std::pair<std::size_t, std::size_t> best_score;
  for (const char separator : {'\t', ';', ',', '|'}) {
    if (head.find(separator) == std::string_view::npos) continue;
    std::vector<SampleRow> rows = parse_sample_rows(head, separator);
    const std::size_t row_count = rows.size();
    std::erase_if(rows, [](const SampleRow& row) { return row.fields.size() < 2; });
    // A terminator, as in "1 2;", separates nothing.
    if (separator == ';' && std::ranges::all_of(rows, [](const SampleRow& row) {
          return row.get_nonempty_width() < 2;
        })) {
      continue;
    }
    // A short table may have a title or two.
    if (2 * rows.size() < row_count && (rows.size() < 2 || row_count > 8)) continue;
    const std::size_t width = find_modal_width(rows);
    const std::pair<std::size_t, std::size_t> score(
        std::ranges::count(rows, width, [](const SampleRow& row) { return row.fields.size(); }),
        width);
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  if (best == kWhitespace) return best;
  const std::size_t whitespace_row_count =
      std::ranges::count_if(parse_sample_rows(head, kWhitespace), [&](const SampleRow& row) {
        return is_whitespace_separated(row, is_named_csv || best == '\t');
      });
  if (whitespace_row_count < best_score.first) return best;
  if (best != '\t') return kWhitespace;
  // Tabs and spaces may be mixed between integers, as in "1 2<tab>5".
  const bool is_mixed =
      std::ranges::any_of(parse_sample_rows(head, best), [](const SampleRow& row) {
        return row[0].find(' ') != std::string_view::npos && parse_id(row[0].substr(0, 1));
      });
  return is_mixed ? kWhitespace : best;
}

}  // namespace hubwire
