#include "job/commands/info.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/output_file.hpp"
#include "io/printable.hpp"
#include "job/commands/info_placement.hpp"
#include "job/input_size.hpp"
#include "job/progress_bar.hpp"
#include "job/stats.hpp"
#include "partition/prepared/prepared.hpp"
#include "platform/memory_use.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

using InfoJson = nlohmann::ordered_json;

void add_sizes(InfoJson& info, Graph& graph, RankContext& context) {
  const Fragment& fragment = graph.fragment();
  const Csr& undirected = graph.get_csr(Direction::both, context);
  const auto max = [](std::uint64_t a, std::uint64_t b) { return std::max(a, b); };
  const auto find_max_degree = [&](std::size_t begin, std::size_t end) {
    std::uint64_t degree = 0;
    for (std::size_t row = begin; row < end; ++row) degree = max(degree, undirected.degree(row));
    return degree;
  };
  const std::uint64_t max_degree =
      context.pool.parallel_reduce(fragment.owned_count, std::uint64_t{0}, find_max_degree, max);
  const std::uint64_t non_isolated_count =
      sum_terms(context.pool, fragment.owned_count,
                [&](std::size_t vertex) { return fragment.degrees[vertex] > 0; });
  const std::uint64_t vertices = fragment.total_vertices();
  const EdgeCounts counts = undirected.counts;
  info["vertices"] = vertices;
  info["edges"] = counts.edges;
  info["directed"] = fragment.description.directed;
  info["weighted"] = fragment.description.weighted;
  const IdSchema ids = fragment.description.ids;
  info["ids"] = ids.is_integral() ? "integer" : ids.type == IdType::uuid ? "uuid" : "name";
  if (ids.is_bipartite) info["bipartite"] = true;
  info["vertices_in_edges"] = all_reduce(context.comm, non_isolated_count);
  info["edge_records"] = fragment.total_record_count;
  info["self_loops"] = counts.self_loops;
  info["simple_edges"] = counts.edges - counts.self_loops;
  info["simple_undirected_edges"] = undirected.total_arc_count / 2;
  info["mean_undirected_degree"] =
      static_cast<double>(undirected.total_arc_count) / std::max<double>(vertices, 1);
  info["max_undirected_degree"] = all_max(context.comm, max_degree);
}

InfoJson make_hub_rows(const std::vector<HubStats>& hubs, IdSchema schema) {
  InfoJson rows = InfoJson::array();
  for (const HubStats& hub : hubs) {
    InfoJson row = {
        {"vertex", schema.is_integral() ? InfoJson::parse(hub.vertex) : InfoJson(hub.vertex)}};
    if (hub.side) row["side"] = hub.side == Side::source ? "source" : "target";
    row["edges"] = hub.degree;
    row["allocated_to"] = hub.space == Hub::kNoSpace ? InfoJson() : InfoJson(hub.space);
    row["rank"] = hub.rank;
    rows.push_back(std::move(row));
  }
  return rows;
}

InfoJson make_allocation_rows(const Allocation& allocation) {
  std::vector<std::uint64_t> hubs(allocation.spaces.size());
  for (const Hub& hub : allocation.hubs) {
    if (hub.space != Hub::kNoSpace) ++hubs[hub.space];
  }
  InfoJson rows = InfoJson::array();
  for (const Space& space : allocation.spaces) {
    rows.push_back({{"space", rows.size()},
                    {"size", space.size},
                    {"hubs", hubs[rows.size()]},
                    {"taken", space.allocated_load}});
  }
  return rows;
}

InfoJson make_rank_rows(const std::vector<RankStats>& ranks) {
  InfoJson rows = InfoJson::array();
  for (const RankStats& rank : ranks) {
    rows.push_back({{"rank", rows.size()},
                    {"vertices", rank.vertex_count},
                    {"edge_records", rank.record_count},
                    {"summed_arcs", rank.summed_arc_count},
                    {"ghosts", rank.ghost_count},
                    {"mirrors", rank.mirror_count}});
  }
  return rows;
}

void add_placement(InfoJson& info, LoadedGraph& loaded, RankContext& context) {
  const Fragment& fragment = loaded.graph.fragment();
  const PlacementStats placement = measure_placement(loaded, context);
  info["hub_threshold"] = loaded.record.hub_threshold;
  info["hubs"] = placement.hub_count;
  info["ranks"] = context.comm.size();
  info["placement"] = get_placement_name(loaded.placement);
  info["refined"] = loaded.record.refined;
  info["placement_seconds"] = loaded.record.seconds;
  info["cut_edge_records"] = placement.cut_record_count;
  info["values_sent_per_round"] = placement.values_per_round;
  info["imbalance"] = measure_imbalance(loaded.graph, context.comm);
  info["memory_bytes_per_rank"] = all_gather_one(context.comm, get_peak_resident_bytes());
  info["biggest_hubs"] = make_hub_rows(placement.top_hubs, fragment.description.ids);
  if (context.comm.size() == 1) return;
  if (loaded.placement == Placement::hub)
    info["allocation"] = make_allocation_rows(loaded.record.allocation);
  info["by_rank"] = make_rank_rows(placement.ranks);
}

std::string format_label(std::string key) {
  std::replace(key.begin(), key.end(), '_', ' ');
  return key;
}

std::string format_cell(const InfoJson& value) {
  if (value.is_string()) return printable(value.get<std::string>());
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_float()) return fmt::format("{:.3f}", value.get<double>());
  return value.is_null() ? "-" : value.dump();
}

std::string format_table(const InfoJson& rows) {
  std::string text;
  for (const auto& cell : rows[0].items()) text += fmt::format(" {:>13}", format_label(cell.key()));
  for (const InfoJson& row : rows) {
    text += '\n';
    for (const InfoJson& cell : row) text += fmt::format(" {:>13}", format_cell(cell));
  }
  return text;
}

std::string format_info(const InfoJson& info) {
  std::string text;
  for (const auto& item : info.items()) {
    const InfoJson& value = item.value();
    if (value.empty()) continue;
    text += value.front().is_object()
                ? fmt::format("\n{}\n{}\n", format_label(item.key()), format_table(value))
                : fmt::format("{:26}{}\n", format_label(item.key()), format_cell(value));
  }
  return text;
}

}  // namespace

void print_info(InfoOptions options) {
  options.graph.read.weights = WeightUse::keep;
  run_job(adapt_launch_to_input(options.launch, options.graph), [&](RankContext& context) {
    const bool is_root = context.comm.rank() == 0;
    ProgressBar bar(context.progress, is_root && !options.quiet);
    Placement& placement = options.graph.placement.placement;
    if (placement == Placement::automatic && context.comm.size() > 1 &&
        !is_prepared(options.graph.read.address)) {
      placement = Placement::hub;
    }
    LoadedGraph loaded = load_graph(options.graph, context);
    InfoJson info;
    add_sizes(info, loaded.graph, context);
    add_placement(info, loaded, context);
    const std::string summary = describe_assumptions(loaded.graph, context);
    bar.stop();
    if (!is_root) return;
    if (!options.quiet) fmt::print(stderr, "hubwire: {}\n", summary);
    OutputFile out("-");
    out.write(options.json ? info.dump(2, ' ', false, InfoJson::error_handler_t::replace) + '\n'
                           : format_info(info));
    out.commit();
  });
}

}  // namespace hubwire
