#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "io/formats/graph_document.hpp"
#include "io/printable.hpp"
#include "io/text/lines.hpp"

namespace hubwire {
namespace {

void append_utf8(std::string& text, std::uint32_t code) {
  constexpr std::array<std::uint32_t, 4> kLeadBits = {0, 0xc0, 0xe0, 0xf0};
  const int trailing_count =
      (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>(kLeadBits[trailing_count] | code >> (6 * trailing_count));
  for (int index = trailing_count - 1; index >= 0; --index) {
    text += static_cast<char>(0x80 | (code >> (6 * index) & 0x3f));
  }
}

// The code point of an entity without its "&" and ";", or 0.
std::uint32_t decode_gml_entity(std::string_view entity) {
  constexpr std::array<std::pair<std::string_view, char>, 5> kNamedEntities = {
      {{"amp", '&'}, {"quot", '"'}, {"apos", '\''}, {"lt", '<'}, {"gt", '>'}}};
  for (const auto& [name, character] : kNamedEntities) {
    if (entity == name) return static_cast<unsigned char>(character);
  }
  if (!entity.starts_with('#')) return 0;
  const bool is_hex = entity.starts_with("#x");
  std::uint32_t code = 0;
  const auto result =
      std::from_chars(entity.begin() + (is_hex ? 2 : 1), entity.end(), code, is_hex ? 16 : 10);
  return result.ptr == entity.end() && code <= 0x10ffff ? code : 0;
}

// Unknown entities stay as they are.
std::string decode_gml_string(std::string_view text) {
  constexpr std::size_t kMaxEntityBytes = 10;
  std::string decoded;
  while (!text.empty()) {
    const std::size_t end = text[0] == '&' ? text.substr(0, kMaxEntityBytes).find(';') : text.npos;
    const std::uint32_t code = end == text.npos ? 0 : decode_gml_entity(text.substr(1, end - 1));
    if (code == 0) {
      decoded += text[0];
    } else {
      append_utf8(decoded, code);
    }
    text.remove_prefix(code == 0 ? 1 : end + 1);
  }
  return decoded;
}

// GML is a list of keys and values, where a value is a number, a string or a list in brackets.
class GmlParser {
 public:
  explicit GmlParser(std::string_view text) : text_(remove_bom(text)) {}

  GraphDocument parse() && {
    document_.format_name = "GML";
    bool has_graph = false;
    for (std::string_view key = read_token(); !key.empty(); key = read_token()) {
      const std::string_view value = read_value(key);
      if (value != "[") continue;
      if (key != "graph") {
        skip_list();
      } else if (std::exchange(has_graph, true)) {
        fail("the file has a second graph");
      } else {
        parse_graph();
      }
    }
    if (!has_graph) fail("expected 'graph ['");
    document_.is_edge_directed.assign(document_.edges.get_row_count(),
                                      document_.is_directed_by_default);
    return std::move(document_);
  }

 private:
  [[noreturn]] void fail(const std::string& message) const {
    throw DocumentError(line_number_, message);
  }

  std::string_view consume(std::size_t size) {
    const std::string_view consumed = text_.substr(0, size);
    text_.remove_prefix(consumed.size());
    return consumed;
  }

  // A bracket, a string with its quotes or a word. Empty at the end of the text.
  std::string_view read_token() {
    while (!text_.empty() && (absl::ascii_isspace(text_[0]) || text_[0] == '#')) {
      if (is_line_end(text_[0]) && !text_.starts_with("\r\n")) ++line_number_;
      consume(text_[0] == '#' ? find_first_line_end(text_) : 1);
    }
    if (text_.starts_with('"')) {
      const std::size_t quote = text_.find('"', 1);
      if (quote == std::string_view::npos) fail("a string has no closing quote");
      line_number_ += count_lines(text_.substr(0, quote));
      return consume(quote + 1);
    }
    const auto is_delimiter = [](char c) { return absl::ascii_isspace(c) || c == '[' || c == ']'; };
    return consume(
        std::max<std::size_t>(1, std::ranges::find_if(text_, is_delimiter) - text_.begin()));
  }

  std::string_view read_list_token() {
    const std::string_view token = read_token();
    if (token.empty()) fail("the file ends inside a list; it is truncated");
    return token;
  }

  std::string_view read_value(std::string_view key) {
    if (!absl::ascii_isalpha(key[0]) && key[0] != '_') {
      fail("expected a key, but found " + quote_text(key));
    }
    const std::string_view value = read_list_token();
    if (value == "]") fail("the key " + quote_text(key) + " has no value");
    return value;
  }

  void skip_list() {
    for (std::size_t depth = 1; depth > 0;) {
      const std::string_view token = read_list_token();
      if (token == "[") ++depth;
      if (token == "]") --depth;
    }
  }

  void parse_graph() {
    for (std::string_view key = read_list_token(); key != "]"; key = read_list_token()) {
      const std::string_view value = read_value(key);
      if (value != "[") {
        if (key == "directed") document_.is_directed_by_default = value != "0";
      } else if (key == "node") {
        parse_row(document_.nodes, 1);
      } else if (key == "edge") {
        parse_row(document_.edges, 2);
      } else {
        skip_list();
      }
    }
  }

  void parse_row(AttributeTable& table, std::size_t id_count) {
    const std::size_t row = table.add_row(line_number_);
    std::array<bool, 2> has_id{};
    for (std::string_view key = read_list_token(); key != "]"; key = read_list_token()) {
      const std::string_view value = read_value(key);
      if (value == "[") {
        skip_list();
        continue;
      }
      const auto id_names = std::span(table.get_names()).first(id_count);
      std::size_t column = std::ranges::find(id_names, key) - id_names.begin();
      if (column < id_count) {
        has_id[column] = true;
      } else {
        column = table.add_column(key, line_number_);
      }
      if (id_count == 1 && (key == "label" || (key == "name" && !document_.label_column))) {
        document_.label_column = column;
      }
      if (value.starts_with('"')) {
        table.set_cell(row, column, decode_gml_string(value.substr(1, value.size() - 2)));
      } else {
        table.set_cell(row, column, value);
      }
    }
    for (std::size_t column = 0; column < id_count; ++column) {
      if (has_id[column]) continue;
      throw DocumentError(table.get_line_number(row),
                          "the list has no key " + quote_text(table.get_names()[column]));
    }
  }

  /// What is still to be parsed.
  std::string_view text_;
  std::uint64_t line_number_ = 1;
  GraphDocument document_;
};

}  // namespace

GraphDocument parse_gml(std::string_view text) { return GmlParser(text).parse(); }

}  // namespace hubwire
