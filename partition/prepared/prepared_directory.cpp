#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "graph/storage/stored_views.hpp"
#include "io/staged_directory.hpp"
#include "partition/prepared/prepared.hpp"

namespace hubwire {
namespace {

/// The section "figures" of the manifest.
struct StoredGraphHeader {
  std::uint64_t directed;
  std::uint64_t weighted;
  std::uint64_t has_string_keys;
  std::uint64_t has_negative_weights;
  std::uint64_t total_record_count;
  std::uint64_t is_degree_ordered;
  std::uint64_t mirror_degree;
  std::uint64_t placement;
  std::uint64_t refined;
  std::uint64_t hub_threshold;
};

/// Added by format version 2.
constexpr const char* kIdSchemaSection = "id-schema";
struct StoredIdSchema {
  std::uint64_t type;
  std::uint64_t is_bipartite;
};

IdSchema read_id_schema(const SectionFile& file, const StoredGraphHeader& header) {
  if (!file.has_prefix(kIdSchemaSection)) {
    return {header.has_string_keys != 0 ? IdType::string : IdType::integer};
  }
  const auto stored = file.read_value<StoredIdSchema>(kIdSchemaSection);
  file.require(stored.type <= static_cast<std::uint64_t>(IdType::uuid), "id type");
  return {static_cast<IdType>(stored.type), stored.is_bipartite != 0};
}

template <class T>
std::vector<T> read_table(const SectionFile& file, const std::string& name) {
  const Array<T> rows = file.map_array<T>(name);
  return {rows.begin(), rows.end()};
}

void validate_manifest_tables(const Manifest& manifest, const SectionFile& file) {
  const Allocation& allocation = manifest.record.allocation;
  file.require(!manifest.parts.empty() && allocation.spaces.size() <= manifest.parts.size(),
               "parts");
  std::uint64_t key_count = 0;
  std::uint64_t owned_count = 0;
  for (const PartSummary& part : manifest.parts) {
    file.require(std::max({part.key_count, part.owned_count, part.chunk_count}) < UINT32_MAX,
                 "parts");
    key_count += part.key_count;
    owned_count += part.owned_count;
  }
  file.require(key_count == owned_count, "parts");
  for (const Hub& hub : allocation.hubs) {
    file.require(hub.id < key_count && hub.space >= Hub::kNoSpace &&
                     hub.space < std::ssize(allocation.spaces),
                 "allocation table");
  }
}

}  // namespace

Manifest Manifest::read(const std::string& path, ThreadPool& pool) {
  const SectionFile file(path);
  file.verify_checksums("", pool);
  const auto header = file.read_value<StoredGraphHeader>("figures");
  file.require(
      header.placement > 0 && header.placement <= static_cast<std::uint64_t>(Placement::range),
      "placement");
  Manifest manifest{.description = {.directed = header.directed != 0,
                                    .weighted = header.weighted != 0,
                                    .ids = read_id_schema(file, header),
                                    .vertex_schema = file.read_text("vertex-schema"),
                                    .edge_schema = file.read_text("edge-schema"),
                                    .weight_column = file.read_text("weight-column")},
                    .total_record_count = header.total_record_count,
                    .is_degree_ordered = header.is_degree_ordered != 0,
                    .has_negative_weights = header.has_negative_weights != 0,
                    .mirror_degree = static_cast<std::uint32_t>(header.mirror_degree),
                    .placement = static_cast<Placement>(header.placement),
                    .record = {header.refined != 0,
                               header.hub_threshold,
                               {read_table<Space>(file, "spaces"), read_table<Hub>(file, "hubs")}},
                    .parts = read_table<PartSummary>(file, "parts")};
  validate_manifest_tables(manifest, file);
  return manifest;
}

void Manifest::write(OutputFile& file, ThreadPool& pool) const {
  // Version 1 has only these two kinds of id, and older releases can still read such a graph.
  const IdSchema ids = description.ids;
  const bool is_version_1 = ids == IdSchema{IdType::integer} || ids == IdSchema{IdType::string};
  SectionWriter writer(file, pool, is_version_1 ? 1 : 2);
  if (!is_version_1) {
    writer.write_value(kIdSchemaSection,
                       StoredIdSchema{static_cast<std::uint64_t>(ids.type), ids.is_bipartite});
  }
  writer.write_value(
      "figures", StoredGraphHeader{
                     description.directed, description.weighted, description.ids.has_string_keys(),
                     has_negative_weights, total_record_count, is_degree_ordered, mirror_degree,
                     static_cast<std::uint64_t>(placement), record.refined, record.hub_threshold});
  writer.write_array("vertex-schema", description.vertex_schema);
  writer.write_array("edge-schema", description.edge_schema);
  writer.write_array("weight-column", description.weight_column);
  writer.write_array("spaces", record.allocation.spaces);
  writer.write_array("hubs", record.allocation.hubs);
  writer.write_array("parts", parts);
  writer.finish();
}

std::string get_part_path(const std::string& directory, std::size_t rank) {
  return fmt::format("{}/part-{:05}.hw", directory, rank);
}

bool is_prepared(const std::string& path) {
  std::error_code error;
  return !path.empty() && (std::filesystem::exists(path + kManifestFile, error) ||
                           std::filesystem::exists(get_part_path(path, 0), error));
}

bool has_negative_weights(const Fragment& fragment, RankContext& context) {
  const auto has_negative = [&](std::size_t chunk, std::size_t) {
    return !std::ranges::all_of(fragment.records[chunk].weights,
                                [](double weight) { return weight >= 0; });
  };
  return all_max(context.comm, context.pool.parallel_reduce(fragment.records.size(), false,
                                                            has_negative, std::logical_or<>(), 1));
}

void validate_prepared_destination(const std::string& directory) {
  validate_directory_destination(directory, "a prepared graph", [&](const std::string& entry) {
    return ('/' + entry == kManifestFile || is_part_file_name(entry, ".hw")) &&
           has_magic_prefix(directory + '/' + entry);
  });
}

void write_prepared(Graph& graph, bool should_store_views, Placement placement,
                    const PlacementRecord& record, const std::string& directory,
                    RankContext& context) {
  Communicator& comm = context.comm;
  graph.get_records(context);
  const Fragment& fragment = graph.fragment();
  context.progress.begin("writing");
  if (comm.rank() == 0) validate_prepared_destination(directory);
  StagedDirectory staged(directory, comm);
  SectionWriter writer(staged.create_file(get_part_path(".", comm.rank())), context.pool);
  write_fragment(fragment, writer);
  if (should_store_views) write_views(graph.views(), graph.statistics(), writer);
  const PartSummary summary{writer.finish(), fragment.dictionary.distribution.size(comm.rank()),
                            fragment.owned_count, fragment.records.size()};
  const Manifest manifest{.description = fragment.description,
                          .total_record_count = fragment.total_record_count,
                          .is_degree_ordered = fragment.is_degree_ordered,
                          .has_negative_weights = has_negative_weights(fragment, context),
                          .mirror_degree = fragment.mirror_degree,
                          .placement = placement,
                          .record = record,
                          .parts = all_gather_one(comm, summary)};
  if (comm.rank() == 0) manifest.write(staged.create_file(kManifestFile), context.pool);
  staged.commit();
}

}  // namespace hubwire
