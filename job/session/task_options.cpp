#include "job/session/task_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>

#include "platform/error.hpp"

namespace hubwire {

std::size_t parse_task_choice(const TaskJson& task, const std::string& name,
                              const std::vector<std::string>& choices) {
  const TaskJson value = task.value(name, TaskJson(choices[0]));
  const auto match = std::ranges::find(choices, value.is_string() ? value.get<std::string>() : "");
  if (match == choices.end()) {
    throw InputError(fmt::format("{} must be one of {}, but is {}", name, fmt::join(choices, ", "),
                                 value.dump()));
  }
  return match - choices.begin();
}

ReadOptions parse_read_options(const TaskJson& task) {
  ReadOptions read{
      .ids = static_cast<IdKind>(parse_task_choice(task, "ids", {"auto", "integer", "name"})),
      .weights = task.value("weights", true) ? WeightUse::keep : WeightUse::ignore,
      .keep_fields = true};
  if (task.contains("validate_weights")) read.weights = WeightUse::non_negative;
  read_task_option(task, "address", read.address);
  read_task_option(task, "vertices", read.vertices_file);
  read_task_option(task, "format", read.format);
  read_task_option(task, "directed", read.directed);
  read_task_option(task, "header", read.header);
  read_task_option(task, "columns", read.columns);
  read_task_option(task, "where", read.where);
  read_task_option(task, "bipartite", read.bipartite);
  read_task_option(task, "drop_missing", read.drop_missing);
  read_task_option(task, "encoding", read.encoding);
  return read;
}

PlacementOptions parse_placement_options(const TaskJson& task) {
  // A resident graph serves many runs, so it is placed as for a long one.
  constexpr std::uint64_t kExpectedRoundCount = 100;
  PlacementOptions options{.placement = static_cast<Placement>(parse_task_choice(
                               task, "placement", {"auto", "hub", "hash", "range"})),
                           .expected_rounds = kExpectedRoundCount};
  read_task_option(task, "hub_threshold", options.hub_threshold);
  read_task_option(task, "memory", options.memory_bytes);
  return options;
}

LaunchOptions parse_launch_options(const TaskJson& task) {
  LaunchOptions launch;
  read_task_option(task, "ranks", launch.ranks);
  read_task_option(task, "threads", launch.threads);
  read_task_option(task, "hosts", launch.hosts);
  read_task_option(task, "interface", launch.interface);
  read_task_option(task, "provider", launch.provider);
  read_task_option(task, "ring_bytes", launch.ring_budget_bytes);
  return launch;
}

CheckpointOptions parse_checkpoint_options(const TaskJson& task) {
  CheckpointOptions options;
  read_task_option(task, "checkpoint", options.directory);
  read_task_option(task, "checkpoint_every", options.every_seconds);
  return options;
}

Mode parse_mode(const TaskJson& task) {
  return static_cast<Mode>(parse_task_choice(task, "mode", {"auto", "sync", "async"}));
}

std::string format_reply(const TaskJson& reply) {
  return reply.dump(-1, ' ', false, TaskJson::error_handler_t::replace);
}

}  // namespace hubwire
