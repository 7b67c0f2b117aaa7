#pragma once

#include <cstdint>
#include <string>

#include "job/load.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

enum class Layouts : std::uint8_t {
  /// Only the records and the dictionary, which is all that another rank count can use.
  none,
  /// Also the views that the built-in algorithms use most, which are built if necessary.
  usual,
};

/// Writes `loaded` as a prepared graph, which load_graph() opens. Collective.
void store_graph(LoadedGraph& loaded, const std::string& directory, Layouts layouts,
                 RankContext& context);

struct PrepareOptions {
  GraphOptions graph;
  LaunchOptions launch;
  std::string directory;
  bool quiet = false;
};

/// Runs `hubwire prepare`.
void prepare_graph(PrepareOptions options);

}  // namespace hubwire
