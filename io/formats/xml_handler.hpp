#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/formats/graph_document.hpp"

namespace hubwire {

/// A start tag. Names have no namespace prefix.
struct XmlElement {
  std::string_view name;
  /// Empty for the root.
  std::string_view parent_name;
  /// Names and values in turn, and then null.
  const char** attributes;
  std::uint64_t line_number;

  std::optional<std::string_view> find_attribute(std::string_view key) const;
  /// Throws DocumentError if it is absent.
  std::string_view get_attribute(std::string_view key) const;
};

/// Fills a GraphDocument from the elements of one XML dialect. Throws DocumentError.
class XmlHandler {
 public:
  XmlHandler() = default;
  XmlHandler(const XmlHandler&) = delete;
  XmlHandler& operator=(const XmlHandler&) = delete;
  virtual ~XmlHandler() = default;

  /// Returns false to skip the element's content and its end tag.
  virtual bool start_element(const XmlElement& element) = 0;
  /// `text` is the character data since the last tag.
  virtual void end_element(std::string_view name, std::string_view text) = 0;
};

std::unique_ptr<XmlHandler> make_graphml_handler(GraphDocument& document);
std::unique_ptr<XmlHandler> make_gexf_handler(GraphDocument& document);

}  // namespace hubwire
