#include "job/load.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "partition/prepared/prepared.hpp"
#include "platform/stopwatch.hpp"

namespace hubwire {
namespace {

std::string describe_size(Graph& graph, RankContext& context) {
  // Counting distinct edges means grouping them, which a large graph's summary line does not
  // justify.
  constexpr std::uint64_t kMaxCountedRecordCount = 1 << 16;
  const Fragment& fragment = graph.fragment();
  const std::string vertices = fmt::format("{} vertices", fragment.total_vertices());
  if (!graph.statistics().counts && fragment.total_record_count > kMaxCountedRecordCount) {
    return fmt::format("{}, {} edge records", vertices, fragment.total_record_count);
  }
  const std::uint64_t edge_count = graph.get_edge_counts(context).edges;
  const std::uint64_t duplicate_count = fragment.total_record_count - edge_count;
  if (duplicate_count == 0) return fmt::format("{}, {} edges", vertices, edge_count);
  return fmt::format("{}, {} edges; {} repeat{} merged", vertices, edge_count, duplicate_count,
                     duplicate_count == 1 ? "" : "s");
}

}  // namespace

LoadedGraph load_graph(const GraphOptions& options, RankContext& context) {
  Stopwatch stopwatch;
  std::optional<PreparedGraph> prepared;
  if (all_max(context.comm, context.comm.rank() == 0 && is_prepared(options.read.address))) {
    prepared.emplace(options.read, context.pool);
  }
  if (prepared && prepared->is_placed_for(options.placement, context.comm.size())) {
    const Manifest& manifest = prepared->manifest();
    context.comm.wait_for_fabric();
    return {prepared->map_part(options.defers_record_validation, context), manifest.placement,
            stopwatch.lap(), 0, manifest.record};
  }

  double read_seconds = 0;
  const auto convert = [&](const ConversionOrder& order) {
    if (prepared) return prepared->read_unplaced(context);
    ReadOptions read = options.read;
    read.address = order.address;
    read.ids = order.ids;
    EdgeShard shard = read_graph(read, context);
    barrier(context.comm);
    read_seconds = stopwatch.lap();
    return number_vertices(std::move(shard), context);
  };
  PlacedFragment placed = place_graph(options.read, convert, options.placement, context);
  context.comm.wait_for_fabric();
  return {Graph(std::move(placed.fragment)), placed.placement, read_seconds, stopwatch.lap(),
          std::move(placed.record)};
}

std::string describe_assumptions(Graph& graph, RankContext& context) {
  const Fragment& fragment = graph.fragment();
  std::vector<std::string> phrases = fragment.description.assumptions;
  phrases.push_back(describe_size(graph, context));
  if (context.comm.size() > 1) {
    phrases.push_back(
        fmt::format("{} ranks over {}", context.comm.size(), context.comm.describe_network()));
  }
  return fmt::format("{}", fmt::join(phrases, "; "));
}

}  // namespace hubwire
