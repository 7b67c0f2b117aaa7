#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/engine.hpp"
#include "job/load.hpp"

namespace hubwire {

/// The contents of --stats, named after its keys. The counters are those of one computation, summed
/// over all ranks.
struct RunStats {
  std::string algorithm;
  std::uint64_t vertices = 0;
  std::uint64_t edges = 0;
  int ranks = 1;
  int threads = 1;
  std::string provider;
  bool async = false;
  /// Some algorithm used the edge weights.
  bool is_weighted = false;
  bool is_resumed = false;
  Placement placement = Placement::range;
  std::uint64_t rounds = 0;
  std::uint64_t edges_examined = 0;
  std::uint64_t bytes_sent = 0;
  double imbalance = 1;
  /// Indexed by rank.
  std::vector<std::uint64_t> peak_rss_bytes;

  /// Answer::scalars.
  std::map<std::string, double> scalars;

  double read_seconds = 0;
  double prepare_seconds = 0;
  std::vector<double> compute_seconds;
  double write_seconds = 0;
  double total_seconds = 0;

  /// Records the mode and counters of a finished computation. Collective.
  void record_computation(const Engine& engine, std::uint64_t own_bytes_sent);
  /// Records sizes, load times and peak memory, at the end of the job. Collective.
  void record_job(LoadedGraph& loaded, RankContext& context);

  std::string to_json() const;
};

std::string_view get_placement_name(Placement placement);

/// The maximum arc count of a rank divided by the mean. An arc counts on the rank that processes
/// it. Collective.
double measure_imbalance(const Graph& graph, Communicator& comm);

}  // namespace hubwire
