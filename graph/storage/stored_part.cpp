#include "graph/storage/stored_part.hpp"

#include "io/graphbuffer/record.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

std::string get_chunk_section_name(const char* group, std::size_t index, const char* name) {
  return group + ('/' + std::to_string(index)) + '/' + name;
}

bool is_valid_key(std::string_view key, IdSchema schema) {
  if (schema.is_bipartite) {
    if (key.empty() || static_cast<unsigned char>(key[0]) > static_cast<int>(Side::target))
      return false;
    key.remove_prefix(1);
  }
  return schema.type == IdType::string ||
         key.size() == (schema.type == IdType::uuid ? sizeof(Uuid) : sizeof(std::uint64_t));
}

}  // namespace

void write_fragment(const Fragment& fragment, SectionWriter& writer) {
  const GraphDescription& description = fragment.description;
  std::visit([&](const auto& keys) { writer.write_array("dictionary/keys", keys); },
             fragment.dictionary.keys);
  if (!description.vertex_schema.empty())
    writer.write_array("vertex-fields", fragment.dictionary.fields);
  writer.write_array("ids", fragment.global_ids);
  writer.write_array("local/degrees", fragment.degrees);
  writer.write_array("local/ghosts", fragment.ghost_addresses);
  for (std::size_t i = 0; i < fragment.records.size(); ++i) {
    const EdgeChunk& chunk = fragment.records[i];
    writer.write_array(get_chunk_section_name("records", i, "ends"), chunk.narrow);
    if (description.weighted)
      writer.write_array(get_chunk_section_name("records", i, "weights"), chunk.weights);
    if (!description.edge_schema.empty()) {
      writer.write_array(get_chunk_section_name("records", i, "fields"), chunk.fields);
    }
  }
}

StoredPart::StoredPart(const std::string& path, const PartSummary& summary,
                       GraphDescription description)
    : file_(path), summary_(summary), description_(std::move(description)) {
  if (file_.get_directory_checksum() != summary.directory_checksum) {
    throw InputError(path + " does not belong to this prepared graph; prepare the graph again");
  }
  local_count_ = file_.map_array<GlobalId>("ids").size();
  file_.require(summary.owned_count <= local_count_ && local_count_ < UINT32_MAX, "vertex count");
}

void StoredPart::validate_fields(const StringTable& fields, const std::string& encoded_schema,
                                 ThreadPool& pool) const {
  const Schema schema = Schema::decode(encoded_schema);
  pool.parallel_for(fields.size(), [&](std::size_t i) {
    std::string_view rest = fields[i];
    file_.require(rest.empty() || (schema.take_record(rest) && rest.empty()), "columns");
  });
}

Dictionary StoredPart::read_dictionary(ThreadPool& pool) const {
  file_.verify_checksums("dictionary/", pool);
  Dictionary dictionary;
  if (description_.ids.has_string_keys()) {
    StringTable keys = file_.map_strings("dictionary/keys", pool);
    const auto is_valid = [&](std::size_t i) { return is_valid_key(keys[i], description_.ids); };
    file_.require(description_.ids == IdSchema{IdType::string} ||
                      is_true_for_all(pool, keys.size(), is_valid),
                  "key");
    dictionary.keys = std::move(keys);
  } else {
    dictionary.keys = file_.map_array<std::uint64_t>("dictionary/keys");
  }
  file_.require(std::visit([](const auto& keys) { return keys.size(); }, dictionary.keys) ==
                    summary_.key_count,
                "dictionary");
  if (!description_.vertex_schema.empty()) {
    file_.verify_checksums("vertex-fields/", pool);
    dictionary.fields = file_.map_strings("vertex-fields", pool);
    file_.require(dictionary.fields.size() == summary_.key_count, "columns");
    validate_fields(dictionary.fields, description_.vertex_schema, pool);
  }
  return dictionary;
}

Array<GlobalId> StoredPart::read_global_ids(std::uint64_t total_vertices, ThreadPool& pool) const {
  file_.verify_checksums("ids", pool);
  Array<GlobalId> ids = file_.map_array<GlobalId>("ids");
  file_.require(
      is_true_for_all(pool, ids.size(), [&](std::size_t i) { return ids[i] < total_vertices; }),
      "vertex id");
  return ids;
}

void StoredPart::read_neighborhood(std::span<const PartSummary> parts, int rank, Fragment& fragment,
                                   ThreadPool& pool) const {
  file_.verify_checksums("local/", pool);
  fragment.degrees = file_.map_array<std::uint32_t>("local/degrees");
  fragment.ghost_addresses = file_.map_array<GhostAddress>("local/ghosts");
  file_.require(fragment.degrees.size() == local_count_ &&
                    fragment.ghost_addresses.size() == local_count_ - summary_.owned_count,
                "vertex count");
  // Ghosts are sorted by owner, starting after this rank, and then by their local id there.
  const auto get_sort_key = [&](GhostAddress address) {
    return std::pair((address.rank + parts.size() - rank) % parts.size(), address.vertex);
  };
  const auto is_valid_ghost = [&](std::size_t ghost) {
    const GhostAddress address = fragment.ghost_addresses[ghost];
    const auto owner = static_cast<std::size_t>(address.rank);
    return owner < parts.size() && address.rank != rank &&
           address.vertex < parts[owner].owned_count &&
           (ghost == 0 ||
            get_sort_key(fragment.ghost_addresses[ghost - 1]) < get_sort_key(address));
  };
  file_.require(is_true_for_all(pool, fragment.ghost_addresses.size(), is_valid_ghost), "ghost");
}

EdgeChunk StoredPart::map_chunk(std::size_t index, ThreadPool& pool) const {
  EdgeChunk chunk{
      .narrow = file_.map_array<Edge<LocalId>>(get_chunk_section_name("records", index, "ends"))};
  if (description_.weighted) {
    chunk.weights = file_.map_array<double>(get_chunk_section_name("records", index, "weights"));
    file_.require(chunk.weights.size() == chunk.size(), "weights");
  }
  if (!description_.edge_schema.empty()) {
    chunk.fields = file_.map_strings(get_chunk_section_name("records", index, "fields"), pool);
    file_.require(chunk.fields.size() == chunk.size(), "columns");
  }
  return chunk;
}

void StoredPart::validate_chunks(std::size_t first, std::size_t end, ThreadPool& pool) const {
  pool.parallel_for_tasks(end - first, [&](std::size_t task, int) {
    const std::size_t index = first + task;
    ThreadPool serial_pool(1);
    file_.verify_checksums(get_chunk_section_name("records", index, "ends"), serial_pool);
    if (description_.weighted)
      file_.verify_checksums(get_chunk_section_name("records", index, "weights"), serial_pool);
    const EdgeChunk chunk = map_chunk(index, serial_pool);
    if (!description_.edge_schema.empty()) {
      file_.verify_checksums(get_chunk_section_name("records", index, "fields"), serial_pool);
      validate_fields(chunk.fields, description_.edge_schema, serial_pool);
    }
    const auto is_valid = [&](Edge<LocalId> edge) {
      const auto [lower, higher] = std::minmax(edge.source, edge.target);
      return lower < summary_.owned_count && higher < local_count_;
    };
    file_.require(std::all_of(chunk.narrow.begin(), chunk.narrow.end(), is_valid), "edge");
  });
}

}  // namespace hubwire
