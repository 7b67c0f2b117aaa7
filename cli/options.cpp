#include "cli/options.hpp"

namespace hubwire {

void add_read_options(CLI::App& command, ReadOptions& options) {
  command.add_option("GRAPH", options.address, "A file, a directory or quoted glob of parts, or -")
      ->required()
      ->type_name("");
  const std::string group = "Reading";
  const auto add_flag_pair = [&](std::optional<bool>& target, const char* true_name,
                                 const char* true_help, const char* false_name,
                                 const char* false_help) {
    auto* true_flag = command.add_flag_callback(
        true_name, [&target] { target = true; }, true_help);
    auto* false_flag = command.add_flag_callback(
        false_name, [&target] { target = false; }, false_help);
    false_flag->group(group)->excludes(true_flag->group(group));
  };
  add_flag_pair(options.directed, "--directed",
                "Edges are directed (the default, unless the format declares otherwise)",
                "--undirected", "Edges are undirected");
  add_flag_pair(options.header, "--header", "The first row names the columns", "--no-header",
                "The first row is an edge");
  command.add_option("--format", options.format, "The format, if name and contents do not show it")
      ->type_name("F")
      ->group(group);
  command.add_option("--columns", options.columns, "Columns by name, or by number from 1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("SRC,DST[,WEIGHT]")
      ->group(group);
  command.add_option("--vertices", options.vertices_file, "Vertices to include even without edges")
      ->type_name("FILE")
      ->group(group);
  add_choice_option(
      command, "--ids", options.ids,
      {{"auto", IdKind::automatic}, {"integer", IdKind::integer}, {"name", IdKind::name}},
      "Whether ids are numbers or names")
      ->group(group);
  command.add_option("--where", options.where, "Keep the edge rows that match; may be repeated")
      ->allow_extra_args(false)
      ->type_name("'COLUMN OP VALUE'")
      ->group(group);
  command.add_flag("--bipartite", options.bipartite, "Sources and targets are separate id spaces")
      ->group(group);
  command.add_flag("--drop-missing", options.drop_missing, "Skip the rows with a missing id")
      ->group(group);
  command
      .add_option("--encoding", options.encoding, "The text encoding, as iconv names it (UTF-8)")
      ->type_name("NAME")
      ->group(group);
}

void add_placement_options(CLI::App& command, PlacementOptions& options) {
  add_choice_option(command, "--placement", options.placement,
                    {{"auto", Placement::automatic},
                     {"hub", Placement::hub},
                     {"hash", Placement::hash},
                     {"range", Placement::range}},
                    "How vertices are assigned to ranks")
      ->group("Workers");
  add_count_option(command, "--hub-threshold", options.hub_threshold, 1, UINT32_MAX,
                   "The degree threshold for hubs (4 times the mean)")
      ->group("Workers");
  command
      .add_option("--memory", options.memory_bytes,
                  "Per-rank limit, or one for each rank (divides the host's)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::uint64_t{1}, std::uint64_t{1} << 48).description(""))
      ->type_name("SIZE[,SIZE...]")
      ->group("Workers");
}

void add_launch_options(CLI::App& command, LaunchOptions& options) {
  const std::string group = "Workers";
  add_count_option(command, "--ranks", options.ranks, 1, 16384, "Processes (one per NUMA node)")
      ->group(group);
  add_count_option(command, "--threads", options.threads, 1, 4096,
                   "Threads per rank (one per core)")
      ->group(group);
  command.add_option("--hosts", options.hosts, "Hosts to start ranks on, over ssh")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B")
      ->group(group);
  command.add_option("--interface", options.interface, "The network interface between hosts")
      ->type_name("NAME")
      ->group(group);
  command.add_option("--provider", options.provider, "The libfabric provider")
      ->type_name("auto|verbs|efa|cxi|tcp|shm")
      ->group(group);
  add_count_option(command, "--ring-bytes", options.ring_budget_bytes, 1, std::uint64_t{1} << 34,
                   "Memory for each rank's receive rings (4 to 64 MiB)")
      ->group(group);
}

}  // namespace hubwire
