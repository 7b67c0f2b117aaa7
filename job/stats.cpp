#include "job/stats.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "platform/memory_use.hpp"

namespace hubwire {

std::string_view get_placement_name(Placement placement) {
  constexpr std::array<std::string_view, 4> kNames = {"auto", "hub", "hash", "range"};
  return kNames.at(static_cast<std::size_t>(placement));
}

double measure_imbalance(const Graph& graph, Communicator& comm) {
  const auto degrees = graph.fragment().degrees.span().first(graph.fragment().owned_count);
  std::uint64_t arc_count = std::accumulate(degrees.begin(), degrees.end(), std::uint64_t{0});
  if (const Tiles* tiles = graph.find_tiles()) arc_count = tiles->arc_count;
  const auto max_arc_count = static_cast<double>(all_max(comm, arc_count));
  const auto total_arc_count = static_cast<double>(all_reduce(comm, arc_count));
  return total_arc_count == 0 ? 1 : max_arc_count * comm.size() / total_arc_count;
}

void RunStats::record_computation(const Engine& engine, std::uint64_t own_bytes_sent) {
  async = engine.ran_async;
  rounds = all_max(engine.comm(), engine.rounds);
  edges_examined = all_reduce(engine.comm(), engine.edges_examined);
  bytes_sent = all_reduce(engine.comm(), own_bytes_sent);
}

void RunStats::record_job(LoadedGraph& loaded, RankContext& context) {
  vertices = loaded.graph.fragment().total_vertices();
  edges = loaded.graph.statistics().counts.value_or(EdgeCounts{}).edges;
  ranks = context.comm.size();
  threads = context.pool.size();
  provider = context.comm.provider();
  placement = loaded.placement;
  imbalance = measure_imbalance(loaded.graph, context.comm);
  peak_rss_bytes = all_gather_one(context.comm, get_peak_resident_bytes());
  read_seconds = loaded.read_seconds;
  prepare_seconds = loaded.placement_seconds + loaded.graph.layout_seconds();
}

std::string RunStats::to_json() const {
  nlohmann::ordered_json json = {
      {"algorithm", algorithm},
      {"vertices", vertices},
      {"edges", edges},
      {"ranks", ranks},
      {"threads", threads},
      {"provider", provider},
      {"mode", async ? "async" : "sync"},
      {"placement", get_placement_name(placement)},
      {"weighted", is_weighted},
      {"resumed", is_resumed},
      {"rounds", rounds},
      {"edges_examined", edges_examined},
      {"bytes_sent", bytes_sent},
      {"imbalance", imbalance},
      {"peak_rss_bytes", std::reduce(peak_rss_bytes.begin(), peak_rss_bytes.end())},
      {"peak_rss_bytes_by_rank", peak_rss_bytes},
      {"seconds",
       {{"read", read_seconds},
        {"prepare", prepare_seconds},
        {"compute", compute_seconds},
        {"write", write_seconds},
        {"total", total_seconds}}}};
  for (const auto& [key, value] : scalars) json.emplace(key, value);
  return json.dump(2) + '\n';
}

}  // namespace hubwire
