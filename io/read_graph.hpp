#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/edge_shard.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

enum class IdKind : std::uint8_t { automatic, integer, name };

enum class WeightUse : std::uint8_t {
  /// Not read, and not checked.
  ignore,
  /// Kept whatever their sign, if the input has any.
  keep,
  /// Kept if the input has any; a negative or NaN one is an error.
  non_negative,
};

struct ReadOptions {
  /// A file, a directory or glob of part files, a GraphBuffer directory, or "-".
  std::string address;
  std::string vertices_file;
  /// Empty: detected from the name and contents.
  std::string format;
  std::optional<bool> directed;
  std::optional<bool> header;
  /// Source, target and optionally weight, by name or by number from 1.
  std::vector<std::string> columns;
  IdKind ids = IdKind::automatic;
  WeightUse weights = WeightUse::ignore;
  /// Keep the other vertex and edge columns too, as `fields`.
  bool keep_fields = false;
  /// Conditions that an edge row must all satisfy, for parse_row_predicate().
  std::vector<std::string> where;
  /// Source and target ids are separate id spaces.
  bool bipartite = false;
  /// Skip and count the rows with a missing id, which are otherwise an error.
  bool drop_missing = false;
  /// An iconv name. Empty: UTF-8, or what a byte-order mark declares.
  std::string encoding;
};

/// Reads this rank's shard of the graph. Invalid input throws InputError with the file and line.
EdgeShard read_graph(const ReadOptions& options, RankContext& context);

/// The external ids in a text vertex list. Not collective.
std::vector<std::string> read_vertex_list(const std::string& path,
                                          const std::string& encoding = "");

}  // namespace hubwire
