#pragma once

#include <string>

#include "io/generate.hpp"

namespace hubwire {

/// Implements `hubwire generate`. A `thread_count` of 0 means one per core.
void generate_file(const GenerateOptions& options, const std::string& path, int thread_count);

}  // namespace hubwire
