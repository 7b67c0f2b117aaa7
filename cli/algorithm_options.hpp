#pragma once

#include <CLI/App.hpp>
#include <string>

#include "job/run.hpp"

namespace hubwire {

/// Adds the vertex lists, and a flag for each option that some algorithm of the registry declares.
void add_algorithm_options(CLI::App& command, RunOptions& options);

/// A line for each algorithm of the registry, for the end of `run --help`.
std::string format_algorithm_list();

}  // namespace hubwire
