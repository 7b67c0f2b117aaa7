// Prepared graphs: directories that hold a placed graph. docs/prepared-graphs.md has the format.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/storage/stored_part.hpp"
#include "partition/placement.hpp"

namespace hubwire {

/// The metadata of a whole prepared graph.
struct Manifest {
  GraphDescription description;
  std::uint64_t total_record_count = 0;
  bool is_degree_ordered = false;
  /// Includes NaN.
  bool has_negative_weights = false;
  std::uint32_t mirror_degree = Fragment::kNoMirrors;
  Placement placement = Placement::range;
  PlacementRecord record;
  /// Indexed by the rank that wrote the part.
  std::vector<PartSummary> parts;

  static Manifest read(const std::string& path, ThreadPool& pool);
  void write(OutputFile& file, ThreadPool& pool) const;
};

inline constexpr const char* kManifestFile = "/manifest.hw";
std::string get_part_path(const std::string& directory, std::size_t rank);

/// Whether `path` is a prepared graph, complete or not. Not collective.
bool is_prepared(const std::string& path);

/// Whether any rank has a weight that is negative or NaN. Collective.
bool has_negative_weights(const Fragment& fragment, RankContext& context);

/// Throws InputError unless `directory` can be written and holds nothing but a prepared graph. Not
/// collective.
void validate_prepared_destination(const std::string& directory);

/// Writes the directory atomically, with the cached views if `should_store_views`. Collective.
void write_prepared(Graph& graph, bool should_store_views, Placement placement,
                    const PlacementRecord& record, const std::string& directory,
                    RankContext& context);

class PreparedGraph {
 public:
  /// Options that contradict the graph are an InputError. Weights and columns that `read` does not
  /// request are omitted. Not collective.
  PreparedGraph(const ReadOptions& read, ThreadPool& pool);

  const Manifest& manifest() const { return manifest_; }

  /// Whether the stored placement satisfies `options` for a job of `rank_count` ranks.
  bool is_placed_for(const PlacementOptions& options, int rank_count) const;

  /// Maps this rank's part; is_placed_for() must hold. If `defers_record_validation`, the records
  /// must be read only through Graph::get_records(). Collective.
  Graph map_part(bool defers_record_validation, RankContext& context) const;

  /// Distributes the records and the dictionary over any number of ranks, to be placed again.
  /// Collective.
  NumberedGraph read_unplaced(RankContext& context) const;

 private:
  StoredPart open_part(std::size_t index) const;
  std::uint64_t count_vertices() const;
  Dictionary read_dictionary(RankContext& context) const;
  std::vector<EdgeChunk> read_records(RankContext& context) const;

  std::string directory_;
  Manifest manifest_;
};

}  // namespace hubwire
