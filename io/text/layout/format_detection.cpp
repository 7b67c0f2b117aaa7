#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "io/input/input_stream.hpp"
#include "io/printable.hpp"
#include "io/table/column_names.hpp"
#include "io/text/layout/layout.hpp"
#include "io/text/layout/prologue.hpp"
#include "io/text/lines.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

std::string parse_format_option(const std::string& option) {
  std::string format = absl::AsciiStrToLower(option);
  if (format == "auto") return "";
  if (format == "matrixmarket") return "mtx";
  if (format == "pace") return "dimacs";
  if (format == "ve") return "edgelist";
  if (format.empty() || is_document_format(format) ||
      is_word_in(format, "edgelist csv tsv snap konect mtx metis dimacs adjacency sif")) {
    return format;
  }
  throw InputError(
      "unknown --format " + quote_text(option) +
      "; choose edgelist, csv, tsv, snap, konect, mtx, metis, dimacs, pace, adjacency, "
      "sif, graphml, gexf, gml, pajek, parquet or arrow");
}

void reject_binary_file(std::string_view head) {
  const std::size_t nul = head.find('\0');
  if (nul == std::string_view::npos) return;
  const char* description =
      "not UTF-8 text; if it is text in another encoding, such as UTF-16LE, "
      "set --encoding NAME";
  if (head.starts_with("PAR1") || head.starts_with("ARROW1")) {
    description =
        "Parquet or Arrow, which must be a seekable file of its own: not a pipe, not "
        "compressed as a whole, not in an archive and not a part among text parts";
  } else if (head.starts_with("\xd0\xcf\x11\xe0") || head.starts_with("PK\3\4")) {
    description = "a workbook or a nested archive; save the table as CSV";
  }
  throw ParseError(&head[nul], fmt::format("the file has a NUL byte, and is {}", description));
}

// The name of a format that would otherwise be misread as a table.
std::string_view find_unsupported_format(const Prologue& prologue, std::string_view extension) {
  const TokenizedLine& line = prologue.first_line;
  const std::string_view word = line.get_word(0);
  if (word.starts_with("<html") || (word == "<!doctype" && line.get_word(1).starts_with("html"))) {
    return "an HTML page";
  }
  if (word.starts_with("nodedef>") || word.starts_with("edgedef>")) return "GDF";
  if (extension == ".tgf") return "TGF";
  if (word == "leda.graph") return "a LEDA graph";
  if (word == "dl" &&
      (line.words.size() == 1 || line.get_word(1).starts_with("n=") || line.get_word(2) == "=")) {
    return "UCINET DL";
  }
  if (is_word_in(extension, ".dot .gv") ||
      (is_word_in(word, "digraph digraph{ graph graph{ strict") &&
       get_rest_of_line(line.begin).find('{') != std::string_view::npos)) {
    return "Graphviz DOT";
  }
  if (is_word_in(extension, ".json .jsonl .ndjson") || word == "{" || word == "[" ||
      word.starts_with("{\"") || word.starts_with("[{") || word.starts_with("[[")) {
    return "JSON";
  }
  return {};
}

// GML's "graph [", with any whitespace between the two.
bool contains_graph_list(std::string_view text) {
  for (std::size_t bracket = text.find('['); bracket != text.npos; bracket = text.find('[')) {
    std::string_view key = text.substr(0, bracket);
    while (!key.empty() && absl::ascii_isspace(key.back())) key.remove_suffix(1);
    if (key.ends_with("graph")) return true;
    text.remove_prefix(bracket + 1);
  }
  return false;
}

std::string_view detect_document_format(const Prologue& prologue, std::string_view extension) {
  const std::string_view word = prologue.first_line.get_word(0);
  // The XML parser distinguishes the two dialects.
  if (word.starts_with("<?xml") || word.starts_with("<graphml") || word.starts_with("<gexf") ||
      word.starts_with("<!--") || extension == ".graphml" || extension == ".gexf") {
    return "graphml";
  }
  if (word == "*vertices" || word == "*network") return "pajek";
  const bool has_graph_list = is_word_in(word, "graph graph[ creator version") &&
                              contains_graph_list({prologue.first_line.begin, prologue.head.end()});
  return has_graph_list || extension == ".gml" ? "gml" : "";
}

// Network Repository has .mtx files without a banner, and some that are plain edge lists.
bool is_matrix_market(const Prologue& prologue, std::string_view extension) {
  return prologue.get_banner().get_word(0) == "matrixmarket" ||
         (extension == ".mtx" && prologue.first_line.words.size() != 2);
}

std::string_view detect_line_format(const Prologue& prologue, std::string_view extension) {
  if (is_matrix_market(prologue, extension)) return "mtx";
  if (is_word_in(prologue.get_banner().get_word(0), "sym asym bip")) return "konect";
  const TokenizedLine problem = Prologue(prologue.head, true).first_line;
  if (problem.is_problem_line() &&
      (is_word_in(problem.get_word(1), "sp edge edges col max min tw td ds") ||
       is_word_in(extension, ".gr .col .clq .dimacs"))) {
    return "dimacs";
  }
  if (is_word_in(extension, ".graph .metis")) return "metis";
  if (is_word_in(extension, ".adj .adjlist")) return "adjacency";
  if (extension == ".sif") return "sif";
  const bool is_snap = std::ranges::any_of(prologue.comments, [](const TokenizedLine& line) {
    return (is_word_in(line.get_word(0), "directed undirected") && line.get_word(1) == "graph") ||
           (line.get_word(0) == "nodes" && line.get_word(2) == "edges");
  });
  return is_snap ? "snap" : "";
}

}  // namespace

bool is_document_format(std::string_view format) {
  return is_word_in(format, "graphml gexf gml pajek");
}

std::string detect_format(std::string_view head, const std::string& file_name,
                          const ReadOptions& options) {
  reject_binary_file(head);
  if (std::string format = parse_format_option(options.format); !format.empty()) return format;
  const std::string extension = get_content_extension(file_name);
  const Prologue prologue(head);
  if (const std::string_view name = find_unsupported_format(prologue, extension); !name.empty()) {
    throw ParseError(prologue.first_line.begin,
                     fmt::format("the file is {}, which hubwire does not read; export the graph "
                                 "as CSV or GraphML",
                                 name));
  }
  const std::string_view document = detect_document_format(prologue, extension);
  return std::string(document.empty() ? detect_line_format(prologue, extension) : document);
}

}  // namespace hubwire
