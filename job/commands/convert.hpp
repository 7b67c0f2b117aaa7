#pragma once

#include <string>

#include "io/read_graph.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

struct ConvertOptions {
  ReadOptions read;
  LaunchOptions launch;
  /// Its name selects the format.
  std::string output;
  /// The path for the declared vertices, or empty.
  std::string vertices_output;
  bool quiet = false;
};

/// Implements `hubwire convert`: writes every record and column of the input in another format.
void convert_graph(ConvertOptions options);

}  // namespace hubwire
