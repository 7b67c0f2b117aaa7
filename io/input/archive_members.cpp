// Distinguishes the graph in an archive from the documentation and vertex data that dataset
// collections package with it.

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <numeric>
#include <vector>

#include "io/input/archive.hpp"
#include "io/input/input_stream.hpp"
#include "io/printable.hpp"
#include "io/table/column_names.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

std::string get_lower_case_filename(const std::string& name) {
  return absl::AsciiStrToLower(std::filesystem::path(name).filename().string());
}

bool is_documentation_member(const std::string& name) {
  const std::string filename = get_lower_case_filename(name);
  const std::string_view stem = std::string_view(filename).substr(0, filename.find('.'));
  return filename.starts_with('.') || filename.starts_with('_') || filename.starts_with("readme") ||
         is_word_in(stem, "license licence copying changelog") ||
         is_word_in(get_content_extension(name), ".md .html .htm .pdf .png .jpg .bib .rst");
}

bool is_vertex_data_member(const std::string& name) {
  const ColumnName filename(get_lower_case_filename(name));
  return filename.key.find("edge") == std::string::npos &&
         std::ranges::any_of(filename.words, [](const std::string& word) {
           return is_word_in(word,
                             "node nodes nodelist nodename vertex vertices gprops labels features "
                             "attrs attributes meta metadata coord");
         });
}

// KONECT calls the graph out.NAME.
bool has_graph_filename(const std::string& name) {
  return get_lower_case_filename(name).starts_with("out.") ||
         is_word_in(get_content_extension(name),
                    ".mtx .edges .edgelist .el .gml .graphml .gexf .net .sif .gr .graph .metis "
                    ".dimacs .adj .adjlist .csv .tsv");
}

}  // namespace

std::size_t select_graph_member(std::span<const std::string> names, const std::string& path) {
  if (std::ranges::count(names, "[Content_Types].xml") + std::ranges::count(names, "mimetype") >
      0) {
    throw InputError(path + " is a workbook or an office document; save the table as CSV");
  }
  std::vector<std::size_t> candidates(names.size());
  std::iota(candidates.begin(), candidates.end(), 0);
  std::erase_if(candidates, [&](std::size_t i) { return is_documentation_member(names[i]); });
  if (candidates.empty()) throw InputError(path + " is an archive that holds no graph");

  const auto prefer = [&](const auto& predicate) {
    const auto matches = [&](std::size_t index) { return predicate(names[index]); };
    if (std::ranges::any_of(candidates, matches)) std::erase_if(candidates, std::not_fn(matches));
  };
  // SuiteSparse has NAME/NAME.mtx beside matrices such as NAME/NAME_coord.mtx.
  prefer([](const std::filesystem::path& name) {
    return name.extension() == ".mtx" && name.stem() == name.parent_path().filename();
  });
  prefer([](const std::string& name) { return !is_vertex_data_member(name); });
  prefer(has_graph_filename);
  if (candidates.size() == 1) return candidates.front();
  throw InputError(fmt::format(
      "{} holds {} files that could be the graph, such as {} and {}; extract it, and name one "
      "file, or a directory of parts",
      path, candidates.size(), quote_text(names[candidates[0]]), quote_text(names[candidates[1]])));
}

}  // namespace hubwire
