#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/formats/graph_document.hpp"
#include "io/printable.hpp"
#include "io/text/lines.hpp"
#include "io/text/numbers.hpp"

namespace hubwire {
namespace {

class PajekParser {
 public:
  GraphDocument parse(std::string_view text) && {
    document_.format_name = "Pajek";
    for (text = remove_bom(text); !text.empty();) {
      ++line_number_;
      line_ = text.substr(0, find_first_line_end(text));
      text.remove_prefix(line_.size());
      text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
      parse_line();
    }
    finish_section();
    if (!document_.declared_vertex_count) fail("expected '*Vertices COUNT'");
    return std::move(document_);
  }

 private:
  enum class Section : std::uint8_t { none, vertices, pairs, lists, matrix, skipped };

  [[noreturn]] void fail(const std::string& message) const {
    throw DocumentError(std::max<std::uint64_t>(line_number_, 1), message);
  }

  bool has_field() {
    while (!line_.empty() && is_blank(line_[0])) line_.remove_prefix(1);
    return !line_.empty();
  }

  // Without its quotes. Empty at the end of the line.
  std::string_view read_field() {
    const bool is_quoted = has_field() && line_[0] == '"';
    if (is_quoted) line_.remove_prefix(1);
    const std::size_t size =
        is_quoted ? line_.find('"') : std::ranges::find_if(line_, is_blank) - line_.begin();
    if (size == std::string_view::npos) fail("a label has no closing quote");
    const std::string_view field = line_.substr(0, size);
    line_.remove_prefix(size + (is_quoted ? 1 : 0));
    return field;
  }

  std::uint64_t parse_vertex(std::string_view field) const {
    const std::uint64_t vertex = parse_exact_number<std::uint64_t>(field).value_or(0);
    if (vertex == 0 || vertex > vertex_count_) {
      fail(fmt::format("{} is not one of the declared vertices, 1 to {}", quote_text(field),
                       vertex_count_));
    }
    return vertex;
  }

  void parse_line() {
    if (!has_field() || line_[0] == '%') return;
    if (line_[0] == '*') return start_section();
    if (section_ == Section::none) fail("expected '*Vertices COUNT'");
    if (section_ == Section::vertices) parse_vertex_line();
    if (section_ == Section::pairs) parse_edge_line();
    if (section_ == Section::lists) parse_list_line();
    if (section_ == Section::matrix) parse_matrix_line();
  }

  void start_section() {
    finish_section();
    const std::string name = absl::AsciiStrToLower(std::string(read_field()));
    const bool has_vertices = document_.declared_vertex_count.has_value();
    if (name == "*network") {
      if (has_vertices) fail("the file has a second network");
      section_ = Section::none;
    } else if (name == "*vertices") {
      // A project file's partitions and vectors repeat the count.
      if (section_ == Section::skipped) return;
      if (has_vertices) fail("the file has a second network");
      document_.declared_vertex_count = parse_exact_number<std::uint64_t>(read_field());
      if (!document_.declared_vertex_count) fail("expected '*Vertices COUNT'");
      vertex_count_ = *document_.declared_vertex_count;
      first_mode_count_ =
          std::min(vertex_count_, parse_exact_number<std::uint64_t>(read_field()).value_or(0));
      section_ = Section::vertices;
    } else if (name == "*arcs" || name == "*edges") {
      section_ = Section::pairs;
    } else if (name == "*arcslist" || name == "*edgeslist") {
      section_ = Section::lists;
    } else if (name == "*matrix") {
      section_ = Section::matrix;
      matrix_row_ = 0;
      matrix_column_ = first_mode_count_;
    } else if (name == "*partition" || name == "*vector" || name == "*permutation" ||
               name == "*cluster" || name == "*hierarchy") {
      section_ = Section::skipped;
    } else {
      fail("the section " + quote_text(name) + " is not supported");
    }
    is_section_directed_ =
        name.starts_with("*arcs") || (name == "*matrix" && first_mode_count_ == 0);
  }

  std::uint64_t get_matrix_row_count() const {
    return first_mode_count_ > 0 ? first_mode_count_ : vertex_count_;
  }

  void finish_section() const {
    if (section_ == Section::matrix && matrix_row_ < get_matrix_row_count()) {
      fail(fmt::format("the matrix has {} of its {} rows", matrix_row_, get_matrix_row_count()));
    }
  }

  void parse_vertex_line() {
    const std::size_t row = document_.nodes.add_row(line_number_);
    document_.nodes.set_cell(row, 0, fmt::format_int(parse_vertex(read_field())).c_str());
    if (!has_field()) return;
    document_.label_column = document_.nodes.add_column("label", line_number_);
    document_.nodes.set_cell(row, *document_.label_column, read_field());
  }

  void add_edge(std::uint64_t source, std::uint64_t target, std::string_view weight) {
    AttributeTable& edges = document_.edges;
    const std::size_t row = edges.add_row(line_number_);
    edges.set_cell(row, 0, fmt::format_int(source).c_str());
    edges.set_cell(row, 1, fmt::format_int(target).c_str());
    document_.is_edge_directed.push_back(is_section_directed_);
    if (weight.empty()) return;
    if (!weight_column_) {
      weight_column_ = edges.add_column("weight", line_number_);
      edges.set_default(*weight_column_, "1");
    }
    edges.set_cell(row, *weight_column_, weight);
  }

  void parse_edge_line() {
    std::string_view field = read_field();
    // A relation number may precede the endpoints.
    if (field.ends_with(':')) field = read_field();
    const std::uint64_t source = parse_vertex(field);
    const std::uint64_t target = parse_vertex(read_field());
    // Drawing options, such as "c Blue", or time intervals in brackets may follow in its place.
    const std::string_view weight = read_field();
    const bool is_option = !weight.empty() && !is_numeric_text(weight) &&
                           (absl::ascii_isalpha(weight[0]) || weight[0] == '[');
    add_edge(source, target, is_option ? "" : weight);
  }

  void parse_list_line() {
    const std::uint64_t source = parse_vertex(read_field());
    while (has_field()) add_edge(source, parse_vertex(read_field()), "");
  }

  // A two-mode matrix has a row for each vertex of the first mode and a column for each other one.
  void parse_matrix_line() {
    while (has_field()) {
      const std::string_view field = read_field();
      const std::optional<double> value = parse_exact_number<double>(field);
      if (!value) fail("the matrix entry " + quote_text(field) + " is not a number");
      if (matrix_row_ >= get_matrix_row_count() || matrix_column_ >= vertex_count_) {
        fail("the matrix has more entries than '*Vertices' declares");
      }
      if (*value != 0) add_edge(matrix_row_ + 1, matrix_column_ + 1, field);
      if (++matrix_column_ == vertex_count_) {
        matrix_column_ = first_mode_count_;
        ++matrix_row_;
      }
    }
  }

  GraphDocument document_;
  /// What is still to be parsed of the current line.
  std::string_view line_;
  std::uint64_t line_number_ = 0;
  Section section_ = Section::none;
  bool is_section_directed_ = false;
  std::uint64_t vertex_count_ = 0;
  /// Zero unless the network has two modes.
  std::uint64_t first_mode_count_ = 0;
  std::uint64_t matrix_row_ = 0;
  std::uint64_t matrix_column_ = 0;
  std::optional<std::size_t> weight_column_;
};

}  // namespace

GraphDocument parse_pajek(std::string_view text) { return PajekParser().parse(text); }

}  // namespace hubwire
