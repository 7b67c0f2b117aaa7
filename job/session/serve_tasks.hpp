#pragma once

#include <string>
#include <vector>

namespace hubwire {

/// `hubwire task`: starts the ranks that the JSON file at `launch_path` describes, and executes the
/// driver's tasks until it closes standard input. An error in a task leaves the ranks usable.
void serve_tasks(const std::string& launch_path, const std::vector<std::string>& arguments);

}  // namespace hubwire
