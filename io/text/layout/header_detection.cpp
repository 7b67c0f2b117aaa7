#include "io/text/layout/header_detection.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <optional>
#include <utility>

#include "io/printable.hpp"
#include "io/table/cell_values.hpp"
#include "io/table/column_names.hpp"
#include "io/text/lines.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kMaxTitleRowCount = 20;

bool has_irregular_width(const SampleRow& row, std::size_t width) {
  return row.fields.size() != width || row.fields.size() - std::ranges::count(row.fields, "") < 2;
}

bool starts_with_words(const SampleRow& row) {
  return !is_numeric_text(row[0].empty() ? row[1] : row[0]);
}

bool is_typed_value(std::string_view field) {
  return is_numeric_text(field) || is_date_or_time(field) || has_uuid_syntax(field);
}

// "user17" and "user5" have the same pattern, "user0".
std::string get_digit_pattern(std::string_view name) {
  std::string pattern;
  for (const char c : name) {
    if (!absl::ascii_isdigit(c)) {
      pattern += c;
    } else if (!pattern.ends_with('0')) {
      pattern += '0';
    }
  }
  return pattern;
}

class HeaderDetector {
 public:
  HeaderDetector(std::string_view head, SampleRows rows, const ReadOptions& options,
                 TextLayout& layout)
      : head_(head), rows_(rows), options_(options), layout_(layout) {}

  TableStart detect() {
    if (options_.header != false && has_r_row_names()) {
      SampleRow header = rows_[0];
      header.fields.insert(header.fields.begin(), "");
      layout_.column_count = header.fields.size();
      return apply_header(std::move(header));
    }
    skip_titles();
    layout_.column_count = std::max<std::size_t>(2, rows_[0].fields.size());
    // Spreadsheets pad rows with empty cells.
    std::size_t nonempty_width = 2;
    for (const SampleRow& row : rows_) {
      nonempty_width = std::max(nonempty_width, row.get_nonempty_width());
    }
    layout_.column_count = std::min(layout_.column_count, nonempty_width);
    if (options_.header == false) return {rows_[0].begin, rows_};
    std::optional<SampleRow> header;
    if (!is_standard_header(rows_[0])) header = find_commented_header();
    if (!header && (options_.header == true || is_header(rows_[0], rows_.subspan(1)))) {
      header = rows_[0];
    }
    return header ? apply_header(std::move(*header)) : TableStart{rows_[0].begin, rows_};
  }

 private:
  // The rows that decide. The column resolver sees more.
  static SampleRows get_leading(SampleRows rows) {
    return rows.first(std::min(rows.size(), kLayoutSampleRowCount));
  }

  bool selects_by_name() const {
    return std::ranges::any_of(options_.columns, [](const std::string& selector) {
      return !selector.empty() && !parse_id(selector);
    });
  }

  bool is_standard_header(const SampleRow& row) const {
    if (!selects_by_name()) return has_standard_endpoint_names(row.fields);
    return std::ranges::all_of(options_.columns, [&](const std::string& selector) {
      return selector.empty() || find_column_index(selector, row.fields, row.fields.size());
    });
  }

  bool has_known_names(const SampleRow& row) const {
    return std::ranges::none_of(row.fields, is_typed_value) &&
           (has_known_endpoint_names(row.fields) ||
            names_two_id_spaces(ColumnName(row[0]), ColumnName(row[1])));
  }

  // R's write.table() quotes the header and the row names, and has no name for the latter.
  bool has_r_row_names() const {
    return rows_.size() > 1 && *rows_[0].begin == '"' && *rows_[1].begin == '"' &&
           rows_[0].fields.size() >= 2 && rows_[0].fields.size() + 1 == rows_[1].fields.size() &&
           rows_[0].get_nonempty_width() == rows_[0].fields.size() &&
           std::ranges::none_of(rows_[0].fields, is_numeric_text);
  }

  // Titles are above a standard header, or above a table that is clearly numeric.
  void skip_titles() {
    const SampleRows rows = get_leading(rows_);
    const std::size_t width = find_modal_width(rows.last((rows.size() + 1) / 2));
    const std::size_t max_count = std::min(kMaxTitleRowCount, rows.size() - 1);
    for (std::size_t count = 0; count <= max_count && options_.header != false; ++count) {
      const bool follows_title = count > 0 && has_irregular_width(rows[count - 1], width);
      if (!is_standard_header(rows[count]) &&
          !(follows_title && !selects_by_name() && has_known_names(rows[count]) &&
            !has_recurring_endpoint(rows[count], 0, 1))) {
        continue;
      }
      const SampleRows body = rows.subspan(count + 1);
      const bool is_numeric_body = has_numbers(body, 0) || has_numbers(body, 2);
      const auto is_title = [&](const SampleRow& row) {
        return has_irregular_width(row, width) ||
               (is_numeric_body && !is_numeric_text(row[0]) && !is_numeric_text(row[2]));
      };
      if (std::ranges::all_of(rows.first(count), is_title)) return remove_titles(count);
    }
    std::size_t count = 0;
    while (count < max_count && has_irregular_width(rows[count], width) &&
           starts_with_words(rows[count])) {
      ++count;
    }
    // Above names without a header, an irregular row may as well be a malformed edge.
    const SampleRows table = rows.subspan(count);
    const SampleRows body = table.subspan(table.size() > 1 ? 1 : 0);
    if (options_.header == true || has_integers(body, 0) ||
        (!is_numeric_text(table[0][2]) && has_numbers(body, 2))) {
      remove_titles(count);
    }
  }

  void remove_titles(std::size_t count) {
    if (count == 0) return;
    layout_.assumptions.push_back("title " + quote_text(get_rest_of_line(rows_[0].begin)) +
                                  " skipped");
    layout_.preamble = {head_.begin(), rows_[count - 1].end};
    rows_ = rows_.subspan(count);
  }

  // A column name would not occur again as an id, unless the whole header is repeated.
  bool has_recurring_endpoint(const SampleRow& first, std::size_t source,
                              std::size_t target) const {
    for (const char* line = first.end; line < head_.end();) {
      const SampleRow row = parse_sample_row(line, head_.end(), layout_.separator);
      const auto is_endpoint = [&](const auto& id) {
        return id == first[source] || id == first[target];
      };
      if (std::ranges::any_of(row.fields, is_endpoint) &&
          !(row.fields == first.fields && has_typed_values(get_leading(rows_).last(1), source))) {
        return true;
      }
      line = skip_empty_lines(row.end, head_.end());
    }
    return false;
  }

  std::size_t get_endpoint_column(std::size_t role, std::size_t width) const {
    if (options_.columns.size() < 2) return role;
    return find_column_index(options_.columns[role], {}, width).value_or(role);
  }

  bool has_words_above_values(const SampleRow& first, SampleRows body) const {
    for (std::size_t column = 0; column < first.fields.size(); ++column) {
      if (!first[column].empty() && has_typed_values(body, column)) return true;
    }
    return false;
  }

  // pandas and R leave the index column unnamed. pandas' default names are 0, 1, 2.
  static bool has_unnamed_index(const SampleRow& first) {
    if (!first[0].empty() || first.get_nonempty_width() <= 2) return false;
    return std::ranges::none_of(first.fields, is_numeric_text) ||
           (first[1] == "0" && first[2] == "1");
  }

  bool is_header(const SampleRow& first, SampleRows body) {
    if (is_standard_header(first) || selects_by_name()) return true;
    if (body.empty()) return first.fields.size() > 2 && has_known_names(first);
    body = get_leading(body);
    if (has_unnamed_index(first)) return true;
    const std::size_t source = get_endpoint_column(0, first.fields.size());
    const std::size_t target = get_endpoint_column(1, first.fields.size());
    const auto is_value = [](const std::string& field) {
      return is_typed_value(field) || field.starts_with('{') || field == "\\N";
    };
    if (first[source].empty() || first[target].empty() ||
        is_comment_mark(*skip_blanks(body[0].begin)) ||
        std::ranges::any_of(first.fields, is_value) ||
        (is_missing_marker(first[source]) && is_missing_marker(first[target]))) {
      return false;
    }
    if (has_recurring_endpoint(first, source, target)) return false;
    const std::vector<SampleRow> distinct_rows = get_other_rows(first);
    if (has_words_above_values(first, distinct_rows)) {
      layout_.is_header_guessed = first.get_nonempty_width() == 2 && !has_known_names(first) &&
                                  has_integers(distinct_rows, source) &&
                                  has_integers(distinct_rows, target);
      return true;
    }
    return has_column_names(first, body, source, target);
  }

  // For a first row of words above words.
  bool has_column_names(const SampleRow& first, SampleRows body, std::size_t source,
                        std::size_t target) const {
    const std::string_view name = first[source];
    const bool shares_pattern = std::ranges::any_of(body, [&](const SampleRow& row) {
      return get_digit_pattern(row[source]) == get_digit_pattern(name);
    });
    const bool is_numbered_pair =
        name.ends_with('1') && first[target] == std::string(name.substr(0, name.size() - 1)) + '2';
    if (!shares_pattern && (is_numbered_pair || has_known_names(first))) return true;
    const bool is_address =
        name.starts_with('/') || name.find('@') != name.npos || name.find("://") != name.npos;
    const bool shares_length =
        first[target].size() == name.size() && std::ranges::all_of(body, [&](const SampleRow& row) {
          return row[source].size() == name.size() && row[target].size() == name.size();
        });
    if (!is_numbered_pair && (is_address || shares_pattern || shares_length)) return false;
    throw ParseError(first.begin, quote_text(get_rest_of_line(first.begin)) +
                                      " could be a header or an edge; use --header or --no-header");
  }

  // SNAP, STRING and NumPy put the column names in a comment above the rows.
  std::optional<SampleRow> find_commented_header() {
    constexpr std::size_t kMaxCommentCount = 100;
    std::deque<const char*> comments;
    for (const char* line = head_.data() + layout_.preamble.size(); line <= rows_[0].begin;
         line = skip_empty_lines(find_next_line(line), head_.end())) {
      if (is_comment_mark(*line)) comments.push_back(line);
      if (comments.size() > kMaxCommentCount) comments.pop_front();
    }
    // Above a row of words, which may be the header, only standard names are accepted.
    const bool accepts_known_names =
        !selects_by_name() && std::ranges::any_of(rows_[0].fields, is_typed_value);
    for (const char* const line : std::vector(comments.rbegin(), comments.rend())) {
      for (const char separator : {layout_.separator, kWhitespace}) {
        SampleRow row = parse_sample_row(line + 1, head_.end(), separator);
        if (row.get_nonempty_width() == layout_.column_count &&
            (is_standard_header(row) || (accepts_known_names && has_known_names(row)))) {
          return row;
        }
      }
    }
    if (comments.empty() || comments.back() == rows_[0].begin) return std::nullopt;
    return parse_marked_header(comments.back());
  }

  // "#drug,gene" directly above the rows is a header, or a row whose source is a hashtag.
  std::optional<SampleRow> parse_marked_header(const char* line) {
    // Prose has commas and spaces, but no tabs.
    const bool may_be_row = may_be_marked_name(line);
    if (layout_.separator == kWhitespace || (!may_be_row && layout_.separator != '	')) {
      return std::nullopt;
    }
    const SampleRow marked = parse_sample_row(line, head_.end(), layout_.separator);
    const SampleRows body = get_leading(rows_);
    const bool has_hashtags = std::ranges::any_of(body, [](const SampleRow& row) {
      return row[1].starts_with('#') || row[1].starts_with('%');
    });
    const bool is_above_header =
        std::ranges::none_of(rows_[0].fields, is_typed_value) && body.size() > 1 &&
        (has_words_above_values(rows_[0], body.subspan(1)) || has_known_names(rows_[0]));
    if (marked.get_nonempty_width() != layout_.column_count || is_above_header ||
        std::ranges::any_of(marked.fields, is_typed_value)) {
      return std::nullopt;
    }
    SampleRow header = parse_sample_row(line + 1, head_.end(), layout_.separator);
    if (is_standard_header(header) || (options_.header == true && may_be_row)) return header;
    if (has_hashtags || selects_by_name()) return std::nullopt;
    // Above two columns of integers, a comment need not name them.
    if (!may_be_row || (has_integers(body, 0) && has_integers(body, 1))) {
      const bool is_header = layout_.column_count > 2 && options_.header != true &&
                             has_words_above_values(header, body);
      return is_header ? std::optional(header) : std::nullopt;
    }
    if (has_recurring_endpoint(marked, 0, 1)) return std::nullopt;
    if (has_words_above_values(header, body) || has_column_names(header, body, 0, 1)) return header;
    return std::nullopt;
  }

  TableStart apply_header(SampleRow header) {
    if (header.end == rows_[0].end) rows_ = rows_.subspan(1);
    layout_.preamble = {head_.begin(), header.end};
    // Markdown and SQL clients underline the header.
    const std::string_view next_line = rows_.empty() ? "" : get_rest_of_line(rows_[0].begin);
    if (next_line.find("--") != next_line.npos &&
        next_line.find_first_not_of("-+|:, ") == next_line.npos) {
      layout_.preamble = {head_.begin(), rows_[0].end};
      rows_ = rows_.subspan(1);
    }
    layout_.is_header_distinctive = has_standard_endpoint_names(header.fields) ||
                                    has_words_above_values(header, get_other_rows(header));
    layout_.header = std::move(header.fields);
    layout_.header.resize(layout_.column_count);
    layout_.assumptions.push_back(
        fmt::format("header on line {}", count_lines({head_.begin(), header.begin}) + 1));
    return {header.begin, rows_};
  }

  // The leading rows that do not repeat the header.
  std::vector<SampleRow> get_other_rows(const SampleRow& header) const {
    std::vector<SampleRow> rows;
    std::ranges::copy_if(get_leading(rows_), std::back_inserter(rows),
                         [&](const SampleRow& row) { return row.fields != header.fields; });
    return rows;
  }

  std::string_view head_;
  /// The rows below the titles and the header found so far.
  SampleRows rows_;
  const ReadOptions& options_;
  TextLayout& layout_;
};

}  // namespace

TableStart detect_header(std::string_view head, SampleRows rows, const ReadOptions& options,
                         TextLayout& layout) {
  return HeaderDetector(head, rows, options, layout).detect();
}

}  // namespace hubwire
