#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <memory>

#include "algorithms/registry.hpp"
#include "cli/algorithm_options.hpp"
#include "cli/doctor.hpp"
#include "cli/options.hpp"
#include "job/commands/convert.hpp"
#include "job/commands/describe_algorithms.hpp"
#include "job/commands/generate_file.hpp"
#include "job/commands/info.hpp"
#include "job/commands/prepare.hpp"
#include "job/run.hpp"
#include "job/session/serve_tasks.hpp"

namespace hubwire {
namespace {

using Arguments = std::vector<std::string>;

void add_output_options(CLI::App& command, RunOptions& options) {
  const std::string group = "Output";
  command.add_option("-o,--output", options.output, ".tsv, .csv, .jsonl, .parquet, .arrow or DIR/")
      ->type_name("FILE|none")
      ->group(group);
  command.add_option("--stats", options.stats_file, "Sizes, counters and times, as JSON")
      ->type_name("FILE")
      ->group(group);
  command
      .add_option("--report", options.report_file, "Top vertices, charts and a timeline, as HTML")
      ->type_name("FILE.html")
      ->group(group);
  add_count_option(command, "--repeat", options.repeat, 1, 1'000'000, "Compute N times on one load")
      ->group(group);
  CLI::Option* directory = command
                               .add_option("--checkpoint", options.checkpoint.directory,
                                           "Save progress in DIR, and resume from it")
                               ->type_name("DIR")
                               ->group(group);
  command
      .add_option("--checkpoint-every", options.checkpoint.every_seconds,
                  "Interval between saves (300)")
      ->type_name("SECONDS")
      ->needs(directory)
      ->group(group);
  command.add_flag("-q,--quiet", options.quiet, "Print only errors")->group(group);
}

void add_run_command(CLI::App& app, const Arguments& arguments) {
  const auto options = std::make_shared<RunOptions>(RunOptions{.launch = {.arguments = arguments}});
  const auto name = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("run", "Run an algorithm on a graph");
  command.add_option("ALGORITHM", *name, "An algorithm listed below, or several joined by commas")
      ->required()
      ->type_name("");
  add_read_options(command, options->graph.read);
  add_algorithm_options(command, *options);
  add_choice_option(command, "--mode", options->mode,
                    {{"auto", Mode::automatic}, {"sync", Mode::sync}, {"async", Mode::async}},
                    "Whether ranks synchronise between rounds")
      ->group("Workers");
  add_launch_options(command, options->launch);
  add_placement_options(command, options->graph.placement);
  add_output_options(command, *options);
  command.footer(format_algorithm_list);
  command.callback([=] { run_algorithms(find_algorithms(*name), *options); });
}

void add_algorithms_command(CLI::App& app) {
  app.add_subcommand("algorithms", "Print the algorithms, their options and columns as JSON")
      ->callback([] { fmt::print("{}", describe_algorithms()); });
}

void add_prepare_command(CLI::App& app, const Arguments& arguments) {
  const auto options =
      std::make_shared<PrepareOptions>(PrepareOptions{.launch = {.arguments = arguments}});
  CLI::App& command =
      *app.add_subcommand("prepare", "Partition a graph and build its views once, for many runs");
  add_read_options(command, options->graph.read);
  command.add_option("DIR", options->directory, "The output directory")->required()->type_name("");
  add_launch_options(command, options->launch);
  add_placement_options(command, options->graph.placement);
  command.add_flag("-q,--quiet", options->quiet, "Print only errors");
  command.callback([=] { prepare_graph(*options); });
}

void add_info_command(CLI::App& app, const Arguments& arguments) {
  const auto options =
      std::make_shared<InfoOptions>(InfoOptions{.launch = {.arguments = arguments}});
  CLI::App& command = *app.add_subcommand("info", "Describe a graph");
  add_read_options(command, options->graph.read);
  add_launch_options(command, options->launch);
  add_placement_options(command, options->graph.placement);
  command.add_flag("--json", options->json, "Print JSON");
  command.add_flag("-q,--quiet", options->quiet, "Print no progress or assumptions");
  command.callback([=] { print_info(*options); });
}

void add_convert_command(CLI::App& app, const Arguments& arguments) {
  const auto options = std::make_shared<ConvertOptions>();
  options->launch.arguments = arguments;
  CLI::App& command = *app.add_subcommand("convert", "Write a graph in another format");
  add_read_options(command, options->read);
  command
      .add_option("OUT", options->output,
                  ".txt, .tsv, .csv, .jsonl, .parquet, .arrow, DIR/, .gb or -")
      ->required()
      ->type_name("");
  command.add_option("--output-vertices", options->vertices_output, "Also list declared vertices")
      ->type_name("FILE");
  add_launch_options(command, options->launch);
  command.add_flag("-q,--quiet", options->quiet, "Print only errors");
  command.callback([=] { convert_graph(*options); });
}

void add_generate_command(CLI::App& app) {
  struct Request {
    GenerateOptions graph{};
    std::string path;
    int threads = 0;
  };
  const auto request = std::make_shared<Request>();
  CLI::App& command = *app.add_subcommand("generate", "Write a random graph as an edge list");
  add_choice_option(command, "KIND", request->graph.kind,
                    {{"kronecker", GraphKind::kronecker},
                     {"uniform", GraphKind::uniform},
                     {"grid", GraphKind::grid},
                     {"hyperbolic", GraphKind::hyperbolic},
                     {"geometric", GraphKind::geometric}},
                    "The random graph model")
      ->required();
  command.add_option("OUT", request->path, "The file to write, or -")->required()->type_name("");
  add_count_option(command, "--scale", request->graph.scale, 1, 40, "About 2^N vertices")
      ->required();
  add_count_option(command, "--seed", request->graph.seed, 0, UINT64_MAX, "The random seed");
  command.add_flag("--weighted", request->graph.weighted, "Add weights from 1 to 255");
  add_choice_option(command, "--ids", request->graph.ids,
                    {{"native", GeneratedIds::native},
                     {"shuffled", GeneratedIds::shuffled},
                     {"hashed", GeneratedIds::hashed}},
                    "The model's ids (default), a permutation of them, or 64-bit hashes");
  add_count_option(command, "--threads", request->threads, 1, 4096, "Threads (one per core)");
  command.callback([=] { generate_file(request->graph, request->path, request->threads); });
}

void add_doctor_command(CLI::App& app, const Arguments& arguments) {
  const auto options = std::make_shared<LaunchOptions>(LaunchOptions{.arguments = arguments});
  CLI::App& command = *app.add_subcommand("doctor", "Check hosts and links, and suggest fixes");
  add_launch_options(command, *options);
  command.callback([=] { run_doctor(*options); });
}

/// Hidden from the help. The Python package starts its ranks with it.
void add_task_command(CLI::App& app, const Arguments& arguments) {
  app.add_subcommand("task")
      ->group("")
      ->add_option_function<std::string>(
          "FILE", [=](const std::string& path) { serve_tasks(path, arguments); })
      ->required();
}

int report_error(int status, std::string_view message) {
  fmt::print(stderr, "hubwire: {}\n", message);
  return status;
}

int run_command_line(int argc, char** argv) {
  const Arguments arguments(argv + 1, argv + argc);
  CLI::App app("A distributed graph engine", "hubwire");
  app.set_version_flag("--version", "hubwire " HUBWIRE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(38);
  add_run_command(app, arguments);
  add_prepare_command(app, arguments);
  add_info_command(app, arguments);
  add_convert_command(app, arguments);
  add_generate_command(app);
  add_algorithms_command(app);
  add_task_command(app, arguments);
  add_doctor_command(app, arguments);
  try {
    app.parse(argc, argv);
    return app.get_subcommands().empty() ? report_error(2, "a command is required\n\n" + app.help())
                                         : 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return report_error(2, std::string(error.what()) + "; see --help");
  } catch (const InputError& error) {
    return report_error(2, error.what());
  } catch (const std::bad_alloc&) {
    return report_error(1, "out of memory; use more hosts");
  } catch (const std::exception& error) {
    return report_error(1, error.what());
  }
}

}  // namespace
}  // namespace hubwire

int main(int argc, char** argv) {
  // hwloc's plugins find GPUs and the like, and take longer to load than a small job takes to run.
  setenv("HWLOC_PLUGINS_PATH", "", 0);
  return hubwire::run_command_line(argc, argv);
}
