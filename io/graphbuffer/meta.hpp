#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/graphbuffer/record.hpp"
#include "io/vertex_ids.hpp"

namespace hubwire {

/// Consecutive whole records in a part file. Blocks let any number of ranks divide a part.
struct RecordBlock {
  std::uint64_t record_count = 0;
  std::uint64_t byte_count = 0;
  std::uint64_t crc32 = 0;

  /// The entry for `record_count` records that fill `bytes`.
  static RecordBlock from_bytes(std::uint64_t record_count, std::string_view bytes);
};

struct RecordPart {
  /// Inside vertex/ or edge/.
  std::string file;
  std::vector<RecordBlock> blocks;
};

struct RecordTable {
  /// A vertex's first column is its id, and in a bipartite graph its second is its side. An edge's
  /// first two are its source and target.
  Schema schema;
  std::vector<RecordPart> parts;
};

/// The contents of a GraphBuffer's .meta file.
struct GraphBufferMeta {
  static constexpr std::uint64_t kMaxVersion = 2;
  static constexpr std::uint64_t kMaxBlockBytes = std::uint64_t{1} << 31;

  bool directed = true;
  IdSchema ids;
  /// The edge column that holds weights; empty if there are none.
  std::string weight;
  RecordTable vertex;
  RecordTable edge;

  /// Uses the lowest version that can describe the graph.
  std::string to_json() const;
  /// Corrupt text or a newer version is an InputError that names `directory`.
  static GraphBufferMeta from_json(std::string_view text, const std::string& directory);
};

/// The text of `directory`/.meta.
std::string read_meta_file(const std::string& directory);

}  // namespace hubwire
