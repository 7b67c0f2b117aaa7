#include "io/formats/read_document.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "io/formats/graph_document.hpp"
#include "io/printable.hpp"
#include "io/text/block_builder.hpp"
#include "io/text/parse_input.hpp"
#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

using LabelMap = absl::flat_hash_map<std::string_view, std::string_view>;

GraphDocument parse_document(TextInput& input, const std::string& format) {
  const std::unique_ptr<ByteSource> source = input.open_source();
  if (format == "graphml" || format == "gexf")
    return parse_xml_graph(*source, input.is_transcoded());
  TextBuffer text;
  for (bool is_at_end = false; !is_at_end;) {
    const std::size_t size = text.size();
    const std::size_t count = source->read(text.extend(kMinBlockBytes));
    text.truncate(size + count);
    is_at_end = count < kMinBlockBytes;
  }
  return format == "gml" ? parse_gml(text.view()) : parse_pajek(text.view());
}

// Empty unless every vertex has a label of its own.
LabelMap map_ids_to_labels(const GraphDocument& document) {
  const AttributeTable& nodes = document.nodes;
  if (!document.label_column ||
      document.declared_vertex_count.value_or(nodes.get_row_count()) != nodes.get_row_count()) {
    return {};
  }
  LabelMap labels;
  absl::flat_hash_set<std::string_view> distinct_labels;
  AttributeTable::Cursor cursor(nodes);
  for (std::size_t row = 0; row < nodes.get_row_count(); ++row) {
    const std::span<std::string_view> fields = cursor.read_row(row);
    const std::string_view label = fields[*document.label_column];
    if (label.empty() || !distinct_labels.insert(label).second) return {};
    if (!labels.emplace(fields[0], label).second) {
      throw DocumentError(nodes.get_line_number(row),
                          "a second node has the id " + quote_text(fields[0]));
    }
  }
  return labels;
}

class DocumentReader {
 public:
  DocumentReader(GraphDocument document, const ReadOptions& options, RankContext& context)
      : document_(std::move(document)),
        labels_(map_ids_to_labels(document_)),
        options_(options),
        context_(context),
        dictionaries_(context.pool.size(), options.ids) {}

  EdgeShard read(const TextInput& input) {
    ParsedInput edges{.name = input.get_name(), .layout = make_edge_layout()};
    std::ranges::copy(input.get_assumptions(), std::back_inserter(edges.layout.assumptions));
    validate_declared_vertices(edges, context_.comm);
    edges.blocks = build_blocks(
        document_.edges, edges.layout,
        [&](BlockBuilder& builder, std::span<std::string_view> fields, std::size_t row) {
          for (std::string_view& id : fields.first(2)) id = find_label(id);
          builder.add_edge_row(fields, !document_.is_edge_directed[row]);
        });
    ParsedInput nodes = build_nodes(edges.layout);
    if (!options_.vertices_file.empty()) {
      std::ranges::move(nodes.blocks, std::back_inserter(edges.blocks));
      nodes = parse_vertex_list(options_, nullptr, dictionaries_, context_);
    }
    return assemble_shard(std::move(edges), std::move(nodes), dictionaries_, options_, context_);
  }

 private:
  using AddRow = absl::FunctionRef<void(BlockBuilder&, std::span<std::string_view>, std::size_t)>;

  std::string_view find_label(std::string_view id) const {
    if (labels_.empty()) return id;
    const auto label = labels_.find(id);
    if (label == labels_.end()) throw ParseError(nullptr, "no node has the id " + quote_text(id));
    return label->second;
  }

  TableSample sample_edges() const {
    TableSample table;
    for (const std::string& name : document_.edges.get_names()) table.columns.push_back({name});
    AttributeTable::Cursor cursor(document_.edges);
    for (std::size_t row = 0;
         row < std::min(document_.edges.get_row_count(), kResolverSampleRowCount); ++row) {
      const std::span<std::string_view> fields = cursor.read_row(row);
      // The ids are left out, because the format makes any text a valid id.
      for (std::size_t column = 2; column < fields.size(); ++column) {
        table.columns[column].values.emplace_back(fields[column]);
      }
    }
    return table;
  }

  TextLayout make_edge_layout() const {
    TextLayout layout{.header = document_.edges.get_names(), .has_integer_sample = false};
    layout.column_count = layout.header.size();
    layout.decimal_mark = DecimalMark::point;
    layout.assumptions = {document_.format_name};
    if (document_.label_column) {
      layout.assumptions.emplace_back(
          labels_.empty() ? "labels are missing or not unique, so not used" : "ids are the labels");
    }
    ReadOptions options = options_;
    if (options.columns.empty()) options.columns = {"", "", ""};
    for (std::size_t role = 0; role < std::min<std::size_t>(2, options.columns.size()); ++role) {
      if (options.columns[role].empty()) options.columns[role] = std::to_string(role + 1);
    }
    options.directed = true;
    ResolvedColumns columns = resolve_columns(sample_edges(), options);
    std::erase_if(columns.assumptions, [](const auto& text) { return text.starts_with("edges"); });
    columns.direction_column.reset();
    apply_resolved_columns(layout, columns, options.weights);
    const std::vector<bool>& is_directed = document_.is_edge_directed;
    layout.is_directed = options_.directed.value_or(
        is_directed.empty()
            ? document_.is_directed_by_default
            : std::find(is_directed.begin(), is_directed.end(), true) != is_directed.end());
    bind_predicates(layout, options);
    if (options.keep_fields) select_kept_columns(layout);
    if (const auto count = document_.declared_vertex_count; count && labels_.empty()) {
      layout.declared_vertex_counts = {*count, *count};
    }
    return layout;
  }

  // A vertex list replaces the attributes of the nodes.
  ParsedInput build_nodes(const TextLayout& edge_layout) {
    ParsedInput nodes{
        .layout = {.row_kind = RowKind::vertex, .header = document_.nodes.get_names()}};
    nodes.layout.column_count = nodes.layout.header.size();
    if (options_.keep_fields && options_.vertices_file.empty()) {
      select_kept_columns(nodes.layout);
      if (!labels_.empty()) std::erase(nodes.layout.kept_columns, *document_.label_column);
    } else if (edge_layout.declared_vertex_counts) {
      return nodes;
    }
    nodes.blocks =
        build_blocks(document_.nodes, nodes.layout,
                     [&](BlockBuilder& builder, std::span<std::string_view> fields, std::size_t) {
                       fields[0] = find_label(fields[0]);
                       builder.add_vertex_row(fields);
                     });
    return nodes;
  }

  std::vector<ParsedBlock> build_blocks(const AttributeTable& table, const TextLayout& layout,
                                        AddRow add_row) {
    constexpr std::size_t kBlockRowCount = 1 << 16;
    const std::size_t row_count = table.get_row_count();
    std::vector<ParsedBlock> blocks((row_count + kBlockRowCount - 1) / kBlockRowCount);
    std::vector<std::optional<DocumentError>> errors(blocks.size());
    context_.pool.parallel_for_ranges(
        row_count, kBlockRowCount, [&](std::size_t begin, std::size_t end, int) {
          BlockBuilder builder(layout, options_, dictionaries_);
          AttributeTable::Cursor cursor(table);
          std::size_t row = begin;
          try {
            blocks[begin / kBlockRowCount] = builder.build({}, 0, [&] {
              for (row = begin; row < end; ++row) add_row(builder, cursor.read_row(row), row);
            });
          } catch (const ParseError& error) {
            errors[begin / kBlockRowCount].emplace(table.get_line_number(row), error.what());
          }
        });
    for (const std::optional<DocumentError>& error : errors) {
      if (error) throw DocumentError(*error);
    }
    return blocks;
  }

  GraphDocument document_;
  LabelMap labels_;
  const ReadOptions& options_;
  RankContext& context_;
  IdDictionaries dictionaries_;
};

void broadcast_description(GraphDescription& description, Communicator& comm) {
  // Only rank 0 has set anything, so each maximum is its value.
  description.directed = all_max(comm, comm.rank() == 0 && description.directed);
  description.weighted = all_max(comm, description.weighted);
  description.ids.type = all_max(comm, description.ids.type);
  description.assumptions.resize(all_max(comm, description.assumptions.size()));
  for (std::string& text : description.assumptions) text = broadcast(comm, text);
  for (std::string* text :
       {&description.vertex_schema, &description.edge_schema, &description.weight_column}) {
    *text = broadcast(comm, *text);
  }
}

}  // namespace

EdgeShard read_document_graph(TextInput& input, const std::string& format,
                              const ReadOptions& options, RankContext& context) {
  if (options.bipartite) {
    throw InputError("--bipartite does not apply to " + input.get_name() +
                     ", whose format declares one set of vertices");
  }
  EdgeShard shard;
  if (context.comm.rank() == 0) {
    context.progress.begin("reading", 0);
    Communicator single_rank;
    RankContext local_context{context.pool, single_rank, context.progress};
    try {
      shard = DocumentReader(parse_document(input, format), options, local_context).read(input);
    } catch (const DocumentError& error) {
      throw InputError(format_line_error(input.get_name(), error.line_number, error.what()));
    } catch (const ColumnError& error) {
      throw InputError(input.get_name() + ": " + error.what());
    }
  }
  broadcast_description(shard.description, context.comm);
  return shard;
}

}  // namespace hubwire
