#include "job/session/session.hpp"

#include <algorithm>
#include <utility>

#include "io/graphbuffer/graphbuffer.hpp"
#include "io/printable.hpp"
#include "io/table/read_table.hpp"
#include "io/table/table_sample.hpp"
#include "job/commands/prepare.hpp"
#include "job/session/computations.hpp"
#include "job/session/graph_queries.hpp"
#include "job/session/row_sink.hpp"
#include "job/session/subgraphs.hpp"
#include "job/session/task_options.hpp"
#include "job/vertex_program/record_shards.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

TaskJson describe_resident_graph(const Fragment& fragment) {
  const GraphDescription& description = fragment.description;
  return {{"vertices", fragment.total_vertices()},
          {"edge_records", fragment.total_record_count},
          {"directed", description.directed},
          {"weighted", description.weighted},
          {"bipartite", description.ids.is_bipartite},
          {"has_uuid_ids", description.ids.type == IdType::uuid},
          {"weight_error", description.weight_error},
          {"assumptions", description.assumptions}};
}

LoadedGraph load_task_graph(const TaskJson& task, MemoryInput input, RankContext& context) {
  const GraphOptions options{parse_read_options(task), parse_placement_options(task)};
  if (!input.edge_stream && !input.vertex_stream && !input.edge_shard) {
    return load_graph(options, context);
  }
  EdgeShard shard;
  if (input.edge_stream) {
    shard = read_edge_stream(input.edge_stream.get(), options.read, context);
  } else {
    shard = input.edge_shard ? std::move(*input.edge_shard) : read_graph(options.read, context);
  }
  if (input.vertex_stream) {
    add_vertex_stream(input.vertex_stream.get(), options.read, shard, context);
  }
  PlacedFragment placed = place_graph(std::move(shard), options.placement, context);
  return {Graph(std::move(placed.fragment)), placed.placement, 0, 0, std::move(placed.record)};
}

/// The distinct vertices of the lists "source_side" and "target_side", in ascending order.
std::vector<GlobalId> find_task_vertices(const TaskJson& task, const Fragment& fragment,
                                         RankContext& context) {
  std::vector<GlobalId> vertices;
  for (const Side side : {Side::source, Side::target}) {
    const std::vector<std::string> ids =
        task.at(side == Side::source ? "source_side" : "target_side");
    if (ids.empty()) continue;
    const std::vector<GlobalId> found =
        fragment.dictionary.find(ids, fragment.description.ids, side, context);
    if (const auto missing = std::ranges::find(found, kNoVertex); missing != found.end()) {
      throw InputError("vertex " + quote_text(ids[missing - found.begin()]) +
                       " is not in the graph");
    }
    vertices.insert(vertices.end(), found.begin(), found.end());
  }
  std::ranges::sort(vertices);
  vertices.erase(std::unique(vertices.begin(), vertices.end()), vertices.end());
  return vertices;
}

LoadedGraph derive_task_graph(const TaskJson& task, const std::string& action, Graph& graph,
                              RankContext& context) {
  const PlacementOptions placement = parse_placement_options(task);
  if (action == "reverse_edges") return reverse_edges(graph, placement, context);
  if (action == "filter_edges") {
    return filter_edges(graph, task.at("where"), task.at("drop_isolated"), placement, context);
  }
  return extract_subgraph(graph, find_task_vertices(task, graph.fragment(), context), placement,
                          context);
}

ResultTable query_task_graph(const TaskJson& task, const std::string& action, Graph& graph,
                             RankContext& context) {
  if (action == "get_vertices") return list_vertices(graph.fragment(), context);
  if (action == "get_edges") return list_edges(graph, context);
  if (action != "get_neighbors") throw InputError("unknown task action " + quote_text(action));
  constexpr std::array kDirections{Direction::out, Direction::in, Direction::both};
  const NeighborhoodQuery query{
      .sources = find_task_vertices(task, graph.fragment(), context),
      .depth = task.at("depth"),
      .direction = kDirections.at(parse_task_choice(task, "direction", {"out", "in", "both"})),
      .includes_sources = task.at("include_self")};
  return list_neighbors(graph, query, context);
}

}  // namespace

TaskOutput Session::execute_task(std::string_view text, MemoryInput input, RankContext& context) {
  const TaskJson task = TaskJson::parse(text);
  const std::string action = task.at("action");
  active_graph_id_ = task.value("graph", std::uint64_t{0});
  context.progress.begin("starting");
  if (action == "synchronize") return {"{}"};
  if (task.contains("new_graph")) {
    LoadedGraph loaded =
        action == "load"
            ? load_task_graph(task, std::move(input), context)
            : derive_task_graph(task, action, graphs_.at(active_graph_id_).loaded.graph, context);
    TaskOutput output{format_reply(describe_resident_graph(loaded.graph.fragment()))};
    graphs_.emplace(task.at("new_graph").get<std::uint64_t>(), ResidentGraph{std::move(loaded)});
    return output;
  }

  ResidentGraph& resident = graphs_.at(active_graph_id_);
  Graph& graph = resident.loaded.graph;
  RowSink sink(task.value("result_directory", ""), context);
  TaskJson reply = TaskJson::object();
  if (action == "run_algorithms") {
    reply = run_task_algorithms(task, resident.loaded, sink, context);
  } else if (action == "run_program") {
    reply = run_task_program(task, resident, sink, context);
  } else if (action == "count_edges") {
    reply["edges"] = graph.get_edge_counts(context).edges;
  } else if (action == "store_prepared") {
    store_graph(resident.loaded, task.at("path"), Layouts::none, context);
  } else if (action == "store_graphbuffer") {
    write_graphbuffer(make_fragment_shard(graph.fragment(), context), task.at("path"), context);
  } else {
    sink.add_table(query_task_graph(task, action, graph, context));
  }
  reply.update(sink.describe_rows());
  return {format_reply(reply), sink.take_rows()};
}

void Session::discard_partial_state(RankContext& context) {
  // A rank that was cancelled before it parsed the task does not know the graph.
  const std::uint64_t graph_id = all_max(context.comm, active_graph_id_);
  const auto entry = graphs_.find(graph_id);
  if (entry == graphs_.end()) return;
  entry->second.loaded.graph.discard_partial_views(context);
  entry->second.shared.reset();
}

std::array<std::size_t, 2> resolve_endpoint_columns(std::string_view task_text,
                                                    ArrowArrayStream* stream) {
  const ResolvedColumns columns = resolve_edge_columns(
      *open_stream_source(stream, "the table"), parse_read_options(TaskJson::parse(task_text)));
  return {columns.source, columns.target};
}

}  // namespace hubwire
