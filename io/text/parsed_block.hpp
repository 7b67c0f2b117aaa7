#pragma once

#include <cstdint>
#include <vector>

#include "io/edge_shard.hpp"
#include "io/text/block_reader.hpp"
#include "io/text/edge_events.hpp"
#include "io/text/text_id_encoder.hpp"

namespace hubwire {

/// Summed over the whole input, and checked against what it declares.
struct RowCounters {
  /// Edges as written, including those that are dropped. METIS has each edge twice.
  std::uint64_t entry_count = 0;
  std::uint64_t filtered_count = 0;
  std::uint64_t missing_id_count = 0;
  std::uint64_t repeated_header_count = 0;
  /// METIS: the nonempty vertex lines, the self-loop entries, and a sum of hashes in which the two
  /// entries of an edge cancel.
  std::uint64_t vertex_line_count = 0;
  std::uint64_t self_loop_count = 0;
  std::uint64_t asymmetry_hash = 0;

  RowCounters operator+(const RowCounters& other) const {
    return {entry_count + other.entry_count,
            filtered_count + other.filtered_count,
            missing_id_count + other.missing_id_count,
            repeated_header_count + other.repeated_header_count,
            vertex_line_count + other.vertex_line_count,
            self_loop_count + other.self_loop_count,
            asymmetry_hash + other.asymmetry_hash};
  }
};

struct ParsedBlock {
  BlockPosition position;
  EdgeChunk edges;
  IdListType endpoint_type;
  /// The vertices that are listed by themselves.
  std::vector<std::uint64_t> vertices;
  IdListType vertex_type;
  /// Parallel to `vertices` in a bipartite graph, else empty.
  std::vector<Side> vertex_sides;
  /// The kept fields of each edge, or of each row of a vertex list: first as text, in row-major
  /// order, and after encode_records() as records.
  StringTable cells;
  StringTable records;
  std::vector<EdgeEvent> events;
  RowCounters counters;
};

}  // namespace hubwire
