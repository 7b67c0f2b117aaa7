// The first line is .meta. The rest is records, given a valid checksum so that they get decoded.

#include <cstdint>

#include "harness.hpp"
#include "io/graphbuffer/meta.hpp"

namespace hubwire {
namespace {

void replace_records(RecordTable& table, std::string_view bytes) {
  if (table.parts.empty() || table.parts[0].blocks.empty()) {
    table.parts.clear();
  } else {
    table.parts = {
        {"part", {RecordBlock::from_bytes(table.parts[0].blocks[0].record_count, bytes)}}};
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const TempDirectory temp_directory;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string_view json = input.substr(0, input.find('\n'));
  const std::string_view records = input.substr(std::min(size, json.size() + 1));
  GraphBufferMeta meta;
  try {
    meta = GraphBufferMeta::from_json(json, "graph");
  } catch (const InputError&) {
    return 0;
  }
  replace_records(meta.vertex, records);
  replace_records(meta.edge, records);
  temp_directory.write_file(".meta", meta.to_json());
  temp_directory.write_file("vertex/part", records);
  temp_directory.write_file("edge/part", records);
  read_and_validate({.address = temp_directory.get_path(),
                     .weights = WeightUse::non_negative,
                     .keep_fields = true});
  read_and_validate({.address = temp_directory.get_path(), .ids = IdKind::name});
  return 0;
}

}  // namespace hubwire
