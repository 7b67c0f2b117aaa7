#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/vertex_ids.hpp"
#include "platform/array.hpp"
#include "platform/string_table.hpp"

namespace hubwire {

template <class Id>
struct Edge {
  Id source;
  Id target;
};

/// A run of edge records, small enough to be one thread's task and at most one of whose `narrow`
/// and `wide` is filled. Ids that all fit 32 bits are kept narrow, which halves loading's memory.
struct EdgeChunk {
  Array<Edge<std::uint32_t>> narrow;
  Array<Edge<std::uint64_t>> wide;
  /// One per record if the graph is weighted, else empty.
  Array<double> weights;
  /// One per record if the graph keeps its edge columns, else empty: the record's encoded fields.
  StringTable fields;

  std::size_t size() const { return narrow.size() + wide.size(); }
};

/// Weights under this name, or under none, are not repeated in an edge's `fields`.
constexpr std::string_view kWeightColumn = "weight";

/// What is true of the whole input; the same on every rank.
struct GraphDescription {
  bool directed = true;
  bool weighted = false;
  IdSchema ids;
  /// The schemas of the `fields` (Schema::encode); empty where no columns are kept.
  std::string vertex_schema;
  std::string edge_schema;
  /// What was assumed of the input, as short phrases for the user.
  std::vector<std::string> assumptions;
  /// The input's name for the weights, if it has one.
  std::string weight_column;
  /// Under WeightUse::keep, an error that WeightUse::non_negative would have thrown, or "": that
  /// the weight column is ambiguous, or for a typed table the first invalid weight. It is not
  /// stored.
  std::string weight_error;
};

/// One rank's part of the input, as read. With string keys, an id is an index into `names`.
struct EdgeShard {
  GraphDescription description;
  std::vector<EdgeChunk> chunks;
  /// Vertices that exist whether or not an edge touches them. Ranks may overlap.
  Array<std::uint64_t> declared;
  /// One per declared vertex if the graph keeps its vertex columns, else empty.
  StringTable declared_fields;
  /// The distinct names that this rank met, in any order.
  StringTable names;
};

}  // namespace hubwire
