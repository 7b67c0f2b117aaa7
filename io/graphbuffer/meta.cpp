#include "io/graphbuffer/meta.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "io/input_file.hpp"
#include "io/printable.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

using Json = nlohmann::json;

void check_meta(bool is_valid, const char* message) {
  if (!is_valid) throw std::invalid_argument(message);
}

std::uint64_t parse_count(const Json& value) {
  check_meta(value.is_number_unsigned(), "a count is not a non-negative integer");
  return value.get<std::uint64_t>();
}

const Json& get_array(const Json& object, const char* key) {
  check_meta(object.at(key).is_array(), "an array is missing");
  return object.at(key);
}

Json encode_table(const RecordTable& table) {
  Json columns = Json::array();
  for (const Column& column : table.schema.columns()) {
    columns.push_back({{"name", column.name},
                       {"type", get_type_name(column.type)},
                       {"nullable", column.nullable}});
  }
  Json parts = Json::array();
  for (const RecordPart& part : table.parts) {
    Json blocks = Json::array();
    for (const RecordBlock& block : part.blocks) {
      blocks.push_back({block.record_count, block.byte_count, block.crc32});
    }
    parts.push_back({{"file", part.file}, {"blocks", std::move(blocks)}});
  }
  return {{"columns", std::move(columns)}, {"parts", std::move(parts)}};
}

Schema decode_schema(const Json& json) {
  std::vector<Column> columns;
  for (const Json& column : get_array(json, "columns")) {
    const std::optional<FieldType> type = parse_type_name(column.at("type").get<std::string>());
    check_meta(type.has_value(), "a column has an unknown type");
    columns.push_back(
        {column.at("name").get<std::string>(), *type, column.at("nullable").get<bool>()});
  }
  Schema schema(columns);
  check_meta(schema.columns() == columns, "two columns have the same name");
  return schema;
}

RecordTable decode_table(const Json& json) {
  RecordTable table{.schema = decode_schema(json)};
  std::set<std::string> files;
  for (const Json& entry : get_array(json, "parts")) {
    RecordPart& part = table.parts.emplace_back();
    part.file = entry.at("file").get<std::string>();
    check_meta(part.file.find('/') == std::string::npos && printable(part.file) == part.file &&
                   files.insert(part.file).second,
               "a part has a bad or repeated file name");
    for (const Json& counts : get_array(entry, "blocks")) {
      const RecordBlock block{parse_count(counts.at(0)), parse_count(counts.at(1)),
                              parse_count(counts.at(2))};
      check_meta(block.byte_count <= GraphBufferMeta::kMaxBlockBytes &&
                     block.record_count <= block.byte_count / table.schema.min_bytes(),
                 "a block has an impossible size");
      part.blocks.push_back(block);
    }
  }
  return table;
}

/// Indexed by IdType.
constexpr std::array<std::string_view, 5> kIdTypeNames = {"integer", "string", "int64", "uint64",
                                                          "uuid"};
constexpr std::array kIdFieldTypes = {FieldType::uint64, FieldType::string, FieldType::int64,
                                      FieldType::uint64, FieldType::string};

IdSchema decode_id_schema(const Json& json, std::uint64_t version, const Schema& vertex_schema) {
  const bool has_strings =
      vertex_schema.size() > 0 && vertex_schema.columns()[0].type == FieldType::string;
  if (version == 1) {
    const bool is_unsigned = json.value("id_type", Json()) == "uint64";
    return {has_strings ? IdType::string : is_unsigned ? IdType::uint64 : IdType::integer};
  }
  const auto* name = std::ranges::find(kIdTypeNames, json.at("id_type").get<std::string>());
  check_meta(name != kIdTypeNames.end(), "id_type is unknown");
  return {static_cast<IdType>(name - kIdTypeNames.begin()), json.at("bipartite").get<bool>()};
}

void validate_id_columns(const GraphBufferMeta& meta) {
  const std::vector<Column>& vertex = meta.vertex.schema.columns();
  const std::vector<Column>& edge = meta.edge.schema.columns();
  check_meta(!vertex.empty() && edge.size() >= 2, "the id columns are missing");
  for (const Column& id : {vertex[0], edge[0], edge[1]}) {
    check_meta(id.type == kIdFieldTypes[static_cast<std::size_t>(meta.ids.type)] && !id.nullable,
               "the id columns must all have the graph's id type, and never be null");
  }
  check_meta(!meta.ids.is_bipartite || meta.vertex.schema.find("side") == 1U,
             "the side column is missing");
  check_meta(meta.weight.empty() || meta.edge.schema.find(meta.weight) >= 2U,
             "the column of weights is missing");
}

}  // namespace

RecordBlock RecordBlock::from_bytes(std::uint64_t record_count, std::string_view bytes) {
  return {record_count, bytes.size(),
          crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size())};
}

std::string GraphBufferMeta::to_json() const {
  const bool needs_version_2 =
      ids.is_bipartite || ids.type == IdType::int64 || ids.type == IdType::uuid;
  Json json = {{"format", "GraphBuffer"},        {"version", needs_version_2 ? 2 : 1},
               {"directed", directed},           {"weight", weight.empty() ? Json() : Json(weight)},
               {"vertex", encode_table(vertex)}, {"edge", encode_table(edge)}};
  if (needs_version_2 || ids.type == IdType::uint64)
    json["id_type"] = kIdTypeNames[static_cast<std::size_t>(ids.type)];
  if (needs_version_2) json["bipartite"] = ids.is_bipartite;
  return json.dump() + '\n';
}

GraphBufferMeta GraphBufferMeta::from_json(std::string_view text, const std::string& directory) {
  const auto make_error = [&](const std::exception& error) {
    return InputError(fmt::format("{}/.meta is corrupt: {}", directory, error.what()));
  };
  try {
    const Json json = Json::parse(text, nullptr, false);
    check_meta(json.is_object(), "it is not a JSON object");
    check_meta(json.at("format") == "GraphBuffer", "it does not describe a GraphBuffer");
    const std::uint64_t version = parse_count(json.at("version"));
    if (version > kMaxVersion) {
      throw InputError(fmt::format(
          "{} is GraphBuffer version {}, and this hubwire reads up to {}; use a newer release",
          directory, version, kMaxVersion));
    }
    check_meta(version > 0, "there is no version 0");
    const Json& weight = json.at("weight");
    GraphBufferMeta meta{.directed = json.at("directed").get<bool>(),
                         .weight = weight.is_null() ? "" : weight.get<std::string>(),
                         .vertex = decode_table(json.at("vertex")),
                         .edge = decode_table(json.at("edge"))};
    meta.ids = decode_id_schema(json, version, meta.vertex.schema);
    validate_id_columns(meta);
    return meta;
  } catch (const Json::exception& error) {
    throw make_error(error);
  } catch (const std::invalid_argument& error) {
    throw make_error(error);
  }
}

std::string read_meta_file(const std::string& directory) {
  const InputFile file(directory + "/.meta");
  std::string json(file.size(), '\0');
  file.read_at(0, json);
  return json;
}

}  // namespace hubwire
