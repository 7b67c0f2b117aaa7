#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "io/formats/xml_handler.hpp"

namespace hubwire {
namespace {

// Hierarchies are flattened. Of a dynamic attribute, the first value is read.
class GexfHandler final : public XmlHandler {
 public:
  explicit GexfHandler(GraphDocument& document) : document_(document) {
    document.format_name = "GEXF";
  }

  bool start_element(const XmlElement& element) override {
    const std::string_view name = element.name;
    if (name == "graph") {
      if (std::exchange(has_graph_, true)) {
        throw DocumentError(element.line_number, "the file has a second graph");
      }
      default_edge_type_ = element.find_attribute("defaultedgetype").value_or("undirected");
      document_.is_directed_by_default = default_edge_type_ == "directed";
    } else if (name == "attributes") {
      declares_edge_attributes_ = element.find_attribute("class") == "edge";
    } else if (name == "attribute") {
      declare_attribute(element);
    } else if (name == "node") {
      open_rows_.push_back({false, document_.nodes.add_row(element.line_number)});
      document_.nodes.set_cell(open_rows_.back().index, 0, element.get_attribute("id"));
      copy_attribute(element, "label");
    } else if (name == "edge") {
      start_edge(element);
    } else if (name == "attvalue" && !open_rows_.empty()) {
      set_attribute_value(element);
    } else {
      return name == "nodes" || name == "edges" || name == "attvalues" ||
             (name == "default" && element.parent_name == "attribute");
    }
    return true;
  }

  void end_element(std::string_view name, std::string_view text) override {
    if (name == "node" || name == "edge") open_rows_.pop_back();
    if (name == "default") last_declared_table_->set_default(last_declared_column_, text);
  }

 private:
  struct OpenRow {
    bool is_edge;
    std::size_t index;
  };

  AttributeTable& get_table(bool is_edge) { return is_edge ? document_.edges : document_.nodes; }

  void declare_attribute(const XmlElement& element) {
    const std::string_view id = element.get_attribute("id");
    last_declared_table_ = &get_table(declares_edge_attributes_);
    last_declared_column_ = last_declared_table_->add_column(
        element.find_attribute("title").value_or(id), element.line_number);
    columns_[{declares_edge_attributes_, std::string(id)}] = last_declared_column_;
  }

  std::optional<std::size_t> copy_attribute(const XmlElement& element, std::string_view key) {
    const std::optional<std::string_view> value = element.find_attribute(key);
    if (!value) return std::nullopt;
    AttributeTable& table = get_table(open_rows_.back().is_edge);
    const std::size_t column = table.add_column(key, element.line_number);
    table.set_cell(open_rows_.back().index, column, *value);
    return column;
  }

  void start_edge(const XmlElement& element) {
    open_rows_.push_back({true, document_.edges.add_row(element.line_number)});
    document_.edges.set_cell(open_rows_.back().index, 0, element.get_attribute("source"));
    document_.edges.set_cell(open_rows_.back().index, 1, element.get_attribute("target"));
    document_.is_edge_directed.push_back(
        element.find_attribute("type").value_or(default_edge_type_) == "directed");
    copy_attribute(element, "label");
    // Gephi omits the weight where it is the default.
    if (const auto column = copy_attribute(element, "weight")) {
      document_.edges.set_default(*column, "1");
    }
  }

  void set_attribute_value(const XmlElement& element) {
    const auto [is_edge, row] = open_rows_.back();
    // GEXF 1.0 calls the reference "id".
    const std::string_view id = element.get_attribute(element.find_attribute("id") ? "id" : "for");
    const auto declared = columns_.find({is_edge, std::string(id)});
    AttributeTable& table = get_table(is_edge);
    const std::size_t column =
        declared == columns_.end() ? table.add_column(id, element.line_number) : declared->second;
    table.set_cell(row, column, element.get_attribute("value"));
  }

  GraphDocument& document_;
  bool has_graph_ = false;
  std::string default_edge_type_;
  bool declares_edge_attributes_ = false;
  /// By whether it is an edge attribute, and its id.
  absl::flat_hash_map<std::pair<bool, std::string>, std::size_t> columns_;
  AttributeTable* last_declared_table_ = nullptr;
  std::size_t last_declared_column_ = 0;
  std::vector<OpenRow> open_rows_;
};

}  // namespace

std::unique_ptr<XmlHandler> make_gexf_handler(GraphDocument& document) {
  return std::make_unique<GexfHandler>(document);
}

}  // namespace hubwire
