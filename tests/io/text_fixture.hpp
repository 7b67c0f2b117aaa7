#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "fixture.hpp"

namespace hubwire {

/// The shards of all ranks, in rank order. An edge is "source>target", then "=weight" if it has
/// one. In a bipartite graph each id starts with its side, "s" or "t".
struct DecodedGraph {
  GraphDescription description;
  std::vector<std::string> edges;
  std::vector<std::string> vertices;
};

DecodedGraph read_decoded(const ReadOptions& options, int rank_count = 1);

struct TextCase {
  std::string_view text;
  /// The edges separated by spaces, or a substring of the error.
  std::string_view expected;
  const char* file_name = "g.txt";
};

/// Reads texts with `options`.
class TextReading : public InTempDirectory {
 protected:
  DecodedGraph read_text(std::string_view text, const char* file_name = "g.txt");
  void expect_edges(std::initializer_list<TextCase> cases);
  void expect_errors(std::initializer_list<TextCase> cases);

  ReadOptions options{.weights = WeightUse::keep};
};

}  // namespace hubwire
