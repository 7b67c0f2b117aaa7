#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "harness.hpp"
#include "io/formats/graph_document.hpp"
#include "io/input/input_stream.hpp"
#include "io/read_graph.hpp"
#include "io/text/layout/layout.hpp"
#include "io/text/lines.hpp"

namespace hubwire {

/// The options, other than the format, that three bytes of a fuzzer's input select.
inline ReadOptions decode_read_options(const std::uint8_t* bytes) {
  ReadOptions options{.ids = static_cast<IdKind>(bytes[0] / 8 % 3),
                      .weights = static_cast<WeightUse>(bytes[0] / 24 % 3),
                      .keep_fields = (bytes[1] & 1) != 0,
                      .bipartite = (bytes[2] & 1) != 0,
                      .drop_missing = (bytes[2] & 2) != 0};
  if ((bytes[1] & 2) != 0) options.header = (bytes[1] & 4) != 0;
  if ((bytes[1] & 8) != 0) options.directed = true;
  if ((bytes[1] & 16) != 0) options.columns = {"2", (bytes[1] & 4) != 0 ? "from" : "3", "1"};
  if ((bytes[2] & 4) != 0) options.where = {(bytes[2] & 8) != 0 ? "weight>1" : "2<2026-03-01"};
  if ((bytes[2] & 48) == 48) options.encoding = "cp1252";
  return options;
}

/// A header may declare as many vertices as the machine holds, which exceeds libFuzzer's limit.
inline bool declares_large_graph(const ReadOptions& options) {
  try {
    TextBuffer text;
    const InputStream input = open_input_stream(options.address, options.encoding);
    text.truncate(input.source->read(text.extend(1 << 20)));
    const std::string_view head = text.pad();
    const std::string format = detect_format(head, input.member_name, options);
    std::uint64_t count = 0;
    if (format == "pajek") {
      count = parse_pajek(head).declared_vertex_count.value_or(0);
    } else if (!is_document_format(format)) {
      const TextLayout layout = detect_graph_layout(head, format, input.member_name, options);
      if (layout.declared_vertex_counts) count = std::ranges::max(*layout.declared_vertex_counts);
    }
    return count > 1000 && count < std::uint64_t{1} << 32;
  } catch (const std::runtime_error&) {
    return false;
  }
}

/// The first three bytes select one of `formats` and the options, and the rest is the file.
inline void read_fuzzed_text(std::span<const char* const> formats, const std::uint8_t* data,
                             std::size_t size) {
  static const TempDirectory temp_directory;
  if (size < 3) return;
  const std::string_view text(reinterpret_cast<const char*>(data) + 3, size - 3);
  ReadOptions options = decode_read_options(data);
  options.format = formats[data[0] % formats.size()];
  options.address = temp_directory.write_file("graph", text);
  if (declares_large_graph(options)) return;
  if ((data[1] & 32) != 0) {
    options.vertices_file = temp_directory.write_file("vertices", text.substr(text.size() / 2));
  }
  read_and_validate(options);
}

}  // namespace hubwire
