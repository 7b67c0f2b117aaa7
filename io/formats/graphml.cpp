#include <absl/container/flat_hash_map.h>

#include <vector>

#include "io/formats/xml_handler.hpp"

namespace hubwire {
namespace {

// Nested graphs are flattened. Ports are ignored.
class GraphmlHandler final : public XmlHandler {
 public:
  explicit GraphmlHandler(GraphDocument& document) : document_(document) {
    document.format_name = "GraphML";
  }

  bool start_element(const XmlElement& element) override {
    // Markup inside a value belongs to an extension.
    if (element.parent_name == "data" || element.parent_name == "default") return false;
    if (element.name == "data") return start_data(element);
    if (element.name == "default") return element.parent_name == "key";
    if (element.name == "hyperedge") {
      throw DocumentError(element.line_number, "hyperedges are not supported");
    }
    if (element.name == "key") {
      start_key(element);
    } else if (element.name == "graph") {
      start_graph(element);
    } else if (element.name == "node" && element.parent_name == "graph") {
      open_rows_.push_back(document_.nodes.add_row(element.line_number));
      document_.nodes.set_cell(open_rows_.back(), 0, element.get_attribute("id"));
    } else if (element.name == "edge" && element.parent_name == "graph") {
      start_edge(element);
    } else {
      return false;
    }
    return true;
  }

  void end_element(std::string_view name, std::string_view text) override {
    if (name == "node" || name == "edge") {
      open_rows_.pop_back();
    } else if (name == "graph") {
      is_graph_directed_.pop_back();
    } else if (name == "data" && !text.empty()) {
      data_table_->set_cell(open_rows_.back(), data_column_, text);
    } else if (name == "default") {
      if (last_key_.node_column) document_.nodes.set_default(*last_key_.node_column, text);
      if (last_key_.edge_column) document_.edges.set_default(*last_key_.edge_column, text);
    }
  }

 private:
  struct Key {
    std::optional<std::size_t> node_column;
    std::optional<std::size_t> edge_column;
  };

  void start_key(const XmlElement& element) {
    const std::string_view id = element.get_attribute("id");
    const std::string_view name = element.find_attribute("attr.name").value_or(id);
    const std::string_view domain = element.find_attribute("for").value_or("all");
    last_key_ = {};
    // yEd stores its drawing in keys of this type.
    const bool is_drawing = element.find_attribute("yfiles.type").has_value();
    if (!is_drawing && (domain == "node" || domain == "all")) {
      last_key_.node_column = document_.nodes.add_column(name, element.line_number);
    }
    if (!is_drawing && (domain == "edge" || domain == "all")) {
      last_key_.edge_column = document_.edges.add_column(name, element.line_number);
    }
    // Neo4j's exporter declares one id for nodes and again for edges.
    Key& key = keys_[std::string(id)];
    if (last_key_.node_column) key.node_column = last_key_.node_column;
    if (last_key_.edge_column) key.edge_column = last_key_.edge_column;
  }

  void start_graph(const XmlElement& element) {
    const bool is_directed = element.find_attribute("edgedefault") == "directed";
    if (is_graph_directed_.empty()) {
      if (has_graph_) throw DocumentError(element.line_number, "the file has a second graph");
      has_graph_ = true;
      document_.is_directed_by_default = is_directed;
    }
    is_graph_directed_.push_back(is_directed);
  }

  void start_edge(const XmlElement& element) {
    open_rows_.push_back(document_.edges.add_row(element.line_number));
    document_.edges.set_cell(open_rows_.back(), 0, element.get_attribute("source"));
    document_.edges.set_cell(open_rows_.back(), 1, element.get_attribute("target"));
    const std::optional<std::string_view> directed = element.find_attribute("directed");
    document_.is_edge_directed.push_back(directed ? directed == "true" || directed == "1"
                                                  : static_cast<bool>(is_graph_directed_.back()));
  }

  bool start_data(const XmlElement& element) {
    const bool is_node = element.parent_name == "node";
    if (!is_node && element.parent_name != "edge") return false;
    data_table_ = is_node ? &document_.nodes : &document_.edges;
    const std::string id(element.get_attribute("key"));
    const auto key = keys_.find(id);
    // Neo4j's exporter may omit the declarations, and uses names as keys.
    const std::optional<std::size_t> column =
        key == keys_.end() ? data_table_->add_column(id, element.line_number)
                           : (is_node ? key->second.node_column : key->second.edge_column);
    data_column_ = column.value_or(0);
    return column.has_value();
  }

  GraphDocument& document_;
  absl::flat_hash_map<std::string, Key> keys_;
  Key last_key_;
  bool has_graph_ = false;
  /// The edge default of each open graph.
  std::vector<bool> is_graph_directed_;
  /// The row of each open node or edge.
  std::vector<std::size_t> open_rows_;
  AttributeTable* data_table_ = nullptr;
  std::size_t data_column_ = 0;
};

}  // namespace

std::unique_ptr<XmlHandler> make_graphml_handler(GraphDocument& document) {
  return std::make_unique<GraphmlHandler>(document);
}

}  // namespace hubwire
