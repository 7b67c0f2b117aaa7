#include "job/vertex_program/program_rounds.hpp"

#include <absl/strings/escaping.h>
#include <sched.h>

#include <nlohmann/json.hpp>

namespace hubwire {
namespace {

void list_regions(const SharedArrayRegistry& arrays, nlohmann::json& regions) {
  for (const auto& [name, region] : arrays.get_regions()) {
    regions[name] = {region.offset, region.bytes.size()};
  }
}

/// Each runner uses the CPUs of one worker thread, which sleeps meanwhile.
std::vector<std::vector<int>> get_thread_cpus(ThreadPool& pool) {
  std::vector<std::vector<int>> cpus(pool.size());
  pool.run([&](int thread_index) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) cpus[thread_index].push_back(cpu);
    }
  });
  return cpus;
}

}  // namespace

ProgramTraits describe_program(Runners& runners) {
  const auto traits = nlohmann::json::parse(runners.call({{Method::describe_program}})[0].body);
  return {traits.at("direction").get<MessageDirection>(), traits.at("has_aggregator").get<bool>(),
          traits.at("has_stop_condition").get<bool>()};
}

RunnerReply ProgramHost::load_graph_arrays(const SharedArrayRegistry& arrays) const {
  const GraphDescription& description = engine.fragment().description;
  nlohmann::json metadata = {{"rank", engine.comm().rank()},
                             {"owned_count", engine.fragment().owned_count},
                             {"is_directed", description.directed},
                             {"is_weighted", description.weighted},
                             {"id_type", description.ids.type},
                             {"is_bipartite", description.ids.is_bipartite},
                             {"has_large_ids", graph.has_large_ids()},
                             {"has_unlisted_vertices", graph.has_unlisted_vertices()},
                             {"vertex_schema", absl::BytesToHexString(description.vertex_schema)},
                             {"edge_schema", absl::BytesToHexString(description.edge_schema)},
                             {"cpus", get_thread_cpus(engine.pool())}};
  list_regions(graph.get_arrays(), metadata["arrays"]);
  list_regions(arrays, metadata["arrays"]);
  return runners.call({{.method = Method::load, .body = metadata.dump()}})[0];
}

RunnerReply ProgramHost::start_runners(const SharedArrayRegistry& arrays) const {
  nlohmann::json regions = nlohmann::json::object();
  list_regions(arrays, regions);
  return runners.call({{.method = Method::start, .body = regions.dump()}})[0];
}

ReplyTotals ProgramHost::reduce_replies(const std::vector<RunnerReply>& replies) const {
  Communicator& comm = engine.comm();
  ReplyTotals local;
  std::string reason;
  for (const RunnerReply& reply : replies) {
    local = local + ReplyTotals{reply.first, reply.second, reply.needs_fallback};
    if (reply.needs_fallback) reason = reply.body;
  }
  const ReplyTotals total = all_reduce(comm, local);
  if (total.fallback_count == 0) return total;
  const int root = all_min(comm, local.fallback_count > 0 ? comm.rank() : comm.size());
  throw CompilationFallback(broadcast(comm, reason, root));
}

}  // namespace hubwire
