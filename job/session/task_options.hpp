#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "job/checkpoint/checkpoint_directory.hpp"
#include "job/load.hpp"
#include "transport/launch/launch.hpp"

// The options in a task's JSON. Their keys are the Python package's keywords.

namespace hubwire {

using TaskJson = nlohmann::json;

/// Sets `target` if `task` has the option.
template <class T>
void read_task_option(const TaskJson& task, const char* name, T& target) {
  if (task.contains(name)) task.at(name).get_to(target);
}

template <class T>
void read_task_option(const TaskJson& task, const char* name, std::optional<T>& target) {
  if (task.contains(name)) target = task.at(name).get<T>();
}

/// The index of the option's value in `choices`, or 0 if it is absent. Throws InputError.
std::size_t parse_task_choice(const TaskJson& task, const std::string& name,
                              const std::vector<std::string>& choices);

ReadOptions parse_read_options(const TaskJson& task);
PlacementOptions parse_placement_options(const TaskJson& task);
LaunchOptions parse_launch_options(const TaskJson& task);
CheckpointOptions parse_checkpoint_options(const TaskJson& task);
Mode parse_mode(const TaskJson& task);

/// One line. Invalid UTF-8, which a message may quote from the input, is replaced.
std::string format_reply(const TaskJson& reply);

}  // namespace hubwire
