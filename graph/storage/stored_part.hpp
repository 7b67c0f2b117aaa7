// One rank's fragment as a file of a prepared graph.

#pragma once

#include "graph/fragment.hpp"
#include "graph/storage/section_file.hpp"

namespace hubwire {

/// The manifest's entry for one part.
struct PartSummary {
  std::uint64_t directory_checksum = 0;
  /// The size of its dictionary shard.
  std::uint64_t key_count = 0;
  std::uint64_t owned_count = 0;
  std::uint64_t chunk_count = 0;
};

/// Writes the dictionary's shard, the local vertices and the records.
void write_fragment(const Fragment& fragment, SectionWriter& writer);

/// Maps and validates the sections of a part on demand. No method is collective.
class StoredPart {
 public:
  /// Weights and columns are read only if `description` has them.
  StoredPart(const std::string& path, const PartSummary& summary, GraphDescription description);

  const SectionFile& file() const { return file_; }

  /// Leaves `distribution` empty.
  Dictionary read_dictionary(ThreadPool& pool) const;
  /// Indexed by local id; all are below `total_vertices`.
  Array<GlobalId> read_global_ids(std::uint64_t total_vertices, ThreadPool& pool) const;
  /// Fills in `degrees` and `ghost_addresses`, for the rank that is `parts[rank]`.
  void read_neighborhood(std::span<const PartSummary> parts, int rank, Fragment& fragment,
                         ThreadPool& pool) const;

  /// The contents must not be used before validate_chunks().
  EdgeChunk map_chunk(std::size_t index, ThreadPool& pool) const;
  void validate_chunks(std::size_t first, std::size_t end, ThreadPool& pool) const;

 private:
  void validate_fields(const StringTable& fields, const std::string& encoded_schema,
                       ThreadPool& pool) const;

  SectionFile file_;
  PartSummary summary_;
  GraphDescription description_;
  std::size_t local_count_;
};

}  // namespace hubwire
