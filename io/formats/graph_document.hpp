#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats/attribute_table.hpp"
#include "io/input/byte_source.hpp"

// Parsers of the formats whose nodes and edges are not independent lines, and so cannot be split.

namespace hubwire {

/// Invalid input. The caller adds the file name.
class DocumentError : public std::runtime_error {
 public:
  DocumentError(std::uint64_t line_number, const std::string& message)
      : std::runtime_error(message), line_number(line_number) {}

  std::uint64_t line_number;
};

struct GraphDocument {
  std::string format_name;
  AttributeTable nodes{{"id"}};
  AttributeTable edges{{"source", "target"}};
  /// Parallel to `edges`.
  std::vector<bool> is_edge_directed;
  /// The direction of a graph that has no edges.
  bool is_directed_by_default = false;
  /// The column of `nodes` whose values replace the ids, if every node has a distinct one.
  std::optional<std::size_t> label_column;
  /// The vertices are 1 to this, whether or not `nodes` lists them.
  std::optional<std::uint64_t> declared_vertex_count;
};

/// GraphML or GEXF, according to the root element. With `is_utf8`, the XML declaration's encoding
/// is ignored.
GraphDocument parse_xml_graph(ByteSource& source, bool is_utf8);

GraphDocument parse_gml(std::string_view text);

GraphDocument parse_pajek(std::string_view text);

}  // namespace hubwire
